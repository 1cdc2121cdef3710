import pytest
from hypothesis import given
from hypothesis import strategies as st

import genomekit as gk
from genomekit.errors import InvalidError
from genomekit.model.activation import make_formula_activation
from genomekit.model.formula_parser import normalize_formula
from genomekit.model.numpy_backend import apply_activation
from tests.formulas import REFERENCES, RIPPLE, SWISH, make_formula_genome


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("", "must end with an expression"),
        ("y = x", "must end with an expression"),
        ("x; x", "Only NAME = VALUE"),
        ("x +", "invalid syntax"),
        ("z * 2", "The argument is named x"),
        ("tanh", "Call it: tanh(x)"),
        ("x ^ 2", "x ** 2"),
        ("x − 1", r"'\u2212'"),
        ("sqr(x)", "Did you mean 'sqrt'"),
        ("math.gamma(x)", "math.gamma is not available"),
        ("exp(x, 2)", "exp takes 1 argument, got 2"),
        ("max(x)", "max takes 2 or more arguments, got 1"),
        ("exp(x=1)", "not allowed"),
        ("exp(*x)", "not allowed"),
        ("x is x", "not allowed"),
        ("x & 1", "not allowed"),
        ("1j * x", "not allowed"),
        ("x if 1 else None", "not allowed"),
        ("lambda x: x", "not allowed"),
        ("import math; x", "not allowed"),
        ("x.real", "not allowed"),
        ("np.pi = 3; x", "not allowed"),
        ("print(x)", "no function 'print'"),
        ("x # comment", "'#'"),
        ("'text'", "not allowed"),
        ("x" + " " * 1000, "up to 1000 characters, got 1001"),
        ("u=x;" * 240 + "u", "characters after formatting"),
        ("-" * 999 + "x", "nest"),
        ("(" * 400 + "x" + ")" * 400, "nested"),
        ("abs(" * 64 + "x" + ")" * 64, "64 levels of nesting, got 65"),
        (("x = " + "log1p(" * 50 + "x" + ")" * 50 + "; ") * 2 + "x", "up to 1000 operations"),
    ],
    ids=lambda text: text[:20],
)
def test_invalid_formula_error_names_the_cause(formula, expected):
    with pytest.raises(InvalidError) as error:
        make_formula_activation(formula)
    [problem] = error.value.problems
    assert (problem.code, problem.path) == ("bad-formula", "$.formula")
    assert expected in str(problem)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"shape": "formula"}, "missing-field"),
        ({"shape": "tanh", "formula": "x"}, "bad-value"),
        ({"shape": "formula", "formula": "x", "parameter": 1.0}, "bad-value"),
        ({"shape": "formula", "formula": 1}, "wrong-type"),
    ],
)
def test_formula_and_shape_must_agree(fields, code):
    with pytest.raises(InvalidError) as error:
        gk.Activation(**fields)
    assert [problem.code for problem in error.value.problems] == [code]


def test_normalization_removes_prefixes_and_is_idempotent():
    assert normalize_formula("  u=np.exp(-x)\n  (x/(1+u))*math.pi") == (
        "u = exp(-x); x / (1 + u) * pi"
    )
    for formula in map(normalize_formula, [*REFERENCES, "1e999 * x"]):
        assert normalize_formula(formula) == formula


def test_string_form_shows_the_formula_with_its_scales_and_clamp():
    assert str(SWISH) == "x / (1 + exp(-x))"
    assert str(RIPPLE) == "1.5·f(clamp(0.5x+0.1, -2, ∞)) with f(x) = cos(x) if x >= 0 else 1 + x"


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x = x * x; " * 90 + "x", 1.0),
        ("x = -abs(x); " * 75 + "x", -1.0),
        ("9" * 400, float("inf")),
    ],
    ids=["repeated operands", "long chain", "huge integer"],
)
def test_largest_formulas_evaluate(formula, expected):
    assert gk.Network(make_formula_genome([formula]))([1.0]) == [expected]


TOKENS = [*"x1e(),;=+-*/<>&|%.[]:\n", "**", " if ", " else ", " and ", "not ", "max", "exp", "np."]


@given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join))
def test_any_text_is_rejected_or_evaluates(text):
    try:
        genome = make_formula_genome([text])
    except InvalidError:
        return
    expected = apply_activation(genome.nodes[1].activation, -1.0)
    assert gk.Network(genome)([-1.0]) == [pytest.approx(float(expected), nan_ok=True)]
