"""Evaluation of networks: one row, a batch of rows, or a whole population."""
