"""Read all parameters of a dense network from one flat vector, given the layer sizes.

`vectors` finds the vectors in a file, `layouts` splits one into matrices, and `models` builds the
network.
"""

from typing import Annotated, Literal

from pydantic import Field

from genomekit.formats.containers.source import Source
from genomekit.formats.plugin import Contents, Format, ImportContext, IoCount, Names
from genomekit.formats.readers.weight_vector.vectors import has_weight_vector
from genomekit.options import CaseInsensitive, CommaSeparated, Options

type BiasPosition = Literal[
    "after_layer", "before_layer", "after_neuron", "before_neuron", "end", "start", "none"
]


class WeightVectorOptions(Options):
    """What a flat vector does not store."""

    sizes: Annotated[list[IoCount], CommaSeparated] | None = Field(
        None, min_length=2, max_length=1000, description="The layer sizes, inputs first: 4,8,2."
    )
    activations: Names | None = Field(
        None, description="One for each layer, or one for the hidden layers and one for the last."
    )
    layout: Annotated[Literal["keras", "torch", "pygad-nn"], CaseInsensitive] | None = Field(
        None, description="keras (also KerasGA), torch (also TorchGA) or pygad-nn (also GANN)."
    )
    orientation: Annotated[Literal["in_out", "out_in"], CaseInsensitive] | None = Field(
        None, description="Without layout: in_out if a matrix is used as x @ W, out_in if as W @ x."
    )
    biases: Annotated[BiasPosition, CaseInsensitive] | None = Field(
        None,
        description="Without layout: after_layer, before_layer, after_neuron, before_neuron, end, "
        "start or none.",
    )
    array: str | None = Field(
        None, coerce_numbers_to_str=True, description="The vector's name, in a file with several."
    )


def _read_file(source: Source, context: ImportContext) -> Contents:
    from genomekit.formats.readers.weight_vector.models import list_models

    return list_models(source, context)


FORMATS = [
    Format(
        name="weight-vector",
        summary="a flat vector of weights in .npy, a pickle, JSON or text, or a PyGAD instance",
        resembles=has_weight_vector,
        read=_read_file,
        read_options=WeightVectorOptions,
        selecting_option="sizes",
    )
]
