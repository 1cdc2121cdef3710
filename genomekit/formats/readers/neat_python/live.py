"""Convert the objects of a running neat-python script, without a file."""

import os
import sys
from pathlib import Path
from typing import Any

from genomekit.errors import UsageError
from genomekit.formats.custom_functions import Functions, parse_functions
from genomekit.formats.load import emit_warnings
from genomekit.formats.plugin import ImportContext, parse_format_options
from genomekit.formats.readers.neat_python import NeatPythonReadOptions, objects
from genomekit.formats.readers.neat_python.config_files import read_config_file
from genomekit.formats.readers.neat_python.genomes import convert_genome
from genomekit.formats.readers.neat_python.networks import convert_network
from genomekit.formats.readers.neat_python.records import ConfigSources, Release, parse_release
from genomekit.model import Genome


def from_neat_python(
    winner: object,
    config: object = None,
    *,
    functions: Functions | None = None,
    structure_only: bool = False,
    **options: Any,
) -> Genome:
    """Convert a live neat-python genome or network, by the rules of the imported release.

    The formula of a custom activation is derived from the function in `config` or in the network,
    if that is plain arithmetic. The function is called a few thousand times, once, to verify it.

    Args:
        winner: A genome, or a `FeedForwardNetwork`, `RecurrentNetwork` or `CTRNN`.
        config: The `neat.Config`, or the path of its file. A network needs none.
        functions: Formulas of custom activations, as in `load`. Each is verified against the live
            function, if there is one.
        structure_only: Guess what is missing. The result can then be drawn but not run.
        **options: The options of the neat-python formats, such as `feed_forward` or `dt`.

    Returns:
        A genome with the same node ids, which computes the same outputs.

    Raises:
        UsageError: `winner` or `config` has another type, an option is invalid, or a formula in
            `functions` differs from the live function.
        InvalidError: The genes are invalid, or `config` belongs to another network.
        UnsettledError: The outputs depend on an option that is missing.
        UnsupportedError: The network has spiking neurons, a custom aggregation, or a custom
            activation whose formula is neither derivable nor in `functions`.
    """
    context = make_live_context(
        config, functions=functions, structure_only=structure_only, **options
    )
    genome = convert_live_object(winner, config, context)
    emit_warnings(context.notices)
    return genome


def make_live_context(
    config: object,
    *,
    functions: Functions | None = None,
    structure_only: bool = False,
    **options: Any,
) -> ImportContext:
    """Validate the arguments of `from_neat_python`, and return the context for one conversion."""
    config_path = Path(config) if isinstance(config, str | os.PathLike) else None
    options = parse_format_options(NeatPythonReadOptions, options, "neat-python")
    return ImportContext(options, config_path, structure_only, functions=parse_functions(functions))


def convert_live_object(winner: object, config: object, context: ImportContext) -> Genome:
    """Convert as `from_neat_python` does, but leave the notices in `context`."""
    config_path, embedded_configs = context.config, []
    if config is not None and config_path is None:
        if not objects.is_config(config):
            actual = type(config).__name__
            raise UsageError(f"config must be a neat.Config or its path, got {actual}")
        embedded_configs = [objects.parse_config(config, "$")]
    if objects.is_network(winner):
        configs = embedded_configs or read_config_file(config_path)
        genome = convert_network(winner, "$", configs, context, _get_running_version())
    elif objects.is_genome(winner):
        genome = convert_genome(
            objects.parse_genome(winner, "$"),
            ConfigSources(embedded_configs, read_config_file(config_path)),
            context,
            running_release=get_running_release(),
        )
    else:
        actual = type(winner).__name__
        raise UsageError(f"winner must be a neat-python genome or network, got {actual}")
    context.raise_unsettled()
    return genome


def get_running_release() -> Release | None:
    """Return the release of the imported neat-python, or None if the genes must decide."""
    release = parse_release(_get_running_version())
    return None if release == Release.V0_92 else release  # A later checkout also reports 0.92.


def _get_running_version() -> str | None:
    # Releases before 1.0 have no `__version__`.
    return getattr(sys.modules["neat"], "__version__", "0.92") if "neat" in sys.modules else None
