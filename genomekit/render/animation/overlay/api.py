"""The `NetworkOverlay` class."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from PIL import Image

from genomekit.errors import UsageError, check_integer_range
from genomekit.model.labels import apply_labels
from genomekit.render.animation.overlay.background import Background, parse_background
from genomekit.render.animation.overlay.renderer import OverlayRenderer
from genomekit.render.canvas.shapes import Pixels
from genomekit.render.diagram.input_grid import arrange_image_cells
from genomekit.render.theme import Theme, get_theme
from genomekit.runtime.network import Network

if TYPE_CHECKING:
    import pygame

_MIN_SIDE, _MAX_SIDE = 64, 4096


class NetworkOverlay:
    """Draws the last call of a `Network`, fast enough for every frame of a game.

    Blue is positive and orange negative. A node's brightness shows its value, relative to 1 or to
    the largest magnitude drawn so far, and a connection's shows the value of its source. If there
    are several outputs, a ring marks the largest. Before the first call, and after
    `Network.reset`, every node is drawn at 0.

    >>> from genomekit import Connection, Genome, Node
    >>> genome = Genome(
    ...     inputs=[0], outputs=[1], nodes=[Node(0), Node(1)], connections=[Connection(0, 1, 2.0)]
    ... )
    >>> network = Network(genome)
    >>> overlay = NetworkOverlay(network, input_names=["height"], output_names=["flap"])
    >>> outputs = network([0.25])
    >>> overlay.render_frame().shape
    (240, 320, 4)

    Args:
        network: The network to show. Its outputs and state are unaffected, and it can have any
            number of overlays.
        size: The width and height in pixels, each from 64 to 4,096.
        input_names: One name per input, in place of the model's labels.
        output_names: One name per output, in place of the model's labels.
        theme: "dark", "light" or a `Theme`.
        background: "transparent" or None; "solid" for the theme's colour; a colour name,
            "#rrggbb" or "#rrggbbaa"; or 3 or 4 integers from 0 to 255.
        input_shape: Rows, columns and optionally channels, to draw the inputs as a grid of tiles.

    Attributes:
        update_seconds: The shortest interval at which a recording should render a new frame: above
            0 for a dense network, whose changes compress badly.

    Raises:
        UsageError: An argument is invalid.
    """

    def __init__(
        self,
        network: Network,
        size: tuple[int, int] = (320, 240),
        *,
        input_names: Sequence[str] | None = None,
        output_names: Sequence[str] | None = None,
        theme: str | Theme = "dark",
        background: Background = "transparent",
        input_shape: Sequence[int] | None = None,
    ) -> None:
        if not isinstance(network, Network):
            raise UsageError(
                f"network must be a Network, got a {type(network).__name__}: "
                "pass the Network(genome) that the game calls"
            )
        self._network, self._size = network, _parse_size(size)
        theme = get_theme(theme)
        rgba = parse_background(background, theme)
        model = apply_labels(
            network.model,
            _parse_names("input_names", input_names),
            _parse_names("output_names", output_names),
        )
        cells = None if input_shape is None else arrange_image_cells(input_shape, model.input_count)
        self._renderer = OverlayRenderer(model, self._size, theme, rgba, cells)
        self.update_seconds = self._renderer.update_seconds
        network.record_calls()

    @property
    def size(self) -> tuple[int, int]:
        """The width and height in pixels."""
        return self._size

    def render_frame(self) -> Pixels:
        """Return the last call as a new uint8 RGBA array (height, width, 4), with straight alpha.

        If the call had many rows, the frame shows the last.
        """
        return self._renderer.render_call(self._network.trace_last_call()).copy()

    def draw_surface(
        self, surface: pygame.Surface, position: Sequence[float] = (0, 0)
    ) -> pygame.Rect:
        """Blend the frame of `render_frame` onto a pygame Surface.

        Args:
            surface: The destination, such as the display surface.
            position: The overlay's top-left corner (x, y) on `surface`, in pixels, or a Rect.

        Returns:
            The area of `surface` that was drawn on.

        Raises:
            UsageError: `surface` is not a pygame Surface, or `position` is not a position.
        """
        # A Surface exists only if the caller has imported pygame.
        if not isinstance(surface, getattr(sys.modules.get("pygame"), "Surface", ())):
            raise UsageError(
                f"surface must be a pygame Surface, got a {type(surface).__name__}: "
                "use render_frame() for an array"
            )
        import pygame

        pixels = self._renderer.render_call(self._network.trace_last_call())
        # pygame blends BGRA, the byte order of a display surface, 30 times as fast as RGBA.
        data = Image.fromarray(pixels).tobytes("raw", "BGRA")
        image = pygame.image.frombuffer(data, self._size, "BGRA")
        try:
            return surface.blit(image, position)
        except TypeError:
            raise UsageError(f"position must be (x, y) in pixels, got {position!r}") from None

    def __repr__(self) -> str:
        return f"NetworkOverlay({self._network!r}, size={self._size})"


def _parse_names(parameter: str, names: object) -> list[str] | None:
    if names is None:
        return None
    if isinstance(names, str | Mapping) or not isinstance(names, Iterable):
        raise UsageError(f"{parameter} must be a list of names, got {names!r}")
    return list(map(str, names))


def _parse_size(size: tuple[int, int]) -> tuple[int, int]:
    try:
        width, height = size
    except TypeError, ValueError:
        raise UsageError(f"size must be (width, height) in pixels, got {size!r}") from None
    check_integer_range("the width in size", width, _MIN_SIDE, _MAX_SIDE)
    check_integer_range("the height in size", height, _MIN_SIDE, _MAX_SIDE)
    return int(width), int(height)
