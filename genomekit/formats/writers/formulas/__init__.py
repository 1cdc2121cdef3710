"""The network as formulas, in plain text or LaTeX."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic import Field

from genomekit.formats.dropped_fields import list_dropped_fields
from genomekit.formats.plugin import Export, Format
from genomekit.formats.writers.formulas.equations import format_equations
from genomekit.formats.writers.formulas.notations import LatexNotation, TextNotation
from genomekit.model import Model
from genomekit.options import Options


class TextWriteOptions(Options):
    digits: int | None = Field(None, ge=1, le=17, description="significant digits; default all")


class LatexWriteOptions(Options):
    digits: int | None = Field(None, ge=1, le=17, description="significant digits; default 4")


def _write_formulas(model: Model, options: Mapping[str, Any], *, is_latex: bool) -> Export:
    digits = options.get("digits")
    notation = LatexNotation(digits or 4) if is_latex else TextNotation(digits)
    data = format_equations(model, notation).encode(errors="backslashreplace")
    return Export(data, dropped=list_dropped_fields(model, {"labels"}))


FORMATS = [
    Format(
        name="formulas",
        summary="one formula for each node, as text",
        write=partial(_write_formulas, is_latex=False),
        write_options=TextWriteOptions,
        extensions=(".txt",),
    ),
    Format(
        name="latex",
        summary="the same formulas in LaTeX, for amsmath",
        write=partial(_write_formulas, is_latex=True),
        write_options=LatexWriteOptions,
        extensions=(".tex",),
    ),
]
