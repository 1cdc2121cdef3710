"""The differences between two networks, as text, JSON data or a diagram."""
