"""The field validator and the genome builder that the readers share."""

import pytest

from genomekit.errors import InvalidError
from genomekit.formats.builder import GenomeBuilder
from genomekit.formats.fields import MAX_PROBLEMS, FieldValidator, parse_token


def make_builder(*edges):
    builder = GenomeBuilder("example")
    builder.inputs, builder.outputs = [0], [1]
    for node_id in range(4):
        builder.add_node(node_id, "$")
    for index, (source, target) in enumerate(edges):
        builder.add_connection(source, target, 1.0, f"$[{index}]")
    return builder


@pytest.mark.parametrize(
    ("method", "value", "arguments", "code"),
    [
        ("read_integer", 2**53, (), "wrong-type"),
        ("read_integer", 1.5, (), "wrong-type"),
        ("read_number", True, (), "not-a-number"),
        ("read_number", 10**400, (), "not-finite"),
        ("read_count", 0, (9,), "bad-value"),
        ("read_count", 10, (9,), "bad-value"),
        ("read_boolean", 2, (), "wrong-type"),
        ("read_ids", [], (), "bad-value"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_field_records_code_and_path(method, value, arguments, code):
    validator = FieldValidator()
    getattr(validator, method)({"field": value}, "field", "$", *arguments)
    assert [(problem.code, problem.path) for problem in validator.problems] == [(code, "$.field")]


def test_parse_token_rejects_python_only_numerals():
    tokens = ["-3", "1e3", "TRUE", "1_0", "٣"]
    assert list(map(parse_token, tokens)) == [-3, 1000.0, True, "1_0", "٣"]


def test_error_count_is_limited():
    with pytest.raises(InvalidError) as raised:
        FieldValidator().read_ids({"ids": [None] * 2 * MAX_PROBLEMS}, "ids", "$")
    assert len(raised.value.problems) == MAX_PROBLEMS


def test_errors_are_raised_with_unsupported_features():
    builder = make_builder((0, 1), (0, 1))
    builder.resolve_activation("custom", {}, "$.activation")
    builder.check_connections()
    with pytest.raises(InvalidError) as raised:
        builder.raise_problems()
    assert [(problem.code, problem.path) for problem in raised.value.problems] == [
        ("duplicate-id", "$[1]"),
        ("unknown-function", "$.activation"),
    ]


def test_nodes_are_listed_in_topological_order():
    genome = make_builder((2, 1), (3, 2), (0, 3)).build_genome()
    assert [node.id for node in genome.nodes] == [0, 3, 2, 1]
