"""Scores of a network on rows in which one group of inputs is shuffled."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from genomekit.codegen.layers import apply_layers, bind_layers
from genomekit.model import LayeredModel, Model
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.runtime.layers import NumpyLayerBackend, compile_activation
from genomekit.runtime.network import Network
from genomekit.tasks.data.supervised import SupervisedTask

_MAX_STACKED_VALUES = 1_000_000
_CACHED_VALUE_COUNT = 32_000

type _ShuffledCall = Callable[[slice, IntArray], FloatArray]
"""Maps some columns and their row orders to outputs shaped (orders, rows, outputs)."""


def iterate_shuffled_scores(
    model: Model, task: SupervisedTask, groups: Sequence[range], shuffle_count: int, seed: int
) -> Iterator[FloatArray]:
    """Yield for each of `groups` the scores, shaped (2, shuffle_count), intact and shuffled.

    The inputs of a group move together, and every group gets the same permutations.
    """
    rows, targets = task.rows[task.scored_indices], task.targets[task.scored_indices]
    orders = np.tile(np.arange(len(rows)), (shuffle_count + 1, 1))
    np.random.default_rng(seed).permuted(orders[1:], axis=1, out=orders[1:])
    call: _ShuffledCall = (
        _LayeredCall(model, rows) if isinstance(model, LayeredModel) else _GenomeCall(model, rows)
    )
    stack_size = max(1, _MAX_STACKED_VALUES // max(rows.size, targets.size))

    @np.errstate(all="ignore")
    def score_orders(group: range, orders: IntArray) -> FloatArray:
        columns = slice(group.start, group.stop)
        stacks = np.split(orders, range(stack_size, len(orders), stack_size))
        return np.concatenate([task.score_outputs(call(columns, x), targets) for x in stacks])

    intact_scores = score_orders(groups[0], orders[:1]).repeat(shuffle_count)
    for group in groups:
        yield np.stack([intact_scores, score_orders(group, orders[1:])])


class _GenomeCall:
    """A `_ShuffledCall` that runs the whole network."""

    def __init__(self, model: Model, rows: FloatArray) -> None:
        self._network, self._rows = Network(model), rows

    def __call__(self, columns: slice, orders: IntArray) -> FloatArray:
        stack = np.tile(self._rows, (len(orders), 1, 1))
        stack[..., columns] = self._rows[:, columns][orders]
        if not self._network.model.is_recurrent:
            all_rows: FloatArray = stack.reshape(orders.size, -1)
            return self._network(all_rows).reshape(*orders.shape, -1)
        outputs = []
        for rows in stack:
            self._network.reset()
            outputs.append(self._network(rows))
        return np.stack(outputs)


class _LayeredCall:
    """A `_ShuffledCall` that updates the sums of the first layer instead of recomputing them."""

    def __init__(self, model: LayeredModel, rows: FloatArray) -> None:
        self._rows, self._backend = rows, NumpyLayerBackend()
        self._first, *self._others = bind_layers(model, compile_activation)
        self._sums = self._backend.apply_affine(rows, self._first.weights, self._first.biases)
        self._chunk_size = max(256, _CACHED_VALUE_COUNT // max(model.sizes[1:]))
        self._output_count = model.output_count

    def __call__(self, columns: slice, orders: IntArray) -> FloatArray:
        values = np.ascontiguousarray(self._rows[:, columns])
        weights, outputs = (
            self._first.weights[columns],
            np.empty((*orders.shape, self._output_count)),
        )
        for changes, order_outputs in zip(values[orders] - values, outputs, strict=True):
            for start in range(0, len(values), self._chunk_size):
                chunk = slice(start, start + self._chunk_size)
                first = self._first._replace(weights=weights, biases=self._sums[chunk])
                layers = [first, *self._others]
                order_outputs[chunk] = apply_layers(self._backend, layers, changes[chunk])
        return outputs
