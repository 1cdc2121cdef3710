"""Shapes, and the `Canvas` interface that draws them as pixels, SVG or PDF.

Points and sizes are complex numbers in layout units (CSS pixels), with y increasing downwards.
"""
