"""Layered models saved as bare arrays: NumPy, plain JSON, pickles, safetensors and PyTorch.

`array_files` and `torch_file` extract the arrays, `stacking` orders them into layers, and
`assembly` adds the activations. Readers of graphs build their layers with `chain`.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from genomekit.formats.containers.source import Source
from genomekit.formats.plugin import Contents, Entry, Format, ImportContext, Names
from genomekit.formats.readers.layered import array_files, torch_file
from genomekit.formats.readers.layered.arrays import ArrayCollection
from genomekit.options import CaseInsensitive, Options


class LayeredReadOptions(Options):
    activations: Names | None = Field(
        None,
        description="one for each layer, or one for the hidden layers and one for the last, "
        "as in relu,softmax",
    )
    orientation: Annotated[Literal["in_out", "out_in"], CaseInsensitive] | None = Field(
        None, description="in_out if the weights are used as x @ W, out_in if as W @ x"
    )
    layers: Names | None = Field(
        None, min_length=1, description="the names of the layers to use, from first to last"
    )
    ignore: Names | None = Field(
        None, description="the names of arrays and numbers that do not affect the outputs"
    )
    biases: bool | None = Field(None, description="whether unnamed arrays include biases")


def _read_layered(
    read_arrays: Callable[[Source], ArrayCollection], source: Source, _: ImportContext
) -> Contents:
    from genomekit.formats.readers.layered.assembly import assemble_model

    collection = read_arrays(source)
    return Contents([Entry(0, partial(assemble_model, collection), collection.fitness)])


NPZ = Format(
    name="npz",
    summary="a layered model as NumPy arrays",
    detect=array_files.is_npz,
    read=partial(_read_layered, array_files.read_npz),
    read_options=LayeredReadOptions,
)
SAFETENSORS = Format(
    name="safetensors",
    summary="a layered model as a PyTorch state_dict in safetensors",
    detect=array_files.is_safetensors,
    read=partial(_read_layered, array_files.read_safetensors),
    read_options=LayeredReadOptions,
)
FORMATS = [
    NPZ,
    SAFETENSORS,
    Format(
        name="torch",
        summary="a PyTorch state_dict of linear layers, from torch.save",
        detect=torch_file.is_torch_file,
        read=partial(_read_layered, torch_file.read_torch_file),
        read_options=LayeredReadOptions,
    ),
    Format(
        name="weight-lists",
        summary="lists of weights and biases, in plain JSON, a pickle or .npy",
        detect=array_files.has_weight_lists,
        read=partial(_read_layered, array_files.read_weight_lists),
        read_options=LayeredReadOptions,
    ),
]
