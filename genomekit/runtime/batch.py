"""`NetworkBatch`: many networks that are called together, each on its own inputs."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genomekit.errors import InputError, UsageError
from genomekit.graph.table import GenomeTable
from genomekit.model import Genome, LayeredModel, Model, Population
from genomekit.model.arrays import FloatArray
from genomekit.model.population import check_model_type
from genomekit.runtime.layer_stacks import create_layered_steppers
from genomekit.runtime.network import Network

_FLOAT, _BOOL = np.dtype(np.float64), np.dtype(np.bool_)


class _Stepper(Protocol):
    """Runs some members of a batch. Each argument has a row for every member of the batch."""

    def compute_outputs(
        self, observations: FloatArray, mask: NDArray[np.bool_], outputs: FloatArray
    ) -> None:
        """Call the members where `mask` is true, and write their rows of `outputs`."""

    def reset_state(self, mask: NDArray[np.bool_]) -> None:
        """Reset the members where `mask` is true."""


class NetworkBatch:
    """Runs many networks in one call, and holds the state of each between calls.

    Each network gives the outputs of its own `Network`, up to rounding, whatever the others are.
    `len(batch)` is the number of networks. Give each thread its own batch.

    >>> from genomekit import Connection, Genome, Node
    >>> def make_genome(weight):
    ...     nodes, connections = [Node(0), Node(1)], [Connection(0, 1, weight)]
    ...     return Genome(inputs=[0], outputs=[1], nodes=nodes, connections=connections)
    >>> NetworkBatch([make_genome(2.0), make_genome(3.0)])([[0.25], [10.0]]).tolist()
    [[0.5], [30.0]]

    Args:
        models: Genomes and layered models of any topologies, or a population. One may repeat.

    Attributes:
        input_count: The number of inputs of every network.
        output_count: The number of outputs of every network.

    Raises:
        UsageError: `models` is empty, or has an item that is not a `Genome` or a `LayeredModel`.
        InputError: The networks differ in their numbers of inputs or outputs.
        UnsettledError: A network was loaded for its structure only.
    """

    def __init__(self, models: Iterable[Model] | Population) -> None:
        if isinstance(models, GenomeTable):
            self._set_shape(len(models), models)
            self._steppers = [_create_genome_stepper(models, range(len(models)))]
            return
        models = _list_models(models)
        self._set_shape(len(models), models[0])
        genomes = {i: model for i, model in enumerate(models) if isinstance(model, Genome)}
        layered = {i: model for i, model in enumerate(models) if isinstance(model, LayeredModel)}
        self._steppers = [*create_layered_steppers(layered)]
        if genomes:
            table = GenomeTable.from_models(genomes.values())
            self._steppers.append(_create_genome_stepper(table, list(genomes)))

    @staticmethod
    def from_neat_python(
        genomes: Iterable[Any] | Mapping[Any, Any], config: object, **options: Any
    ) -> NetworkBatch:
        """Return a batch with the outputs of neat-python's own networks, in the order of `genomes`.

        `feed_forward` in `config` selects `FeedForwardNetwork` or `RecurrentNetwork`. It is meant
        to run in every generation, and compiles nothing for a new population.

        Args:
            genomes: The (key, genome) pairs that a fitness function receives, genomes, or a dict
                of genomes.
            config: The `neat.Config`, or the path of its file.
            **options: `functions` and the options of `genomekit.from_neat_python`, such as
                `feed_forward` or `dt`.

        Raises:
            UsageError: `genomes` is empty, or an argument is invalid.
            InvalidError: A genome cannot be converted, as in `genomekit.from_neat_python`.
        """
        # The readers import this package, so this one is imported by name.
        reader = import_module("genomekit.formats.readers.neat_python.populations")
        return NetworkBatch(reader.convert_live_population(genomes, config, **options))

    def __call__(self, observations: ArrayLike, mask: ArrayLike | None = None) -> FloatArray:
        """Make one call of each network.

        Args:
            observations: Real numbers, shaped (network_count, input_count).
            mask: Booleans, shaped (network_count,). Where it is false, the network is skipped: its
                observations are ignored, its outputs are 0, and it keeps its state.

        Returns:
            A new array of the outputs, shaped (network_count, output_count).

        Raises:
            InputError: An argument has another shape or type. No network was called.
        """
        rows = _convert_array(observations, _FLOAT, self._observation_shape, "observations")
        mask = self._convert_mask(mask)
        outputs = np.zeros(self._output_shape)
        for stepper in self._steppers:
            stepper.compute_outputs(rows, mask, outputs)
        return outputs

    def reset(self, mask: ArrayLike | None = None) -> None:
        """Clear the state that earlier calls left.

        Args:
            mask: Booleans, shaped (network_count,): true for the networks to reset. By default all.

        Raises:
            InputError: `mask` has another shape or type.
        """
        mask = self._convert_mask(mask)
        for stepper in self._steppers:
            stepper.reset_state(mask)

    def _set_shape(self, network_count: int, networks: Model | GenomeTable) -> None:
        self.input_count, self.output_count = networks.input_count, networks.output_count
        self._observation_shape = network_count, self.input_count
        self._output_shape = network_count, self.output_count
        self._full_mask = np.ones(network_count, bool)

    def _convert_mask(self, mask: ArrayLike | None) -> NDArray[np.bool_]:
        if mask is None:
            return self._full_mask
        return _convert_array(mask, _BOOL, self._full_mask.shape, "mask")

    def __len__(self) -> int:
        return len(self._full_mask)

    def __repr__(self) -> str:
        return (
            f"<NetworkBatch: {len(self)} networks, {self.input_count} inputs, "
            f"{self.output_count} outputs>"
        )


class SingleNetworkBatch(NetworkBatch):
    """A batch whose only member is `network`, so that its outputs are the exact evaluator's."""

    def __init__(self, network: Network) -> None:
        self._set_shape(1, network.model)
        self._steppers = [_NetworkStepper(network)]


class _NetworkStepper:
    def __init__(self, network: Network) -> None:
        self._network = network

    def compute_outputs(
        self, observations: FloatArray, mask: NDArray[np.bool_], outputs: FloatArray
    ) -> None:
        if mask[0]:
            outputs[0] = self._network(observations[0].tolist())

    def reset_state(self, mask: NDArray[np.bool_]) -> None:
        if mask[0]:
            self._network.reset()


def _create_genome_stepper(table: GenomeTable, members: Sequence[int]) -> _Stepper:
    from genomekit.runtime.simd.stepping import SimdStepper

    return SimdStepper(table, np.asarray(members))


def _list_models(models: object) -> list[Model]:
    if isinstance(models, Population):
        models = models.members
    if isinstance(models, Model | str) or not isinstance(models, Iterable):
        raise UsageError(f"models must be a list of networks, got {type(models).__name__}")
    members = list(models)
    if not members:
        raise UsageError("models must contain at least one network, got none")
    for index, model in enumerate(members):
        check_model_type(model)
        model.check_runnable()
        expected, actual = ((m.input_count, m.output_count) for m in (members[0], model))
        if actual != expected:
            raise InputError(
                f"every network must have the {expected[0]} inputs and {expected[1]} outputs of "
                f"models[0], but models[{index}] has {actual[0]} and {actual[1]}"
            )
    return members


def _convert_array(
    values: ArrayLike, dtype: np.dtype[Any], shape: tuple[int, ...], name: str
) -> np.ndarray[Any, Any]:
    """Return `values` as a writable C array, the only kind for which the kernels are compiled."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must have the shape {shape}, got ragged rows") from None
    if array.shape != shape:
        axes = ", ".join(("network_count", "input_count")[: len(shape)])
        raise InputError(f"{name} must have the shape ({axes}) = {shape}, got {array.shape}")
    if array.dtype is dtype and array.flags.carray:
        return array
    # Integers are rejected as a mask, since they could also be indexes.
    if array.dtype.kind not in ("b" if dtype is _BOOL else "biuf"):
        expected = "booleans" if dtype is _BOOL else "real numbers"
        raise InputError(f"{name} must contain {expected}, got the dtype {array.dtype}")
    return np.array(array, dtype, order="C")
