"""The parsed form of neat-python's genomes, configs and releases, independent of the container."""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from genomekit.formats.containers.source import Source
from genomekit.formats.fields import Fields

NetworkKind = Literal["feedforward", "recurrent", "ctrnn", "pytorch-neat", "pytorch-neat-cppn"]


class Release(IntEnum):
    """The releases of neat-python whose evaluation rules or saved attributes differ."""

    V0_92 = 0
    V1_0 = 1
    V1_1 = 2
    V2_0 = 3
    V2_1 = 4

    def __str__(self) -> str:
        return ("0.92", "1.0.0", "1.1.0", "2.0.0", "2.1.0")[self]


_RELEASE_BY_VERSION = {(1, 0): Release.V1_0, (1, 1): Release.V1_1, (2, 0): Release.V2_0}


def parse_release(version: object) -> Release | None:
    """Return the release whose rules the string `version` follows, or None if that is unknown."""
    match = isinstance(version, str) and re.match(r"v?(\d{1,3})\.(\d{1,3})\b", version.strip())
    if not match:
        return None
    major, minor = int(match[1]), int(match[2])
    if major == 0:
        return Release.V0_92 if minor <= 92 else None
    return Release.V2_1 if (major, minor) >= (2, 1) else _RELEASE_BY_VERSION.get((major, minor))


def format_releases(releases: Iterable[Release]) -> str:
    """Join `releases` in ascending order, as in "1.0.0 or 1.1.0"."""
    return " or ".join(map(str, sorted(releases)))


class GeneRecord(NamedTuple):
    """The unvalidated attributes of a node gene or a connection gene."""

    dict_key: Any
    """The gene's key in the genome's dict, which must equal `fields["key"]`."""
    fields: Fields
    path: str


class GenomeRecord(NamedTuple):
    """A pickled, printed or live genome whose genes are not yet validated."""

    key: int | None
    fitness: float | None
    nodes: Sequence[GeneRecord]
    connections: Sequence[GeneRecord]
    path: str
    class_name: str | None = None


class ConfigRecord(NamedTuple):
    """The settings of a config that affect the outputs or identify its genomes."""

    input_ids: Sequence[int]
    output_ids: Sequence[int]
    feed_forward: bool | None
    origin: str
    """The file name or the path within a pickle, for messages."""
    section: str | None = None
    releases: frozenset[Release] = frozenset()
    """The releases that can have saved a `Config` object. Empty for a config file."""
    functions: Mapping[str, Fields] = MappingProxyType({})
    """For "activation" and "aggregation", the function that is registered under each name."""
    has_min_criterion: bool = False
    """Whether `fitness_criterion` is `min`, which makes a lower fitness better from 2.1 on."""
    hidden_count: int = 0
    """`num_hidden` of a config file, which offsets the innovation numbers."""
    is_fully_connected: bool = False
    """Whether a config file starts with no hidden node and all input-output connections."""

    @property
    def io_counts(self) -> dict[str, int]:
        """The values of `num_inputs` and `num_outputs`, by name."""
        return {"num_inputs": len(self.input_ids), "num_outputs": len(self.output_ids)}


class ConfigSources(NamedTuple):
    """Where the config of a genome may come from, in descending order of priority."""

    embedded: Sequence[ConfigRecord]
    """The `Config` objects that were pickled or passed with the genome."""
    explicit: Sequence[ConfigRecord]
    """The genome sections of the file that the argument `config` names."""
    source: Source | None = None
    """The genome's file, whose directory is searched for config files."""


def make_io_ids(input_count: int, output_count: int) -> tuple[range, range]:
    """Return neat-python's input ids (-1, -2, ...) and output ids (0, 1, ...)."""
    return range(-1, -input_count - 1, -1), range(output_count)


def detect_releases(record: GenomeRecord, configs: Sequence[ConfigRecord]) -> list[Release]:
    """Return the releases that can have saved `record` and its `configs`, in ascending order."""
    if record.connections and not any("innovation" in gene.fields for gene in record.connections):
        gene_releases = {Release.V0_92}
    elif any("time_constant" in gene.fields for gene in record.nodes):
        gene_releases = {Release.V2_0, Release.V2_1}
    elif record.connections:
        gene_releases = {Release.V1_0, Release.V1_1}
    else:
        gene_releases = {Release.V0_92, Release.V1_0, Release.V1_1}
    config_releases = {release for config in configs for release in config.releases}
    # The two are disjoint if a newer release resumed the run of an older one.
    return sorted(gene_releases & config_releases or gene_releases | config_releases)
