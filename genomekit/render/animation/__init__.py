"""Animations of networks: a scene arranges panels, and an encoder writes its frames."""
