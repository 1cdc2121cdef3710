"""Diagrams, animations and plots."""
