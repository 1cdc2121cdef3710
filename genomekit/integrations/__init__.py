"""Code that runs inside a neat-python script."""
