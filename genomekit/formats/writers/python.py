"""One Python file that needs only the standard library."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from genomekit.codegen.python import generate_python_file
from genomekit.formats.dropped_fields import list_dropped_fields
from genomekit.formats.plugin import Export, Format
from genomekit.model import Model
from genomekit.model.arrays import FloatArray


def _write_python(model: Model, _: Mapping[str, Any]) -> Export:
    source = generate_python_file(model).encode()
    run = partial(_run_module, source)
    return Export(source, dropped=list_dropped_fields(model, {"labels"}), run=run)


def _run_module(source: bytes, rows: FloatArray) -> FloatArray:
    scope: dict[str, Any] = {}
    exec(compile(source, "<export>", "exec"), scope)
    return np.array(scope["Network"]()(rows.tolist()))


FORMATS = [
    Format(
        name="python",
        summary="one Python file that needs only the standard library",
        write=_write_python,
        extensions=(".py",),
    )
]
