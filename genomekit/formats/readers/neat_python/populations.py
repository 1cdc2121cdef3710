"""Convert the whole population of a running neat-python script, for `NetworkBatch`."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from genomekit.errors import GenomekitError, UsageError
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.neat_python import objects
from genomekit.formats.readers.neat_python.gene_arrays import GeneArrays, IrregularGenesError
from genomekit.formats.readers.neat_python.genes import NeatPythonBuilder
from genomekit.formats.readers.neat_python.genomes import list_candidate_releases
from genomekit.formats.readers.neat_python.live import (
    from_neat_python,
    get_running_release,
    make_live_context,
)
from genomekit.formats.readers.neat_python.records import parse_release
from genomekit.graph.table import GenomeTable
from genomekit.model import Genome

_ARRAY_OPTIONS = {"feed_forward", "release"}
"""The options that `GeneArrays` implements."""


def convert_live_population(genomes: object, config: object, **options: Any) -> Sequence[Genome]:
    """Return networks that compute what `from_neat_python` gives for each of `genomes`.

    The arguments are those of `NetworkBatch.from_neat_python`. Node ids may differ.
    """
    members = _list_genomes(genomes)
    context = make_live_context(config, **options)
    if objects.is_config(config) and context.options.keys() <= _ARRAY_OPTIONS:
        with suppress(IrregularGenesError):
            return _build_table(members, config, context)
    return [_convert_member(index, genome, config, options) for index, genome in enumerate(members)]


def _list_genomes(genomes: object) -> list[Any]:
    if isinstance(genomes, str) or not isinstance(genomes, Iterable):
        raise UsageError(
            "genomes must be a list of (key, genome) pairs or of genomes, or a dict of genomes, "
            f"got {type(genomes).__name__}"
        )
    items = genomes.values() if isinstance(genomes, Mapping) else genomes
    members = [item[1] if isinstance(item, tuple | list) and item[1:] else item for item in items]
    if not members:
        raise UsageError("genomes must contain at least one genome, got none")
    return members


def _build_table(genomes: list[Any], config: object, context: ImportContext) -> GenomeTable:
    record = objects.parse_config(config, "$")
    genes = GeneArrays(genomes, record)
    builder = NeatPythonBuilder(context.functions, record.functions)
    is_feed_forward = context.options.get("feed_forward", record.feed_forward)
    if is_feed_forward is None:
        raise IrregularGenesError
    if not is_feed_forward and "feed_forward" not in context.options and genes.has_time_constants():
        raise IrregularGenesError
    release = parse_release(context.options.get("release"))
    if release is None and (release := get_running_release()) is None:
        largest = objects.parse_genome(max(genomes, key=lambda g: len(g.connections)), "$")
        (release, *alternatives), _ = list_candidate_releases(largest, builder, [record], None)
        if alternatives:
            raise IrregularGenesError
    return genes.build_table(builder, release, is_feed_forward=is_feed_forward)


def _convert_member(index: int, genome: object, config: object, options: dict[str, Any]) -> Genome:
    if not objects.is_genome(genome):
        actual = type(genome).__name__
        raise UsageError(f"genomes[{index}] must be a neat-python genome, got {actual}")
    try:
        return from_neat_python(genome, config, **options)
    except GenomekitError as error:
        key = objects.get_attributes(genome).get("key")
        error.add_note(f"The genome is at index {index} of genomes, and has the key {key!r}.")
        raise
