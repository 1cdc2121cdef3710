"""ONNX graphs that are one chain of dense layers."""

import re

from pydantic import Field

from genomekit.errors import import_extra
from genomekit.formats.containers.source import Source
from genomekit.formats.plugin import Contents, Format, ImportContext
from genomekit.options import Options

# A model starts with its IR version, followed by the tag of another of its first fields.
_SIGNATURE = re.compile(rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]")


class OnnxReadOptions(Options):
    output: str | None = Field(
        None,
        coerce_numbers_to_str=True,
        description="the name of the graph output to read, if it has several",
    )


def _is_onnx(source: Source) -> bool:
    return _SIGNATURE.match(source.data) is not None


def _read_onnx(source: Source, context: ImportContext) -> Contents:
    import_extra("onnx", "onnx")
    from genomekit.formats.readers.onnx.reader import parse_model

    return parse_model(source, context)


ONNX = Format(
    name="onnx",
    summary="ONNX; dense graphs from PyTorch, Keras and scikit-learn are read",
    detect=_is_onnx,
    read=_read_onnx,
    read_options=OnnxReadOptions,
)
FORMATS = [ONNX]
