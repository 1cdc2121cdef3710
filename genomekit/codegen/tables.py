"""The array forms of a large genome, over which generated code loops."""

from dataclasses import dataclass, field

from genomekit.codegen.plan import ExecutionPlan
from genomekit.errors import ExportError
from genomekit.graph.conversion import to_layered
from genomekit.model import LayeredModel


@dataclass
class SumTables:
    """The concatenated `weights` of many weighted sums, and the indexes of their `sources`."""

    weights: list[float] = field(default_factory=list)
    sources: list[int] = field(default_factory=list)
    _source_offsets: dict[tuple[int, ...], int] = field(default_factory=dict)

    def add_sum(self, weights: list[float], sources: tuple[int, ...]) -> tuple[int, int]:
        """Append one sum, and return the offsets of its weights and of its sources."""
        if sources not in self._source_offsets:  # The nodes of a dense layer share their sources.
            self._source_offsets[sources] = len(self.sources)
            self.sources += sources
        self.weights += weights
        return len(self.weights) - len(weights), self._source_offsets[sources]


def extract_dense_layers(plan: ExecutionPlan) -> LayeredModel | None:
    """Return the genome of `plan` as a layered model, or None unless it is fully connected layers.

    A weight of 0 cannot replace a missing connection, because its product with infinity is NaN.
    """
    try:
        model = to_layered(plan.genome)
    except ExportError:
        return None
    pair_count = sum(len({c.source for c in item.connections}) for item in plan.computations)
    return model if model.weight_count == pair_count else None
