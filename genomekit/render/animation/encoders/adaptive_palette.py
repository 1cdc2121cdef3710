"""A GIF palette for frames whose colours are not known in advance."""

import numpy as np
from numpy.typing import NDArray

from genomekit.render.animation.encoders.delta import PackedColours

TRANSPARENT = 0
"""The entry that keeps the pixel of the previous frame."""
_CAPACITY = 256
_REBUILT_ENTRY_COUNT = 224
"""A rebuilt palette leaves the remaining entries free for later colours."""
_MIN_REBUILD_COST = 400
"""The cost of one pixel that is off by 20, or of 10,000 pixels that are off by 2."""
_MAX_DISTINCT_COUNT, _MAX_CELL_COUNT = 2048, 6000
_SAMPLE_STRIDE = 61

type _Keys = NDArray[np.intp]


class AdaptivePalette:
    """Maps colours to 255 entries, which are selected again when they no longer fit the frame.

    The cost of a colour is its squared error times the square root of its pixel count, so that a
    small sprite can outweigh the shades of a large gradient. Entries are added greedily by cost.
    Colours are exact for as long as no frame has `_REBUILT_ENTRY_COUNT` or more.

    Attributes:
        table: The RGB value of each entry. A rebuild replaces the array, and leaves the old one.
        entry_count: The number of entries in use, with `TRANSPARENT`.
    """

    def __init__(self) -> None:
        self._clear_entries()

    def quantize_colours(self, colours: PackedColours) -> NDArray[np.uint8] | None:
        """Return the entry of each of `colours`, or None if they require `rebuild_entries`."""
        keys = np.bitwise_and(colours, 0xFFFFFF, dtype=np.intp)
        entries = self._entry_by_key.take(keys)
        if entries.all():
            return entries
        new_indices = np.flatnonzero(entries == TRANSPARENT)
        new_keys = keys[new_indices]
        if self._add_entries(new_keys, _CAPACITY) > self._max_cost:
            return None
        entries[new_indices] = self._entry_by_key.take(new_keys)
        return entries

    def has_inaccurate_fill(self, colours: PackedColours) -> bool:
        """Return whether a colour that was approximated while it was rare now fills an area."""
        if not self._max_cost:
            return False
        keys = (colours[::_SAMPLE_STRIDE] & 0xFFFFFF).astype(np.intp)
        keys, counts = np.unique(keys, return_counts=True)
        keys, counts = keys[counts > 1], counts[counts > 1]
        differences = _unpack_keys(keys) - self.table[self._entry_by_key[keys]]
        costs = (differences**2).sum(axis=1) * np.sqrt(counts * _SAMPLE_STRIDE)
        return bool(costs.max(initial=0) > 2 * self._max_cost)

    def rebuild_entries(self, colours: PackedColours) -> NDArray[np.uint8]:
        """Select all entries again for `colours`, a whole frame. Return the entry of each."""
        self._clear_entries()
        keys = np.bitwise_and(colours, 0xFFFFFF, dtype=np.intp)
        self._min_cost = self._add_entries(keys, _REBUILT_ENTRY_COUNT)
        # An exact palette stays exact. Otherwise the margin prevents a rebuild for every frame.
        self._max_cost = self._min_cost and max(4 * self._min_cost, _MIN_REBUILD_COST)
        return self._entry_by_key.take(keys)

    def _clear_entries(self) -> None:
        self.table, self.entry_count = np.zeros((_CAPACITY, 3), np.uint8), 1
        self._entry_by_key = np.zeros(2**24, np.uint8)
        self._min_cost = self._max_cost = 0.0

    def _add_entries(self, pixel_keys: _Keys, max_entry_count: int) -> float:
        """Map each of `pixel_keys` to an entry. Return the highest cost that remains."""
        keys, counts = np.unique(pixel_keys, return_counts=True)
        mode_keys, counts, cluster_indices = _cluster_keys(keys, counts)
        colours, weights = _unpack_keys(mode_keys), np.sqrt(counts, dtype=np.float32)
        squared_norms = (colours**2).sum(axis=1)
        table = self.table[: self.entry_count].astype(np.float32)
        distances = colours @ (-2 * table.T) + (table**2).sum(axis=1)  # Squared, minus the norm.
        distances[:, TRANSPARENT] = 2**20
        nearest = distances.argmin(axis=1)
        costs = (distances[np.arange(len(nearest)), nearest] + squared_norms) * weights
        while self.entry_count < max_entry_count and costs.max() > self._min_cost:
            index = costs.argmax()
            self.table[self.entry_count] = colour = colours[index]
            new_costs = (squared_norms - colours @ (2 * colour) + squared_norms[index]) * weights
            nearest[new_costs < costs] = self.entry_count
            np.minimum(costs, new_costs, out=costs)
            self.entry_count += 1
        self._entry_by_key[keys] = nearest[cluster_indices]
        return float(costs.max())


def _cluster_keys(keys: _Keys, counts: _Keys) -> tuple[_Keys, _Keys, _Keys]:
    """Merge all but the `_MAX_DISTINCT_COUNT` most frequent `keys` by cells of the RGB cube.

    Returns:
        The most frequent key of each cluster, its pixel count, and the cluster index of each key.
    """
    if len(keys) <= _MAX_DISTINCT_COUNT:
        return keys, counts, np.arange(len(keys))
    channels = keys.view(np.uint8).reshape(-1, keys.itemsize)[:, :3].T
    for bit_count in (6, 5, 4):  # The finest grid with few enough occupied cells is taken.
        cells = np.ravel_multi_index(tuple(channels >> 8 - bit_count), [2**bit_count] * 3)
        if np.count_nonzero(np.bincount(cells)) <= _MAX_CELL_COUNT:
            break
    frequent_indices = counts.argpartition(-_MAX_DISTINCT_COUNT)[-_MAX_DISTINCT_COUNT:]
    cells[frequent_indices] = 8**bit_count + np.arange(_MAX_DISTINCT_COUNT)
    totals = np.bincount(cells, counts).astype(np.intp)
    modes, is_occupied = np.zeros_like(totals), totals > 0
    np.maximum.at(modes, cells, counts << 24 | keys)
    return modes[is_occupied] & 0xFFFFFF, totals[is_occupied], (is_occupied.cumsum() - 1)[cells]


def _unpack_keys(keys: _Keys) -> NDArray[np.float32]:
    return keys.view(np.uint8).reshape(-1, keys.itemsize)[:, :3].astype(np.float32)
