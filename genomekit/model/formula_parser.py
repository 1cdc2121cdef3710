"""The parser of users' formulas. It reads Python's syntax as data, and executes nothing."""

import ast
import math
import re
import reprlib
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import pairwise

from genomekit.errors import InvalidError, suggest_name
from genomekit.model.custom_function import CustomFunction, InstructionBuilder
from genomekit.model.functions import ACTIVATION_FUNCTIONS, PRIMITIVES

MAX_FORMULA_LENGTH = 1000
MAX_FORMULA_DEPTH = 64
MAX_FORMULA_INSTRUCTIONS = 1000

CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau, "inf": math.inf, "nan": math.nan}

DERIVED_FUNCTIONS = {
    "cos": "s = sin(x / 2); 1 - 2 * s * s",
    "tan": "sin(x) / cos(x)",
    "cosh": "exp(x) / 2 + exp(-x) / 2",
    "sinh": "tanh(x) * cosh(x)",
    "ceil": "-floor(-x)",
    "expm1": "t = tanh(x / 2); 2 * t / (1 - t) if abs(x) < 1 else exp(x) - 1",
    "log1p": "u = 1 + x; log(u) if abs(x) > 0.5 else x if u == 1 else log(u) * x / (u - 1)",
    "log2": "log(x) / log(2)",
    "log10": "log(x) / log(10)",
    # The quotient is a fit of erfc(u) * exp(u * u), with a relative error below 1e-16.
    "erfc": (
        "a = -x if x < 0 else x; u = 28 if a > 28 else a; "
        "n = 1 + u * (2.188365327573023 + u * (2.369336452542448 + u * (1.6297317369553714 "
        "+ u * (0.7771228412135707 + u * (0.2653060026457944 + u * (0.0648365097722489 "
        "+ u * (0.010974185274946887 + u * (0.0011761381274890082 "
        "+ u * 6.168268624663632e-05)))))))); "
        "d = 1 + u * (3.3167444946685274 + u * (5.111881842905601 + u * (4.833380996530339 "
        "+ u * (3.1141576817543792 + u * (1.433831838110186 + u * (0.4799136032899142 "
        "+ u * (0.11596204656628686 + u * (0.019505901811956158 + u * (0.0020846505532121453 "
        "+ u * 0.0001093297147724093))))))))); "
        "y = exp(-u * u) * n / d; 2 - y if x < 0 else y"
    ),
    "erf": (
        "s = x * x; 1 - erfc(x) if s > 0.004 else 2 / sqrt(pi) * x "
        "* (1 - s * (1 / 3 - s * (1 / 10 - s * (1 / 42 - s * (1 / 216 - s / 1320)))))"
    ),
    "float": "x",
}
"""The functions of one argument that reduce to `PRIMITIVES`, without cancellation near 0."""

FUNCTION_ALIASES = {
    "absolute": "abs",
    "arcsinh": "asinh",
    "arctan": "atan",
    "fabs": "abs",
    "maximum": "max",
    "minimum": "min",
    "power": "pow",
}

_SHAPES = {name: item for name, item in ACTIVATION_FUNCTIONS.items() if item.parameter is None}
_ARGUMENT_COUNTS = dict.fromkeys([*PRIMITIVES, *DERIVED_FUNCTIONS, *_SHAPES], 1) | {
    "pow": 2, "min": 2, "max": 2, "clip": 3, "where": 3,
}  # fmt: skip
FUNCTION_NAMES = frozenset({*_ARGUMENT_COUNTS, *FUNCTION_ALIASES})

_MODULE_NAMES = ("math", "np", "numpy")
_ARITHMETIC_SYMBOLS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
# Each comparison holds if any of these holds. `!=` is the negation of `==`.
_COMPARISON_SYMBOLS: dict[type, tuple[str, ...]] = {
    ast.Lt: ("<",),
    ast.LtE: ("<", "=="),
    ast.Gt: (">",),
    ast.GtE: (">", "=="),
    ast.Eq: ("==",),
}
_SYNTAX_HINT = "Write an expression in x, such as x / (1 + exp(-x)) or x if x > 0 else 0.1 * x."
_SIZE_HINT = "Assign repeated or nested parts to variables, as in u = 5 * x; u / (1 + abs(u))."


@lru_cache(maxsize=1024)
def parse_formula(text: str) -> CustomFunction:
    """Return the function that `text` defines, with the normalized text as its `formula`.

    Raises:
        InvalidError: `text` is outside the grammar or the limits. The code is `bad-formula`.
    """
    tree = _parse_syntax(text)
    builder = InstructionBuilder()
    result = _FormulaCompiler(builder, 0).compile_statements(tree.body)
    if builder.get_constant(result) is not None:  # Array backends take their shape from `x`.
        result = builder.apply_operation(
            "where", builder.apply_operation("<", 0, 0), result, result
        )
    instructions = builder.extract_instructions(result)
    _check_limit("operations", len(instructions), MAX_FORMULA_INSTRUCTIONS)
    formula = "; ".join(map(ast.unparse, tree.body))
    _check_limit("characters after formatting", len(formula), MAX_FORMULA_LENGTH)
    return CustomFunction(formula, instructions=instructions)


def normalize_formula(text: str) -> str:
    """Return `text` on one line, with standard spacing and no prefixes. See `parse_formula`."""
    return parse_formula(text).formula


def _make_error(message: str, hint: str = _SYNTAX_HINT) -> InvalidError:
    return InvalidError.from_problem("bad-formula", "$", message, hint)


def _make_syntax_error(node: ast.AST, hint: str = _SYNTAX_HINT) -> InvalidError:
    return _make_error(f"{reprlib.repr(ast.unparse(node))} is not allowed in a formula", hint)


def _check_limit(unit: str, actual: int, maximum: int) -> None:
    if actual > maximum:
        raise _make_error(f"a formula may have up to {maximum} {unit}, got {actual}", _SIZE_HINT)


def _parse_syntax(text: str) -> ast.Module:
    _check_limit("characters", len(text), MAX_FORMULA_LENGTH)
    if match := re.search(r"""[^ -~\t\r\n]|["'\\#]""", text):
        raise _make_error(f"the character {match[0]!a} is not allowed in a formula")
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # As for `1if`.
            tree = ast.parse("\n".join(line.strip() for line in text.splitlines()))
    except SyntaxError as error:
        raise _make_error(f"the formula {reprlib.repr(text)} is invalid: {error.msg}") from None
    except MemoryError, RecursionError:
        raise _make_error("the formula is nested too deeply to parse", _SIZE_HINT) from None
    depth = sum(1 for _ in _iterate_levels(tree))
    _check_limit("levels of nesting", depth, MAX_FORMULA_DEPTH)
    _PrefixRemover(tree).visit(tree)
    return tree


def _iterate_levels(tree: ast.Module) -> Iterator[list[ast.AST]]:
    """Yield the nodes of `tree` at each depth, without recursion. Statements have no depth."""
    level: list[ast.AST] = [*tree.body]
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        if any(isinstance(node, ast.expr | ast.stmt) for node in level):
            yield level


class _PrefixRemover(ast.NodeTransformer):
    """Rewrites `math.exp` and `np.exp` to `exp`."""

    def __init__(self, tree: ast.Module) -> None:
        names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
        self._assigned_names = {name.id for name in names if isinstance(name.ctx, ast.Store)}

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        match node:
            case ast.Attribute(ast.Name(id=module), name, ast.Load()) if module in _MODULE_NAMES:
                if name in CONSTANTS and name in self._assigned_names:
                    return ast.Constant(CONSTANTS[name])
                if name in CONSTANTS or name in FUNCTION_NAMES:
                    return ast.Name(name)
                hint = suggest_name(name, sorted({*FUNCTION_NAMES, *CONSTANTS}))
                raise _make_error(f"{module}.{name} is not available in a formula", hint)
        raise _make_syntax_error(node)


class _FormulaCompiler:
    """Reduces a syntax tree to the operations of `builder`, with the instruction `x` as `x`."""

    def __init__(self, builder: InstructionBuilder, x: int) -> None:
        self._builder = builder
        self._apply = builder.apply_operation
        self._zero, self._one = builder.make_constant(0.0), builder.make_constant(1.0)
        self._variables = {"x": x}

    def compile_statements(self, statements: Sequence[ast.stmt]) -> int:
        """Return the value of the last of `statements`. The others must be assignments."""
        if not statements or not isinstance(last := statements[-1], ast.Expr):
            raise _make_error("a formula must end with an expression")
        for statement in statements[:-1]:
            match statement:
                case ast.Assign([ast.Name(id=name)], value):
                    self._variables[name] = self._compile_value(value)
                case _:
                    raise _make_syntax_error(statement, "Only NAME = VALUE may precede the result.")
        return self._compile_value(last.value)

    def _compile_value(self, node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int() | float() as number):
                # By way of text, an integer beyond the range of doubles is inf, as 1e999 is.
                return self._builder.make_constant(float(str(number + 0)))
            case ast.Name(id=name):
                return self._read_variable(name)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._compile_value(operand)
            case ast.UnaryOp(ast.USub(), operand):
                return self._apply("neg", self._compile_value(operand))
            case ast.BoolOp(operator, values):
                operands = map(self._compile_value, values)
                if isinstance(operator, ast.And):
                    return reduce(lambda a, b: self._select_by_number(a, b, a), operands)
                return reduce(lambda a, b: self._select_by_number(a, a, b), operands)
            case _ if _is_condition(node):
                return self._compile_selection(node, self._one, self._zero)
            case ast.BinOp():
                return self._compile_arithmetic(node)
            case ast.IfExp(test, body, orelse):
                return self._compile_selection(test, *map(self._compile_value, (body, orelse)))
            case ast.Call(ast.Name(id=name), arguments, []):
                return self._compile_call(name, arguments)
        raise _make_syntax_error(node)

    def _read_variable(self, name: str) -> int:
        if name in self._variables:
            return self._variables[name]
        if name in CONSTANTS:
            return self._builder.make_constant(CONSTANTS[name])
        hint = f"Call it: {name}(x)." if name in FUNCTION_NAMES else "The argument is named x."
        raise _make_error(f"the formula has no variable {reprlib.repr(name)}", hint)

    def _compile_arithmetic(self, node: ast.BinOp) -> int:
        apply, a, b = self._apply, self._compile_value(node.left), self._compile_value(node.right)
        match node.op:
            case ast.Pow():
                return self._apply_power(a, b)
            case ast.FloorDiv():
                return apply("floor", apply("/", a, b))
            case ast.Mod():
                return apply("-", a, apply("*", b, apply("floor", apply("/", a, b))))
            case ast.BitXor():
                raise _make_syntax_error(node, "Write a power as x ** 2.")
            case operator if type(operator) in _ARITHMETIC_SYMBOLS:
                return apply(_ARITHMETIC_SYMBOLS[type(operator)], a, b)
        raise _make_syntax_error(node)

    def _compile_selection(self, test: ast.expr, then: int, otherwise: int) -> int:
        """Return `then if test else otherwise`. Logical operators become nested selections."""
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                return self._compile_selection(operand, otherwise, then)
            case ast.BinOp(left, operator, right) if _is_condition(test):
                junction = ast.And() if isinstance(operator, ast.BitAnd) else ast.Or()
                return self._compile_selection(ast.BoolOp(junction, [left, right]), then, otherwise)
            case ast.BoolOp(ast.And(), values):
                for value in reversed(values):
                    then = self._compile_selection(value, then, otherwise)
                return then
            case ast.BoolOp(ast.Or(), values):
                for value in reversed(values):
                    otherwise = self._compile_selection(value, then, otherwise)
                return otherwise
            case ast.Compare(left, operators, comparators):
                pairs = pairwise(map(self._compile_value, [left, *comparators]))
                for comparison, (a, b) in zip(operators, pairs, strict=True):
                    if isinstance(comparison, ast.NotEq):
                        then = self._select_by_comparison(("==",), a, b, otherwise, then)
                    elif symbols := _COMPARISON_SYMBOLS.get(type(comparison)):
                        then = self._select_by_comparison(symbols, a, b, then, otherwise)
                    else:
                        raise _make_syntax_error(test)
                return then
        return self._select_by_number(self._compile_value(test), then, otherwise)

    def _compile_call(self, spelling: str, arguments: Sequence[ast.expr]) -> int:
        name = FUNCTION_ALIASES.get(spelling, spelling)
        if name not in _ARGUMENT_COUNTS:
            message = f"there is no function {reprlib.repr(name)} in formulas"
            raise _make_error(message, suggest_name(name, sorted(_ARGUMENT_COUNTS)))
        count, is_variadic = _ARGUMENT_COUNTS[name], name in ("min", "max")
        if len(arguments) < count or (len(arguments) > count and not is_variadic):
            expected = f"{count}{' or more' * is_variadic} argument{'s' * (count > 1)}"
            raise _make_error(f"{spelling} takes {expected}, got {len(arguments)}")
        if name == "where":
            return self._compile_selection(arguments[0], *map(self._compile_value, arguments[1:]))
        x, *others = map(self._compile_value, arguments)
        if is_variadic:
            return reduce(lambda a, b: self._select_extreme(name, a, b), others, x)
        if name == "clip":
            return self._select_extreme("min", self._select_extreme("max", x, others[0]), others[1])
        if name == "pow":
            return self._apply_power(x, *others)
        if name in PRIMITIVES:
            return self._apply(name, x)
        definition = DERIVED_FUNCTIONS.get(name) or _SHAPES[name].formula
        return _FormulaCompiler(self._builder, x).compile_statements(ast.parse(definition).body)

    def _apply_power(self, base: int, exponent: int) -> int:
        count = self._builder.get_constant(exponent)
        if count is not None and count in (1, 2, 3, 4):  # Products are faster and more portable.
            return reduce(lambda a, b: self._apply("*", a, b), [base] * int(count))
        return self._apply("pow", base, exponent)

    def _select_extreme(self, name: str, a: int, b: int) -> int:
        """Return the `min` or `max` of `a` and `b`, which is NaN if either is."""
        if self._builder.get_constant(a) is not None:
            a, b = b, a  # The NaN test of a constant `b` folds away.
        extreme = self._select_by_comparison(("<" if name == "max" else ">",), a, b, b, a)
        return self._select_by_comparison(("==",), b, b, extreme, b)

    def _select_by_number(self, number: int, then: int, otherwise: int) -> int:
        return self._select_by_comparison(("==",), number, self._zero, otherwise, then)

    def _select_by_comparison(
        self, symbols: Sequence[str], a: int, b: int, then: int, otherwise: int
    ) -> int:
        for symbol in reversed(symbols):
            otherwise = self._apply("where", self._apply(symbol, a, b), then, otherwise)
        return otherwise


def _is_condition(node: ast.expr) -> bool:
    """Return whether `node` is a comparison, a negation, or NumPy's `&` or `|` of such."""
    match node:
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr(), right):
            return _is_condition(left) and _is_condition(right)
        case ast.Compare() | ast.UnaryOp(ast.Not()):
            return True
    return False
