"""Supervised tasks: rows of inputs with target outputs."""
