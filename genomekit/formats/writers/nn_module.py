"""One Python file with a trainable PyTorch module, verified in a process of its own."""

import os
import sys
from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from typing import Any

from genomekit.codegen.torch_module import generate_torch_file
from genomekit.errors import MissingDependencyError
from genomekit.formats.dropped_fields import list_dropped_fields
from genomekit.formats.plugin import Export, Format
from genomekit.formats.verification.programs import find_executable, run_probe_program
from genomekit.model import Model
from genomekit.model.arrays import FloatArray

INTERPRETER_VARIABLE = "GENOMEKIT_TORCH_PYTHON"
"""The environment variable that names another environment's Python, which has PyTorch."""

_MAIN = b"""\
import array, pathlib, torch
from network import INPUT_NAMES, Network

data = bytearray(pathlib.Path("inputs").read_bytes())
rows = torch.frombuffer(data, dtype=torch.float64).reshape(-1, len(INPUT_NAMES))
network = Network().requires_grad_(False)
outputs = network(rows)
if network.state:  # The rows are consecutive calls.
    network.reset()
    outputs = torch.cat([network(row[None]) for row in rows])
pathlib.Path("outputs").write_bytes(array.array("d", outputs.flatten().tolist()))
"""


def find_torch_interpreter() -> str:
    """Return the path of a Python that has PyTorch, or raise `MissingDependencyError`."""
    if name := os.environ.get(INTERPRETER_VARIABLE):
        return find_executable(f"Python for {INTERPRETER_VARIABLE}", name)
    if find_spec("torch") is None:
        raise MissingDependencyError(
            f"PyTorch is not installed, and {INTERPRETER_VARIABLE} names no other Python"
        )
    return sys.executable


def _write_torch_module(model: Model, _: Mapping[str, Any]) -> Export:
    source = generate_torch_file(model).encode()
    run = partial(_run_module, source)
    return Export(source, dropped=list_dropped_fields(model, {"labels"}), run=run)


def _run_module(source: bytes, rows: FloatArray) -> FloatArray:
    return run_probe_program(
        "the PyTorch module",
        [[find_torch_interpreter(), "probe.py"]],
        {"network.py": source, "probe.py": _MAIN},
        {"probe.py": b"import torch\n"},
        rows,
    )


FORMATS = [
    Format(
        name="torch-module",
        summary="one Python file with a PyTorch nn.Module, whose weights are parameters",
        write=_write_torch_module,
        # The registry gives an extension to the last module by name, so `.py` alone is `python`.
        extensions=(".py",),
    )
]
