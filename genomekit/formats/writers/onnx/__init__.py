"""Any network as an ONNX model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from genomekit.errors import import_extra
from genomekit.formats.plugin import Export
from genomekit.formats.readers.onnx import ONNX
from genomekit.model import Model
from genomekit.options import CaseInsensitive, Options


class OnnxWriteOptions(Options):
    precision: Annotated[Literal["float64", "float32"], CaseInsensitive] | None = Field(
        None, description="float64 (the default, exact) or float32 (for runtimes without doubles)"
    )


def _write_onnx(model: Model, options: Mapping[str, Any]) -> Export:
    import_extra("onnx", "onnx")
    from genomekit.formats.writers.onnx.graph import export_graph

    return export_graph(model, options.get("precision", "float64"))


FORMATS = [replace(ONNX, write=_write_onnx, write_options=OnnxWriteOptions, extensions=(".onnx",))]
