"""The live network, drawn over the user's own game."""

from genomekit.render.animation.overlay.api import NetworkOverlay

__all__ = ["NetworkOverlay"]
