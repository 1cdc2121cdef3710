"""The orders in which programs flatten the weights and biases of dense layers."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, get_args

import numpy as np

from genomekit.errors import UsageError
from genomekit.formats.readers.weight_vector import BiasPosition
from genomekit.model.arrays import FloatArray


class VectorLayout(NamedTuple):
    """One order of the parameters. The layers always run from the inputs to the outputs."""

    orientation: str
    """The shape of each row-major matrix: `in_out` or `out_in`."""
    biases: str
    """A `BiasPosition`."""
    is_reversed: bool = False
    """Whether each matrix is stored from its last element to its first, as in `pygad.nn`."""

    def split_vector(
        self, vector: FloatArray, sizes: Sequence[int]
    ) -> list[tuple[FloatArray, FloatArray]]:
        """Return each layer's weights, shaped (input_count, output_count), and its biases."""
        offset, pairs = 0, []

        def take_values(count: int) -> FloatArray:
            nonlocal offset
            offset += count
            return vector[offset - count : offset]

        if self.biases in ("start", "end"):
            bias_count = sum(sizes[1:])
            offset = bias_count if self.biases == "start" else 0
            all_biases = vector[:bias_count] if self.biases == "start" else vector[-bias_count:]
        else:
            all_biases = np.zeros(sum(sizes[1:]))
        layer_biases = np.split(all_biases, np.cumsum(sizes[1:-1], dtype=int))
        for (input_count, output_count), biases in zip(pairwise(sizes), layer_biases, strict=True):
            if self.biases == "before_layer":
                biases = take_values(output_count)
            row_count = input_count + self.biases.endswith("_neuron")
            values = take_values(row_count * output_count)[:: -1 if self.is_reversed else 1]
            order = "C" if self.orientation == "in_out" else "F"
            weights = values.reshape((row_count, output_count), order=order)  # type: ignore[call-overload]
            if self.biases == "after_layer":
                biases = take_values(output_count)
            elif self.biases == "after_neuron":
                weights, biases = weights[:-1], weights[-1]
            elif self.biases == "before_neuron":
                weights, biases = weights[1:], weights[0]
            pairs.append((weights, biases))
        return pairs


def count_parameters(sizes: Sequence[int]) -> dict[bool, int]:
    """Return the length of a vector for the layer `sizes`, by whether it has biases."""
    weight_count = sum(input_count * output_count for input_count, output_count in pairwise(sizes))
    return {True: weight_count + sum(sizes[1:]), False: weight_count}


def list_layouts(options: Mapping[str, Any], *, has_biases: bool) -> list[VectorLayout]:
    """Return the layouts that `options` allow, the most common first.

    Raises `UsageError` if `layout` is combined with an option that it determines.
    """
    positions = [
        name for name in get_args(BiasPosition.__value__) if (name != "none") == has_biases
    ]
    if name := options.get("layout"):
        if conflicts := sorted(options.keys() & {"orientation", "biases"}):
            raise UsageError(f"layout={name} determines {conflicts[0]}, so pass only one of them")
        if name == "pygad-nn":
            return [] if has_biases else [VectorLayout("in_out", "none", is_reversed=True)]
        return [VectorLayout("in_out" if name == "keras" else "out_in", positions[0])]
    layouts = [
        VectorLayout(orientation, biases)
        for orientation in ("in_out", "out_in")
        for biases in positions
        if options.get("orientation", orientation) == orientation
        and options.get("biases", biases) == biases
    ]
    if layouts and not has_biases and "orientation" not in options:
        layouts.append(VectorLayout("in_out", "none", is_reversed=True))
    return layouts
