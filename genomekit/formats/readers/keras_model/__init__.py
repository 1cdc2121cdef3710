"""Keras models that are one chain of dense layers, in `.h5` and `.keras` files.

`architecture` parses the JSON config into layers, `weights` gives each its arrays, and `layers`
composes them. `weights_only` reads a file that has no config.
"""

from pydantic import Field

from genomekit.formats.containers.archives import list_members
from genomekit.formats.containers.source import Source
from genomekit.formats.plugin import Contents, Format, ImportContext, Names
from genomekit.options import Options

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
WEIGHTS_MEMBER = "model.weights.h5"


class KerasReadOptions(Options):
    output: str | None = Field(
        None,
        coerce_numbers_to_str=True,
        description="the name of the output layer to read, if the model has several",
    )
    activations: Names | None = Field(
        None,
        description="for a weights-only file: one for each layer, or one for the hidden layers "
        "and one for the last, as in relu,softmax",
    )
    layers: Names | None = Field(
        None,
        min_length=1,
        description="for a weights-only file: the names of the layers to use, from first to last",
    )


def is_architecture(document: object) -> bool:
    """Return whether the JSON `document` is the result of `model.to_json()`."""
    match document:
        case {"class_name": str(), "config": {"layers": list()} | [{"class_name": str()}, *_]}:
            return True
    return False


def _is_keras(source: Source) -> bool:
    return (
        source.data.startswith(HDF5_MAGIC)
        or WEIGHTS_MEMBER in list_members(source)
        or is_architecture(source.json)
    )


def _read_keras(source: Source, context: ImportContext) -> Contents:
    from genomekit.formats.readers.keras_model.reader import parse_model

    return parse_model(source, context)


FORMATS = [
    Format(
        name="keras",
        summary="a Keras model of dense layers, or its weights, as .h5 or .keras",
        detect=_is_keras,
        read=_read_keras,
        read_options=KerasReadOptions,
    )
]
