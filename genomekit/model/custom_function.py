"""A user's formula as a list of the formula table's operations, which every backend translates."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genomekit.model.functions import ACTIVATION_FUNCTIONS, ActivationFunction, FormulaBackend
from genomekit.model.numpy_backend import NumpyBackend

# The total form of each operation on which runtimes raise or disagree. `p` is the second operand.
# The sign of a zero is ignored, because it depends on the order in which a runtime adds terms.
_GUARDS = {
    **{name: ACTIVATION_FUNCTIONS[name] for name in ("exp", "log", "sin")},
    "sqrt": ActivationFunction("nan if x < 0 else sqrt(x)"),
    "floor": ActivationFunction("floor(x) if abs(x) < inf else x"),
    "/": ActivationFunction("x * inf if p == 0 else x / p", parameter=0.0),
    "pow": ActivationFunction("pow(0 if x == 0 else x, p)", parameter=0.0),
}

_MAX_INLINE_DEPTH = 12  # Parsers limit the nesting of generated source.


class Instruction(NamedTuple):
    """An operation of `FormulaBackend` on the results at the indexes `operands`.

    The operation `x` is the function's argument, and `constant` is `value`.
    """

    operation: str
    operands: tuple[int, ...] = ()
    value: float = 0.0


class InstructionBuilder:
    """A `FormulaBackend` whose values are instruction indexes, of which 0 is `x`.

    It folds constants, and reuses the index of an equal instruction.
    """

    def __init__(self) -> None:
        self.instructions = [Instruction("x")]
        self._index_by_key: dict[str, int] = {}

    def make_constant(self, value: float) -> int:
        return self._add_instruction(Instruction("constant", value=value or 0.0))

    def apply_operation(self, operation: str, *operands: int) -> int:
        values = list(map(self.get_constant, operands))
        if operation == "where" and values[0] is not None:
            return operands[1 if values[0] else 2]
        if None in values:
            return self._add_instruction(Instruction(operation, operands))
        with np.errstate(all="ignore"):
            return self.make_constant(float(NumpyBackend().apply_operation(operation, *values)))

    def share_value(self, value: int) -> int:
        return value

    def get_constant(self, index: int) -> float | None:
        """Return the result of the instruction at `index`, or None if it depends on `x`."""
        operation, _, value = self.instructions[index]
        return value if operation == "constant" else None

    def extract_instructions(self, result: int) -> tuple[Instruction, ...]:
        """Return `x` and the instructions that `result` depends on, renumbered, `result` last."""
        live = {0, result}
        for index in range(result, 0, -1):
            if index in live:
                live.update(self.instructions[index].operands)
        new_index = {old: new for new, old in enumerate(sorted(live))}
        return tuple(
            instruction._replace(operands=tuple(new_index[old] for old in instruction.operands))
            for instruction in map(self.instructions.__getitem__, new_index)
        )

    def _add_instruction(self, instruction: Instruction) -> int:
        # Unlike the tuple, its text matches for NaN.
        index = self._index_by_key.setdefault(repr(instruction), len(self.instructions))
        if index == len(self.instructions):
            self.instructions.append(instruction)
        return index


@dataclass(frozen=True)
class CustomFunction(ActivationFunction):
    """A user's `formula`. Backends receive only its `instructions`, and never its text."""

    instructions: tuple[Instruction, ...] = ()

    @property
    def cost(self) -> int:
        return len(self.instructions)

    @cached_property
    def guarded_operations(self) -> dict[int, str]:
        """The operations that can overflow or leave their domain, by instruction index."""
        return {
            index: operation
            for index, (operation, operands, _) in enumerate(self.instructions)
            if operation in _GUARDS
            and not (operation == "/" and self.instructions[operands[1]].value)
        }

    @cached_property
    def _shared_indexes(self) -> set[int]:
        use_counts = Counter(index for item in self.instructions for index in item.operands)
        for index, operation in self.guarded_operations.items():
            if operation == "/":  # Its guard reads the divisor twice.
                use_counts[self.instructions[index].operands[1]] += 1
        shared_indexes, depths = set(), list[int]()
        for index, (operation, operands, _) in enumerate(self.instructions):
            depth = 1 + max((depths[operand] for operand in operands), default=0)
            if operation != "constant" and (use_counts[index] > 1 or depth > _MAX_INLINE_DEPTH):
                shared_indexes.add(index)
                depth = 0
            depths.append(depth)
        return shared_indexes

    def translate_formula[T](
        self, backend: FormulaBackend[T], x: T, get_parameter: Callable[[], T]
    ) -> T:
        results: list[T] = []
        for index, (operation, operand_indexes, value) in enumerate(self.instructions):
            operands = [results[operand] for operand in operand_indexes]
            if operation == "x":
                result = x
            elif operation == "constant":
                result = backend.make_constant(value)
            elif index in self.guarded_operations:
                result = _apply_guarded_operation(backend, operation, operands)
            else:
                result = backend.apply_operation(operation, *operands)
            results.append(backend.share_value(result) if index in self._shared_indexes else result)
        return results[-1]


def _apply_guarded_operation[T](backend: FormulaBackend[T], operation: str, operands: list[T]) -> T:
    return _GUARDS[operation].translate_formula(backend, operands[0], lambda: operands[1])
