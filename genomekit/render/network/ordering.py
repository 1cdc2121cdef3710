"""Crossing minimization, the only layout stage that Graphviz performs."""

import threading
import warnings
from collections.abc import Mapping, Sequence
from itertools import pairwise

from genomekit.errors import GenomekitWarning

INSTALL_HINT = (
    "On Debian or Ubuntu, run: apt-get install libglib2.0-0 libx11-6 libxext6 libxrender1 libexpat1"
)
GRAPHVIZ_LOCK = threading.Lock()
"""Held during each call of pygraphviz, because Graphviz keeps its state in globals."""


def minimize_crossings(
    columns: Sequence[list[int]], edge_counts: Mapping[tuple[int, int], int]
) -> list[list[int]]:
    """Return `columns` with all but the first and the last reordered to reduce edge crossings.

    `edge_counts` has the number of edges for `(left, right)` members of adjacent columns. If
    Graphviz cannot be imported, emit a `GenomekitWarning` and keep the order.
    """
    try:
        import pygraphviz
    except ImportError as error:
        warnings.warn(
            f"cannot import pygraphviz ({error}), so edge crossings are not minimized. "
            f"{INSTALL_HINT}",
            GenomekitWarning,
            stacklevel=2,
        )
        return list(columns)
    # Without labels Graphviz loads no fonts. The limits skip its coordinate and routing stages.
    lines = [
        "digraph { splines=none nslimit=0 nslimit1=0 mclimit=0.5 remincross=false",
        'node [shape=point label=""]',
    ]
    for index, column in enumerate(columns):
        separator = " -> " if index in (0, len(columns) - 1) else " "  # Flat edges fix the order.
        lines.append(f"{{ rank=same anchor{index}; {separator.join(map(str, column))} }}")
    lines += [f"anchor{left} -> anchor{right}" for left, right in pairwise(range(len(columns)))]
    # Graphviz weights a crossing by the number of parallel edges, not by their `weight`.
    lines += [f"{left} -> {right} " * min(n, 12) for (left, right), n in edge_counts.items()]
    with GRAPHVIZ_LOCK:
        graph = pygraphviz.AGraph(string="\n".join([*lines, "}"]))
        try:
            graph.layout("dot")
            hidden_columns = [
                sorted(column, key=lambda n: float(graph.get_node(n).attr["pos"].partition(",")[0]))
                for column in columns[1:-1]
            ]
        finally:
            graph.close()
    return [columns[0], *hidden_columns, columns[-1]]
