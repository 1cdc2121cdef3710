"""Evaluation of users' formulas inside kernels.

A formula reaches a kernel as rows of numbers, so no kernel is compiled or cached for a formula.
Each row is an instruction: its opcode, then the indexes of up to three earlier instructions.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from genomekit.codegen.python import PythonBackend, compile_function
from genomekit.codegen.source import Expression
from genomekit.graph import columns
from genomekit.model.arrays import FloatArray
from genomekit.model.custom_function import InstructionBuilder
from genomekit.model.formula_parser import parse_formula
from genomekit.model.functions import PRIMITIVES
from genomekit.runtime.simd.compiler import register_subroutine
from genomekit.runtime.simd.lanes import WIDTH, load_scalar

_OPERAND_COUNTS = (
    dict.fromkeys(["+", "-", "*", "/", "<", ">", "=="], 2)
    | dict.fromkeys(["neg", *PRIMITIVES], 1)
    | {"pow": 2, "where": 3}
)
_OPCODES = {name: code for code, name in enumerate([*_OPERAND_COUNTS, "x", "constant"])}
_CONSTANT = _OPCODES["constant"]

# `_VALUE` is a constant's value, and in a formula's first row, `x`, the formula's row count.
_OPCODE, _VALUE = 0, 1
_INSTRUCTION_WIDTH = 4


def pack_formulas(nodes: FloatArray, formulas: frozenset[str]) -> tuple[FloatArray, FloatArray]:
    """Return the instructions of `formulas`, and `nodes` with each formula id as its first row."""
    instructions = [np.empty((0, _INSTRUCTION_WIDTH))]
    if formulas:
        nodes, row_count, first_rows = nodes.copy(), 0, {}
        for formula_id, formula in columns.index_formulas(formulas).items():
            first_rows[formula_id] = row_count
            instructions.append(_encode_formula(formula))
            row_count += len(instructions[-1])
        has_formula = nodes[:, columns.SHAPE] == columns.FORMULA_CODE
        formula_ids = nodes[has_formula, columns.PARAMETER].tolist()
        nodes[has_formula, columns.PARAMETER] = [first_rows[key] for key in formula_ids]
    return np.concatenate(instructions), nodes


def count_registers(instructions: FloatArray) -> int:
    """Return the size of the scratch buffer that `apply_formulas` needs for `instructions`."""
    row_counts = instructions[instructions[:, _OPCODE] == _OPCODES["x"], _VALUE]
    return WIDTH * int(row_counts.max(initial=0))


@lru_cache(maxsize=1024)
def _encode_formula(formula: str) -> FloatArray:
    builder = InstructionBuilder()
    result = parse_formula(formula).translate_formula(builder, 0, lambda: 0)
    instructions = builder.extract_instructions(result)
    rows = np.zeros((len(instructions), _INSTRUCTION_WIDTH))
    for row, (operation, operands, value) in zip(rows, instructions, strict=True):
        cells = _OPCODES[operation], *(operands or [value])
        row[: len(cells)] = cells
    rows[0, _VALUE] = len(rows)
    return rows


def _generate_instruction_function() -> Callable[..., None]:
    """Return the function that applies one operation to `count` consecutive registers."""
    operands = [Expression(f"registers[{name} + lane]") for name in "abc"]
    lines = []
    for operation, operand_count in _OPERAND_COUNTS.items():
        value = PythonBackend().apply_operation(operation, *operands[:operand_count])
        lines += [
            f"if opcode == {_OPCODES[operation]}:",
            "    for lane in range(count):",
            f"        registers[result + lane] = {value.text}",
            "    return",
        ]
    signature = "run_instruction(opcode, registers, result, a, b, c, count)"
    function: Callable[..., None] = compile_function(signature, lines, compute_power=math.pow)
    return register_subroutine(function)


_run_instruction = _generate_instruction_function()


@register_subroutine
def apply_formulas(
    instructions: FloatArray,
    nodes: FloatArray,
    offset: int,
    lane_count: int,
    values: FloatArray,
    row: int,
    registers: FloatArray,
) -> None:
    """Apply the formula of each lane's node, if it has one, to `values[row]` in place.

    The nodes' columns start at `nodes[offset]`. Adjacent lanes with one formula run together.
    """
    start = 0
    while start < lane_count:
        first_row, stop = _get_first_row(nodes, offset, start), start + 1
        while stop < lane_count and _get_first_row(nodes, offset, stop) == first_row:
            stop += 1
        if first_row >= 0:
            for lane in range(start, stop):
                registers[lane - start] = values[row, lane]
            result = _run_formula(instructions, first_row, registers, stop - start)
            for lane in range(start, stop):
                values[row, lane] = registers[result + lane - start]
        start = stop


@register_subroutine
def _get_first_row(nodes: FloatArray, offset: int, lane: int) -> int:
    if load_scalar(nodes, offset + columns.SHAPE, lane) != columns.FORMULA_CODE:
        return -1
    return int(load_scalar(nodes, offset + columns.PARAMETER, lane))


@register_subroutine
def _run_formula(
    instructions: FloatArray, first_row: int, registers: FloatArray, count: int
) -> int:
    """Evaluate a formula on the first `count` registers; return the offset of its results."""
    result = 0
    for row in range(first_row + 1, first_row + int(instructions[first_row, _VALUE])):
        result += count
        opcode = int(instructions[row, _OPCODE])
        if opcode == _CONSTANT:
            for lane in range(count):
                registers[result + lane] = instructions[row, _VALUE]
        else:
            a, b, c = instructions[row, 1], instructions[row, 2], instructions[row, 3]
            offsets = int(a) * count, int(b) * count, int(c) * count
            _run_instruction(opcode, registers, result, offsets[0], offsets[1], offsets[2], count)
    return result
