"""Analyses of a trained network."""
