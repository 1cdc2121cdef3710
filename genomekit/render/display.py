"""Detection of a graphical display."""

import os
import sys


def has_display() -> bool:
    """Return whether a window can be opened. On Linux that requires X11 or Wayland."""
    display_name = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(display_name) or sys.platform != "linux"
