"""Read neat-python's pickles, checkpoints, JSON exports and printed genomes.

Data flows through the modules in one direction:

1. `objects` (pickled or live), `printout` and `config_files` parse input into `records`.
2. `genes` validates the genes, `functions` identifies their activations, and
   `io_spec` resolves the inputs and outputs.
3. `evaluation` rewrites the genes to compute what a release of neat-python computes, or with
   `pytorch_neat` what PyTorch-NEAT does.

`genomes` and `networks` run these steps for one genome or one saved network. The entry points
are `files` for a file and `live` for the objects of a running script. `populations` converts many
live genomes at once, through `gene_arrays`, the array form of steps 2 and 3.
"""

from functools import partial
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from genomekit.formats.containers.pickles import peek_pickle
from genomekit.formats.containers.source import Source
from genomekit.formats.plugin import Contents, Format, ImportContext, IoCountOptions, StepCount
from genomekit.formats.readers.neat_python.objects import has_neat_python_networks, is_checkpoint
from genomekit.formats.readers.neat_python.printout import is_printout
from genomekit.formats.readers.neat_python.records import Release, format_releases, parse_release
from genomekit.options import CaseInsensitive, Number


def _validate_release(value: object) -> str:
    if parse_release(str(value)) is None:
        raise ValueError(
            f"expected {format_releases(Release)}; a checkout labelled 0.93 follows 1.0.0 if it "
            "is from May 2024 or later, and 0.92 before that"
        )
    return str(value).strip()


_Duration = Annotated[Number, Field(gt=0)]


class NeatPythonReadOptions(IoCountOptions):
    """The options of all four neat-python formats and of `from_neat_python`."""

    release: Annotated[str, BeforeValidator(_validate_release)] | None = Field(
        None, description="The neat-python release whose rules apply, such as 1.1.0."
    )
    feed_forward: bool | None = Field(
        None, description="Whether the script used FeedForwardNetwork."
    )
    dt: _Duration | None = Field(
        None, description="The time step of a CTRNN. With it, a genome is read as a CTRNN."
    )
    time_constant: _Duration | None = Field(
        None, description="One time constant for all CTRNN nodes."
    )
    advance_time: _Duration | None = Field(
        None, description="The exact time that each call advances a CTRNN, if steps × dt rounds."
    )
    steps: StepCount | None = Field(
        None, description="Time steps per call of a recurrent network or CTRNN; 1 by default."
    )
    evaluator: Annotated[Literal["pytorch-neat", "pytorch-neat-cppn"], CaseInsensitive] | None = (
        Field(
            None,
            description="pytorch-neat if the script used PyTorch-NEAT's RecurrentNet, or "
            "pytorch-neat-cppn for its create_cppn.",
        )
    )
    activation: str | None = Field(
        None, description="RecurrentNet's activation of every node; sigmoid by default."
    )
    use_current_activs: bool | None = Field(
        None, description="Whether RecurrentNet's outputs read this call's hidden values."
    )
    n_internal_steps: StepCount | None = Field(
        None, description="RecurrentNet's updates of the hidden nodes per call; 1 by default."
    )
    prune_empty: bool | None = Field(
        None, description="Whether RecurrentNet drops the nodes that have no incoming connection."
    )
    output_activation: str | None = Field(
        None, description="The activation that create_cppn applies to the outputs."
    )


def _is_export(source: Source) -> bool:
    """Return whether `source` is JSON with two of the three keys that mark `neat.export`."""
    marker_keys = {"format_version", "network_type", "topology"}
    return isinstance(source.json, dict) and len(source.json.keys() & marker_keys) >= 2


def _read_file(source: Source, context: ImportContext, *, kind: str) -> Contents:
    # Imported here, since the other readers of pickles need only `objects`.
    from genomekit.formats.readers.neat_python import files

    readers = {"pickle": files.read_pickle, "json": files.read_export, "text": files.read_printout}
    return readers[kind](source, context)


FORMATS = [
    Format(
        name="neat-python-pickle",
        summary="neat-python genomes or networks saved by pickle, dill, joblib or cloudpickle",
        detect=lambda source: (
            has_neat_python_networks(source) and not is_checkpoint(peek_pickle(source))
        ),
        read=partial(_read_file, kind="pickle"),
        read_options=NeatPythonReadOptions,
    ),
    Format(
        name="neat-python-checkpoint",
        summary="a neat-python checkpoint, from 0.91 on",
        detect=lambda source: is_checkpoint(peek_pickle(source)),
        read=partial(_read_file, kind="pickle"),
        read_options=NeatPythonReadOptions,
    ),
    Format(
        name="neat-python-json",
        summary="a network exported by neat.export",
        detect=_is_export,
        read=partial(_read_file, kind="json"),
        read_options=NeatPythonReadOptions,
    ),
    Format(
        name="neat-python-text",
        summary="a printed neat-python genome, alone or inside a log",
        detect=is_printout,
        read=partial(_read_file, kind="text"),
        read_options=NeatPythonReadOptions,
    ),
]
