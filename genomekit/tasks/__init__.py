"""Tasks, which assign a score to a network."""
