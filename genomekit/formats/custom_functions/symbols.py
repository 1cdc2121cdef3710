"""Symbolic numbers, which record the arithmetic and the branches of the code that uses them."""

import ast
import math
from collections import Counter
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NoReturn

MAX_OPERATIONS = 2000
MAX_PATH_CONDITIONS = 50

_CONSTANT_NAMES = {math.pi: "pi", math.e: "e"}
_BINARY_OPERATORS: dict[str, ast.operator] = {
    "+": ast.Add(),
    "-": ast.Sub(),
    "*": ast.Mult(),
    "/": ast.Div(),
    "//": ast.FloorDiv(),
    "%": ast.Mod(),
    "**": ast.Pow(),
}
_COMPARISONS: dict[str, ast.cmpop] = {
    "<": ast.Lt(),
    "<=": ast.LtE(),
    ">": ast.Gt(),
    ">=": ast.GtE(),
    "==": ast.Eq(),
    "!=": ast.NotEq(),
}


class DerivationError(Exception):
    """A function has no formula. The message gives the cause, as a clause such as "it calls f"."""


class ExpressionGraph:
    """The operations that one function applies to `x`, each stored once.

    Attributes:
        decisions: The outcome of each condition on the current path, by the index of its symbol.
            A condition that is not listed is added as true.
        error: The first `DerivationError`, which is kept because the function may catch it.
    """

    def __init__(self) -> None:
        self.symbols: list[Symbol] = []
        self.decisions: dict[int, bool] = {}
        self.error: DerivationError | None = None
        self._symbol_by_key: dict[tuple[object, ...], Symbol] = {}
        self.x = self.apply_operation("x")

    def raise_error(self, cause: str) -> NoReturn:
        """Record and raise a `DerivationError`."""
        self.error = self.error or DerivationError(cause)
        raise self.error

    def convert_value(self, value: object) -> Symbol:
        """Return `value` if it is a symbol, or else the symbol of that constant."""
        if isinstance(value, Symbol):
            return value
        if not isinstance(value, Real):
            self.raise_error(f"it has a value of type {type(value).__name__} in place of a number")
        magnitude = abs(float(value))
        text = _CONSTANT_NAMES.get(magnitude) or repr(magnitude).removesuffix(".0")
        return -self.apply_operation(text) if value < 0 else self.apply_operation(text)

    def apply_operation(self, operation: str, *values: object) -> Symbol:
        """Return the symbol for an operator, a formula function, `neg` or `where` on `values`."""
        operands = tuple(map(self.convert_value, values))
        key = operation, *(operand.index for operand in operands)
        if key not in self._symbol_by_key:
            if len(self.symbols) >= MAX_OPERATIONS:
                self.raise_error(f"it has over {MAX_OPERATIONS} operations")
            self._symbol_by_key[key] = Symbol(self, len(self.symbols), operation, operands)
            self.symbols.append(self._symbol_by_key[key])
        return self._symbol_by_key[key]

    def format_formula(self, result: Symbol) -> str:
        """Return the formula of `result`, with a variable for each repeated subexpression."""
        use_counts = Counter([result.index])
        for symbol in reversed(self.symbols):  # Operands precede the operations that use them.
            if symbol.index in use_counts:
                use_counts.update(operand.index for operand in symbol.operands)
        statements: list[str] = []
        nodes: dict[int, ast.expr] = {}
        for index in sorted(use_counts):
            symbol = self.symbols[index]
            node = _build_node(symbol.operation, [nodes[item.index] for item in symbol.operands])
            is_trivial = isinstance(getattr(node, "operand", node), ast.Name)
            if use_counts[index] > 1 and not is_trivial:
                name = f"u{len(statements) or ''}"
                statements.append(f"{name} = {ast.unparse(node)}")
                node = ast.Name(name)
            nodes[index] = node
        return "; ".join([*statements, ast.unparse(nodes[result.index])])


def _build_node(operation: str, operands: Sequence[ast.expr]) -> ast.expr:
    if not operands:
        return ast.Name(operation)  # `x`, or the text of a number.
    if operation in _BINARY_OPERATORS:
        return ast.BinOp(operands[0], _BINARY_OPERATORS[operation], operands[1])
    if operation in _COMPARISONS:
        return ast.Compare(operands[0], [_COMPARISONS[operation]], [operands[1]])
    if operation == "neg":
        return ast.UnaryOp(ast.USub(), operands[0])
    if operation == "where":
        return ast.IfExp(*operands)
    return ast.Call(ast.Name(operation), list(operands))


def _define_operator(operation: str, *, is_reflected: bool = False) -> Callable[..., Any]:
    def apply_operator(self: Symbol, *others: object) -> Symbol:
        operands = (*others, self) if is_reflected else (self, *others)
        # Branching here lets a handler of the exception become a case of the formula.
        if operation in ("/", "//", "%") and operands[1] == 0:
            raise ZeroDivisionError
        return self.graph.apply_operation(operation, *operands)

    return apply_operator


def _define_operator_pair(operation: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _define_operator(operation), _define_operator(operation, is_reflected=True)


class Symbol:
    """A float that depends on `x`. Its truth value follows `ExpressionGraph.decisions`."""

    __array_ufunc__ = None  # Makes a NumPy scalar defer to the reflected operators.

    def __init__(
        self, graph: ExpressionGraph, index: int, operation: str, operands: tuple[Symbol, ...]
    ) -> None:
        self.graph = graph
        self.index = index
        self.operation = operation
        self.operands = operands

    __add__, __radd__ = _define_operator_pair("+")
    __sub__, __rsub__ = _define_operator_pair("-")
    __mul__, __rmul__ = _define_operator_pair("*")
    __truediv__, __rtruediv__ = _define_operator_pair("/")
    __floordiv__, __rfloordiv__ = _define_operator_pair("//")
    __mod__, __rmod__ = _define_operator_pair("%")
    __pow__, __rpow__ = _define_operator_pair("**")
    __and__, __rand__ = _define_operator_pair("min")  # A float has neither, so both are conditions.
    __or__, __ror__ = _define_operator_pair("max")
    __lt__, __le__ = _define_operator("<"), _define_operator("<=")
    __gt__, __ge__ = _define_operator(">"), _define_operator(">=")
    __eq__, __ne__ = _define_operator("=="), _define_operator("!=")
    __neg__, __abs__ = _define_operator("neg"), _define_operator("abs")

    def __pos__(self) -> Symbol:
        return self

    item = __pos__  # As on a NumPy scalar.

    def __bool__(self) -> bool:
        if len(self.graph.decisions) > MAX_PATH_CONDITIONS:
            self.graph.raise_error("it has too many conditions, or a loop that depends on x")
        return self.graph.decisions.setdefault(self.to_condition().index, True)

    def to_condition(self) -> Symbol:
        """Return the comparison that is true where this symbol is."""
        return self if self.operation in _COMPARISONS else self.graph.apply_operation("!=", self, 0)

    def _reject_conversion(self, *_: object) -> NoReturn:
        self.graph.raise_error("it uses its argument as an index, a key or text")

    __float__ = __index__ = __hash__ = __str__ = __format__ = _reject_conversion
