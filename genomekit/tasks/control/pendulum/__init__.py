"""Swinging up and balancing a pendulum, or two chained ones, on a cart.

The physics is written once, as plain functions of floats; the episode kernel compiles those.
"""
