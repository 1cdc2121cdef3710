"""A user's formula in LaTeX, in the form in which it was written."""

import ast

from genomekit.codegen.source import ATOM, COMPARISON, CONDITIONAL, PRODUCT, SUM, UNARY, Expression
from genomekit.formats.writers.formulas.notations import LatexNotation, escape_text
from genomekit.model.formula_parser import FUNCTION_ALIASES

_ARITHMETIC: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
_RELATIONS: dict[type, str] = {
    ast.Lt: "<",
    ast.LtE: r"\le",
    ast.Gt: ">",
    ast.GtE: r"\ge",
    ast.Eq: "=",
    ast.NotEq: r"\ne",
}
_JUNCTIONS: dict[type, str] = {ast.And: "and", ast.BitAnd: "and", ast.Or: "or", ast.BitOr: "or"}
_SYMBOLS = {"pi": r"\pi", "tau": r"\tau", "inf": r"\infty", "nan": r"\mathrm{NaN}"}


def write_latex_definition(notation: LatexNotation, signature: str, formula: str) -> None:
    """Append the rows of the valid `formula` to `notation.lines`, its assignments first."""
    for statement in ast.parse(formula).body:
        match statement:
            case ast.Assign([target], value):
                name, text = (_format_node(notation, node).text for node in (target, value))
                notation.lines.append(rf"\text{{let }} {name} &:= {text}")
            case ast.Expr(value):
                notation.lines.append(f"{signature} &= {_format_node(notation, value).text}")


def _format_node(notation: LatexNotation, node: ast.expr, is_test: bool = False) -> Expression:
    """Return `node` as a number, or with `is_test` as a condition."""

    def format_child(child: ast.expr) -> Expression:
        return _format_node(notation, child)

    def format_test(child: ast.expr) -> Expression:
        return _format_node(notation, child, is_test=True)

    match node:
        case ast.Compare(left, operators, comparators):
            text = format_child(left).format_operand(SUM)
            for relation, operand in zip(operators, map(format_child, comparators), strict=True):
                text += f" {_RELATIONS[type(relation)]} {operand.format_operand(SUM)}"
            # As a number, a condition is in Iverson's brackets.
            return Expression(text, COMPARISON) if is_test else Expression(f"{{[}}{text}]")
        case ast.UnaryOp(ast.Not(), operand):
            text = rf"\text{{not }} {format_test(operand).format_operand(ATOM)}"
            return Expression(text, COMPARISON if is_test else CONDITIONAL)
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as junction, right):
            return _join_operands(junction, [format_test(left), format_test(right)])
        case ast.BoolOp(junction, values):
            return _join_operands(junction, [_format_node(notation, x, is_test) for x in values])
        case _ if is_test:
            return Expression(rf"{format_child(node).format_operand(SUM)} \ne 0", COMPARISON)
        case ast.Constant(value=int() | float() as number):
            return notation.make_constant(float(str(number + 0)))
        case ast.Name(id=name):
            is_letter = len(name) == 1 and name.isalpha()
            text = name if is_letter else rf"\mathit{{{escape_text(name)}}}"
            return Expression(_SYMBOLS.get(name, text))
        case ast.UnaryOp(ast.UAdd(), operand):
            return format_child(operand)
        case ast.UnaryOp(_, operand):
            return notation.apply_operation("neg", format_child(operand))
        case ast.BinOp(left, operator, right):
            return _format_arithmetic(notation, operator, format_child(left), format_child(right))
        case ast.IfExp(test, a, b) | ast.Call(ast.Name(id="where"), [test, a, b]):
            return notation.make_conditional(format_test(test), format_child(a), format_child(b))
        case ast.Call(ast.Name(id=name), arguments):
            name = FUNCTION_ALIASES.get(name, name)
            return notation.make_call(name, *map(format_child, arguments))
    raise SyntaxError(f"{ast.unparse(node)} is not allowed in a formula")


def _join_operands(junction: ast.AST, operands: list[Expression]) -> Expression:
    separator = rf" \text{{ {_JUNCTIONS[type(junction)]} }} "
    return Expression(separator.join(x.format_operand(COMPARISON) for x in operands), CONDITIONAL)


def _format_arithmetic(
    notation: LatexNotation, operator: ast.operator, a: Expression, b: Expression
) -> Expression:
    match operator:
        case ast.Div():
            return Expression(rf"\frac{{{a.text}}}{{{b.text}}}", UNARY)
        case ast.FloorDiv():
            return Expression(rf"\left\lfloor \frac{{{a.text}}}{{{b.text}}} \right\rfloor")
        case ast.Mod():
            text = rf"{a.format_operand(PRODUCT)} \bmod {b.format_operand(ATOM)}"
            return Expression(text, COMPARISON)
        case ast.Pow():
            return Expression(f"{a.format_operand(ATOM)}^{{{b.text}}}", UNARY)
    return notation.apply_operation(_ARITHMETIC[type(operator)], a, b)
