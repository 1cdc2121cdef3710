"""Formulas as infix source text, with only the parentheses that precedence requires."""

from collections.abc import Iterable
from typing import ClassVar, NamedTuple

CONDITIONAL, COMPARISON, SUM, PRODUCT, UNARY, ATOM = range(6)

_PRECEDENCE = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT}


class Expression(NamedTuple):
    """Source text, and the precedence of its outermost operator."""

    text: str
    precedence: int = ATOM

    def format_operand(self, precedence: int) -> str:
        """Return the text, in parentheses if it binds less tightly than `precedence`."""
        return self.text if self.precedence >= precedence else f"({self.text})"


class InfixBackend:
    """Translates formulas to an `Expression`, and the assignments before it to `lines`.

    The class attributes have Python's syntax. Other languages override them.
    """

    CONDITIONAL_EXPRESSION = "{then} if {condition} else {otherwise}"
    ASSIGNMENT = "{name} = {value}"
    SPELLINGS: ClassVar[dict[str, str]] = {}
    """The language's names for those of `PRIMITIVES`, `inf`, `-inf` and `nan` that differ."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._temporary_count = 0

    def make_constant(self, value: float) -> Expression:
        text = repr(value)
        return Expression(self.SPELLINGS.get(text, text), UNARY if text[0] == "-" else ATOM)

    def apply_operation(self, operation: str, *operands: Expression) -> Expression:
        if operation == "where":
            return self.make_conditional(*operands)
        if operation == "neg":
            return Expression(f"-{operands[0].format_operand(ATOM)}", UNARY)
        if operation.isidentifier():
            return self.make_call(operation, *operands)
        left, right = operands
        precedence = _PRECEDENCE.get(operation, COMPARISON)
        if operation == "+" and right.text.startswith("-") and right.precedence > SUM:
            operation, right = "-", Expression(right.text[1:], right.precedence)
        # Floating-point operations are not associative, so the right operand keeps its grouping.
        right_text = right.format_operand(precedence + 1)
        return Expression(f"{left.format_operand(precedence)} {operation} {right_text}", precedence)

    def share_value(self, value: Expression) -> Expression:
        if value.text.isidentifier():
            return value
        self._temporary_count += 1
        return self.assign_variable(f"t{self._temporary_count}", value)

    def make_conditional(
        self, condition: Expression, then: Expression, otherwise: Expression
    ) -> Expression:
        """Return the expression that is `then` if `condition` holds, and else `otherwise`."""
        text = self.CONDITIONAL_EXPRESSION.format(
            condition=condition.text, then=then.format_operand(COMPARISON), otherwise=otherwise.text
        )
        return Expression(text, CONDITIONAL)

    def make_call(self, function: str, *arguments: Expression) -> Expression:
        """Return the call of `function` with `arguments`."""
        name = self.SPELLINGS.get(function, function)
        return Expression(f"{name}({join_expressions(arguments)})")

    def assign_variable(self, name: str, value: Expression) -> Expression:
        """Append the assignment of `value` to the variable `name`, and return that variable."""
        self.lines.append(self.ASSIGNMENT.format(name=name, value=value.text))
        return Expression(name)


def join_expressions(expressions: Iterable[Expression]) -> str:
    """Return `expressions` separated by commas."""
    return ", ".join(expression.text for expression in expressions)


def format_variable(prefix: str, number: int) -> str:
    """Return the identifier of `prefix` and `number`, which may be negative: `n3`, `n_1`."""
    return f"{prefix}{number}".replace("-", "_")
