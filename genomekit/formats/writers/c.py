"""One C99 file with no allocation, verified with the system's compiler."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from pydantic_core import from_json

from genomekit.codegen.c import apply_prefix, generate_c_file
from genomekit.errors import ExportError
from genomekit.formats.dropped_fields import list_dropped_fields
from genomekit.formats.plugin import Export, Format
from genomekit.formats.verification.agreement import TOLERANCES
from genomekit.formats.verification.programs import find_executable, run_probe_program
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.options import CaseInsensitive, Options

_MAIN = """
#include <stdio.h>

int main(void)
{
    static network_state state;
    static REAL inputs[NETWORK_INPUTS], outputs[NETWORK_OUTPUTS];
    FILE *input_file = fopen("inputs", "rb"), *output_file = fopen("outputs", "wb");
    LOAD_TABLES
    network_reset(&state);
    while (fread(inputs, sizeof inputs, 1, input_file)) {
        network_call(&state, inputs, outputs);
        fwrite(outputs, sizeof outputs, 1, output_file);
    }
    return fclose(output_file);
}
"""
_EMPTY_PROGRAM = "#include <math.h>\n#include <stdio.h>\nint main(void) { return 0; }\n"
_TABLE = re.compile(
    r"^static const (double|float|int) (\w+)((?:\[\d+\])+)(?: \w+)? = (\{[^;]*\});", re.MULTILINE
)
_DTYPES = {"double": np.double, "float": np.single, "int": np.intc}
_C_TO_JSON = str.maketrans("{}", "[]", "f")
_MAX_COMPILED_TABLE_LENGTH = 100_000  # Characters.


class CWriteOptions(Options):
    prefix: str | None = Field(
        None,
        pattern="^[A-Za-z][A-Za-z0-9_]{0,40}$",
        description="the prefix of every name in the file; default network",
    )
    precision: Annotated[Literal["float64", "float32"], CaseInsensitive] | None = Field(
        None, description="float64 (the default, exact) or float32 (for microcontrollers)"
    )


def _write_c(model: Model, options: Mapping[str, Any]) -> Export:
    prefix, precision = options.get("prefix", "network"), options.get("precision", "float64")
    source = generate_c_file(model, prefix, precision)
    return Export(
        source.encode("ascii"),
        dropped=list_dropped_fields(model, {"labels"}),
        run=partial(_run_program, source, prefix, precision),
        tolerance=TOLERANCES[precision],
    )


def _run_program(source: str, prefix: str, precision: str, rows: FloatArray) -> FloatArray:
    compiler = find_executable("C compiler", "cc", "gcc", "clang")
    source, tables = _extract_large_tables(source)
    load_statements = "".join(
        f'    fread({name}, sizeof {name}, 1, fopen("{name}", "rb"));\n' for name in tables
    )
    main = _MAIN.replace("REAL", "float" if precision == "float32" else "double")
    main = apply_prefix(main, prefix).replace("    LOAD_TABLES\n", load_statements)
    return run_probe_program(
        "the C file",
        [[compiler, "-std=c99", "probe.c", "-o", "probe.exe", "-lm"], ["probe.exe"]],
        {"probe.c": (source + main).encode(), **tables},
        {"probe.c": _EMPTY_PROGRAM.encode()},
        rows,
        precision,
    )


def _extract_large_tables(source: str) -> tuple[str, dict[str, bytes]]:
    """Return `source` without the initializers of large tables, and their content by name.

    A compiler takes about 5 µs and 300 bytes for each number. So the exported text of such a table
    is parsed here, as JSON, whose numbers are also C's, and the program loads it in binary.
    """
    tables: dict[str, bytes] = {}

    def extract_table(match: re.Match[str]) -> str:
        type_name, name, dimensions, literal = match.groups()
        if len(literal) <= _MAX_COMPILED_TABLE_LENGTH:
            return match[0]
        try:
            values = np.array(from_json(literal.translate(_C_TO_JSON)), _DTYPES[type_name])
        except ValueError as error:
            raise ExportError(f"the C table {name} is malformed: {error}") from None
        if "".join(f"[{size}]" for size in values.shape) != dimensions:
            raise ExportError(f"the C table {name}{dimensions} has the shape {values.shape}")
        tables[name] = values.tobytes()
        return f"static {type_name} {name}{dimensions};"

    return _TABLE.sub(extract_table, source), tables


FORMATS = [
    Format(
        name="c",
        summary="one C99 file with no allocation; in float32, also for microcontrollers",
        write=_write_c,
        write_options=CWriteOptions,
        extensions=(".c",),
    )
]
