"""The syntax of formulas in plain text and in LaTeX."""

import math
import re

from genomekit.codegen.aggregations import ARITHMETIC_AGGREGATIONS, translate_arithmetic_aggregation
from genomekit.codegen.source import (
    COMPARISON,
    CONDITIONAL,
    PRODUCT,
    UNARY,
    Expression,
    InfixBackend,
    format_variable,
)

_MAX_ROW_WIDTH = 52
_TEXT_COMMANDS = {
    "\\": "textbackslash",
    "^": "textasciicircum",
    "~": "textasciitilde",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}


class TextNotation(InfixBackend):
    """Writes expressions in Python's syntax, with constants rounded to `digits` if that is set."""

    def __init__(self, digits: int | None) -> None:
        super().__init__()
        self.digits = digits

    def make_constant(self, value: float) -> Expression:
        rounded = float(f"{value:.{self.digits}g}") if self.digits else value
        text, precedence = super().make_constant(rounded)
        return Expression(text.removesuffix(".0"), precedence)

    def share_value(self, value: Expression) -> Expression:
        return value

    def aggregate_terms(self, name: str, terms: list[Expression]) -> Expression:
        if name in ARITHMETIC_AGGREGATIONS:
            return translate_arithmetic_aggregation(self, name, terms)
        return self.make_call(name, *terms)

    def apply_start_step(self, step: int, value: Expression) -> Expression:
        return self.make_conditional(Expression(f"t < {step}"), self.make_constant(0.0), value)

    def format_symbol(self, letter: str, number: int) -> str:
        return format_variable(letter, number)

    def format_legend_entry(self, symbol: str, label: str) -> str:
        return f"# {symbol}: {label!r}"

    def format_document(self, remarks: list[str], *blocks: list[str]) -> str:
        blocks = [f"# {remark}" for remark in remarks], *blocks
        return "\n".join("".join(f"{line}\n" for line in block) for block in blocks if block)


class LatexNotation(TextNotation):
    """Writes `align*` blocks. Parentheses do not stretch, so a long sum can break inside them."""

    def make_constant(self, value: float) -> Expression:
        if math.isnan(value):
            return Expression(r"\mathrm{NaN}")
        if math.isinf(value):
            return Expression(r"-\infty" if value < 0 else r"\infty")
        constant = super().make_constant(value)
        mantissa, _, exponent = constant.text.partition("e")
        if exponent:
            return Expression(rf"{mantissa} \cdot 10^{{{int(exponent)}}}", PRODUCT)
        return constant

    def apply_operation(self, operation: str, *operands: Expression) -> Expression:
        if operation not in ("*", "=="):
            return super().apply_operation(operation, *operands)
        left, right = operands
        if operation == "==":
            return Expression(f"{left.text} = {right.text}", COMPARISON)
        factor = right.format_operand(UNARY + 1 if right.text.startswith("-") else PRODUCT)
        separator = r" \cdot " if factor[0].isdigit() else r"\,"
        return Expression(f"{left.format_operand(PRODUCT)}{separator}{factor}", PRODUCT)

    def make_conditional(
        self, condition: Expression, then: Expression, otherwise: Expression
    ) -> Expression:
        begin = r"\begin{cases}"
        if otherwise.text.startswith(begin) and otherwise.precedence == CONDITIONAL:
            other_cases = otherwise.text.removeprefix(begin)
        else:
            other_cases = rf" {otherwise.text} & \text{{otherwise}} \end{{cases}}"
        return Expression(rf"{begin} {then.text} & {condition.text} \\{other_cases}", CONDITIONAL)

    def make_call(self, function: str, *arguments: Expression) -> Expression:
        match function:
            case "abs":
                return Expression(rf"\lvert {arguments[0].text} \rvert")
            case "sqrt":
                return Expression(rf"\sqrt{{{arguments[0].text}}}")
        return super().make_call(rf"\operatorname{{{escape_text(function)}}}", *arguments)

    def assign_variable(self, name: str, value: Expression) -> Expression:
        self.lines.append(f"{name} &= {_wrap_formula(value.text)}")
        return Expression(name)

    def apply_start_step(self, step: int, value: Expression) -> Expression:
        return Expression(rf"{value.text}, \text{{ or 0 while }} t < {step}")

    def format_symbol(self, letter: str, number: int) -> str:
        return f"{letter}_{{{number}}}"

    def format_legend_entry(self, symbol: str, label: str) -> str:
        return rf"{symbol} &: \text{{{escape_text(label)}}}"

    def format_document(self, remarks: list[str], *blocks: list[str]) -> str:
        environments = [
            "\\begin{align*}\n" + " \\\\\n".join(block) + "\n\\end{align*}"
            for block in blocks
            if block
        ]
        header = r"% Written by genomekit. Needs \usepackage{amsmath}."
        return "\n".join([header, *remarks, r"{\allowdisplaybreaks", *environments, "}\n"])


def _wrap_formula(formula: str) -> str:
    """Return `formula` on several rows, broken after commas and before operators."""
    if r"\begin" in formula or r"\sqrt" in formula:
        return formula
    rows = [""]
    for segment in re.split(r"(?<=, )|(?= [-+] | \\cdot )", formula):
        visible_text = re.sub(r"\\[a-z,]+|[{}_ ]", "", rows[-1] + segment)
        if rows[-1] and len(visible_text) > _MAX_ROW_WIDTH:
            rows.append("")
        rows[-1] += segment
    return " \\\\\n  &\\qquad {}".join(rows)


def escape_text(text: str) -> str:
    """Return `text` for any LaTeX engine. pdfLaTeX rejects most letters beyond Latin-1."""

    def escape_character(match: re.Match[str]) -> str:
        character = match[0]
        if character in _TEXT_COMMANDS:
            return rf"\{_TEXT_COMMANDS[character]}{{}}"
        return rf"\{character}" if character in "#$%&_{}" else f"[U+{ord(character):04X}]"

    return re.sub(r"[#$%&_{}\\^~<>|]|[^ -~À-ÏÑ-Ýß-ïñ-ýÿ]", escape_character, text)
