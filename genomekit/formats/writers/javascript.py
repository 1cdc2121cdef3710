"""One ES module with no dependencies, verified with Node.js."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from genomekit.codegen.javascript import generate_javascript_file
from genomekit.formats.dropped_fields import list_dropped_fields
from genomekit.formats.plugin import Export, Format
from genomekit.formats.verification.programs import find_executable, run_probe_program
from genomekit.model import Model
from genomekit.model.arrays import FloatArray

_MAIN = b"""\
import { readFileSync, writeFileSync } from "node:fs";
import { INPUT_NAMES, Network } from "./network.mjs";

const inputs = new Float64Array(new Uint8Array(readFileSync("inputs")).buffer);
const network = new Network(), outputs = [];
for (let start = 0; start < inputs.length; start += INPUT_NAMES.length)
    outputs.push(network.call(inputs.subarray(start, start + INPUT_NAMES.length)));
writeFileSync("outputs", new Float64Array(outputs.flat()));
"""
_EMPTY_PROGRAM = b'import "node:fs";\nglobalThis?.Math ?? 0;\n'


def _write_javascript(model: Model, _: Mapping[str, Any]) -> Export:
    source = generate_javascript_file(model).encode("ascii")
    run = partial(_run_module, source)
    return Export(source, dropped=list_dropped_fields(model, {"labels"}), run=run)


def _run_module(source: bytes, rows: FloatArray) -> FloatArray:
    return run_probe_program(
        "the JavaScript module",
        [[find_executable("Node.js", "node"), "probe.mjs"]],
        {"network.mjs": source, "probe.mjs": _MAIN},
        {"probe.mjs": _EMPTY_PROGRAM},
        rows,
    )


FORMATS = [
    Format(
        name="javascript",
        summary="one ES module with no dependencies, for Node.js and browsers",
        write=_write_javascript,
        extensions=(".js", ".mjs"),
    )
]
