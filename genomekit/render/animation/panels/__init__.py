"""Panels: each draws its static parts when created, and its moving parts in every frame."""
