"""Compressed data, archives and pickles, read as data: no code in them is run."""
