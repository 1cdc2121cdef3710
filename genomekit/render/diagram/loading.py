"""The model arguments of `draw` and `diff`, and their importers' guesses."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from genomekit.errors import UsageError
from genomekit.files import StrPath
from genomekit.model import Genome, LayeredModel, Model
from genomekit.outputs import check_not_an_input


def resolve_model(
    source: Model | StrPath,
    output_path: StrPath | None,
    load_options: Mapping[str, Any],
    *,
    structure_only: bool,
) -> Model:
    """Return `source` if it is a model, or else load it with `load_options`.

    Raises `UsageError` for any other type, or if `output_path` is one of the input files.
    """
    if isinstance(source, Genome | LayeredModel):
        if load_options:
            name = next(iter(load_options))
            raise UsageError(f"unexpected keyword {name!r}: options of load apply only to a path")
        return source
    if not isinstance(source, str | PathLike):
        raise UsageError(
            f"expected a Genome, a LayeredModel or a path, got {type(source).__name__}. "
            "Select a member of a population, or pass neat-python's objects to from_neat_python."
        )
    from genomekit import load

    check_not_an_input(output_path, [source, load_options.get("config")])
    return load(source, structure_only=structure_only, **load_options)


def format_guesses(model: Model) -> list[str]:
    """Return a note with the first sentence of each guess in the provenance of `model`."""
    guesses = model.provenance.guesses if model.provenance else ()
    return [f"Guessed: {guess.split('. ')[0].rstrip('.')}." for guess in guesses]
