"""Conversion of the champions of a running neat-python script."""

from collections.abc import Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from genomekit.formats.custom_functions import Functions
from genomekit.formats.readers.neat_python import objects
from genomekit.formats.readers.neat_python.generations import GenomeConverter
from genomekit.formats.readers.neat_python.live import convert_live_object, make_live_context
from genomekit.model import Genome


def make_converter(
    config: object, functions: Functions | None, options: Mapping[str, Any]
) -> GenomeConverter:
    """Return a converter that emits no warning, and keeps the structure of what cannot run.

    The arguments are those of `from_neat_python`. Raises `UsageError` if one is invalid.
    """
    context = make_live_context(config, functions=functions, structure_only=True, **options)

    def convert_champion(genome: object) -> Genome:
        objects.check_genome(genome)
        return convert_live_object(genome, config, replace(context, problems=[]))

    return convert_champion


def copy_genome(genome: object) -> object:
    """Return a copy of the attributes that conversion reads, much faster than `deepcopy` does."""
    if not objects.is_genome(genome):
        return genome
    fields = objects.get_attributes(genome)
    tables = {
        name: {
            key: SimpleNamespace(objects.get_attributes(gene)) for key, gene in fields[name].items()
        }
        for name in ("nodes", "connections")
    }
    return SimpleNamespace(key=fields.get("key"), fitness=fields.get("fitness"), **tables)
