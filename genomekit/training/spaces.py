"""Search spaces: trainers hold networks as cheap items, and decode them only on demand."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from genomekit.graph.columns import CONNECTION_WIDTH, ENABLED, NODE_WIDTH
from genomekit.graph.conversion import to_genome
from genomekit.graph.table import GenomeTable
from genomekit.model import Genome, Model
from genomekit.model.arrays import FloatArray


class ColumnScaling(NamedTuple):
    """For each input and output column, the terms of `(value - mean) / scale`."""

    input_mean: FloatArray
    input_scale: FloatArray
    output_mean: FloatArray
    output_scale: FloatArray

    @classmethod
    def from_rows(cls, rows: FloatArray, targets: FloatArray) -> Self:
        """Return the means and standard deviations. A constant column has the scale 1."""
        input_scale, output_scale = (
            np.where(np.ptp(table, axis=0) > 0, table.std(axis=0), 1.0) for table in (rows, targets)
        )
        return cls(rows.mean(axis=0), input_scale, targets.mean(axis=0), output_scale)

    @classmethod
    def make_identity(cls, model: Model) -> Self:
        """Return the scaling that leaves the inputs and outputs of `model` unchanged."""
        inputs, outputs = model.input_count, model.output_count
        return cls(np.zeros(inputs), np.ones(inputs), np.zeros(outputs), np.ones(outputs))


class SearchSpace[Item](ABC):
    """The networks that a trainer can derive from `start`. A scored item is never modified."""

    kind: ClassVar[str]
    """Its name in a checkpoint."""
    start: Model
    scaling: ColumnScaling | None = None

    @abstractmethod
    def decode_item(self, item: Item) -> Model:
        """Return the network that `item` represents."""

    @abstractmethod
    def encode_model(self, model: Model) -> Item:
        """Invert `decode_item`."""

    @abstractmethod
    def make_table(self, items: Sequence[Item]) -> GenomeTable:
        """Return a new table with the genome of each of `items`."""

    @abstractmethod
    def compute_mean_size(self, items: Sequence[Item]) -> tuple[float, float]:
        """Return the mean numbers of hidden nodes and of enabled connections in `items`."""

    @abstractmethod
    def serialize_item(self, item: Item) -> Any:
        """Return `item` as JSON data."""

    @abstractmethod
    def deserialize_item(self, data: Any) -> Item:
        """Invert `serialize_item`."""

    def is_equal(self, first: Item, second: Item) -> bool:
        return first == second


class GenomeSpace(SearchSpace[GenomeTable]):
    """Genomes of any topology. An item is a table of one genome."""

    kind = "genomes"
    start: Genome

    def __init__(self, start: Model) -> None:
        self.start = to_genome(start)

    def decode_item(self, item: GenomeTable) -> Genome:
        return item.to_genome(self.start)

    def encode_model(self, model: Model) -> GenomeTable:
        return GenomeTable.from_genome(to_genome(model))

    def make_table(self, items: Sequence[GenomeTable]) -> GenomeTable:
        return GenomeTable.concatenate(items, self.start)

    def compute_mean_size(self, items: Sequence[GenomeTable]) -> tuple[float, float]:
        node_count = sum([len(item.node_cells) for item in items]) // NODE_WIDTH
        io_count = (self.start.input_count + self.start.output_count) * len(items)
        flags = b"".join([item.connection_cells[ENABLED::CONNECTION_WIDTH] for item in items])
        enabled_count = float(np.frombuffer(flags).sum())
        return (node_count - io_count) / len(items), enabled_count / len(items)

    def serialize_item(self, item: GenomeTable) -> Any:
        return item.to_genome().model_dump(mode="json", exclude_defaults=True)

    def deserialize_item(self, data: Any) -> GenomeTable:
        return self.encode_model(Genome(**data))
