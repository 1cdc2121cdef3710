"""Built-in control tasks."""
