import copy
import json
import random

import pytest

import genomekit as gk
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome


@pytest.fixture
def validate_edited(tmp_path):
    """A function that saves a network, applies `edit` to its JSON and validates the file."""

    def validate_network(edit, network=None):
        path = tmp_path / "network.json"
        gk.save(network or make_xor_genome(), path)
        data = json.loads(path.read_text())
        edit(data)
        path.write_text(json.dumps(data))
        return gk.validate(path)

    return validate_network


def add_connection(source, target, **fields):
    return lambda data: data["connections"].append(
        {"source": source, "target": target, "weight": 1, **fields}
    )


def update_node(**fields):
    return lambda data: data["nodes"][2].update(fields)


def update_document(**fields):
    return lambda data: data.update(fields)


DEFECTS = [
    (add_connection(3, 2), "cycle", "$.connections[5]", "2 -> 3 -> 2"),
    (add_connection(0, 2, gate=3), "cycle", "$.connections[5]", "2 -> 3 -> 2"),
    (add_connection(2, 2), "cycle", "$.connections[5]", "2 -> 2"),
    (add_connection(9, 3), "unknown-node", "$.connections[5].source", "no node 9"),
    (
        add_connection(0, 3, gate=9, enabled=False),
        "unknown-node",
        "$.connections[5].gate",
        "no node 9",
    ),
    (add_connection(0, 1), "connection-into-input", "$.connections[5].target", "is an input"),
    (lambda data: data["nodes"].append({"id": 2}), "duplicate-id", "$.nodes[4].id", "nodes[2]"),
    (update_document(outputs=[3, 0]), "duplicate-id", "$.outputs[1]", "inputs[0]"),
    (update_node(bias=float("inf")), "not-finite", "$.nodes[2].bias", "inf"),
    (update_node(bias="1,5"), "not-a-number", "$.nodes[2].bias", "1,5"),
    (update_node(bias=True), "not-a-number", "$.nodes[2].bias", "True"),
    (update_node(bais=1), "unknown-field", "$.nodes[2].bais", "mean 'bias'"),
    (update_node(activation="ReLU"), "unknown-function", "$.nodes[2].activation", "mean 'relu'"),
    (
        update_node(activation="logistic"),
        "unknown-function",
        "$.nodes[2].activation",
        "mean 'sigmoid'",
    ),
    (
        update_node(activation={"shape": "tahn"}),
        "unknown-function",
        "$.nodes[2].activation.shape",
        "tanh",
    ),
    (
        update_node(aggregation="prod"),
        "unknown-function",
        "$.nodes[2].aggregation",
        "mean 'product'",
    ),
    (update_document(steps=0), "bad-value", "$.steps", "1"),
    (update_document(inputs="0,1"), "wrong-type", "$.inputs", "a list"),
    (update_document(version=3, future=1), "version-too-new", "$.version", "Upgrade"),
    (update_document(kind="genom"), "bad-value", "$.kind", "mean 'genome'"),
    (lambda data: data.pop("version"), "missing-field", "$.version", '"version": 2'),
    (
        update_document(examples={"inputs": [[1]], "outputs": [[1]]}),
        "count-mismatch",
        "$.examples.inputs[0]",
        "2 inputs",
    ),
    (
        update_document(examples={"inputs": [[1, 1]], "outputs": [[1]]}),
        "example-mismatch",
        "$.examples.outputs[0][0]",
        "expected the output 1.0, got 0.0",
    ),
]


@pytest.mark.parametrize(("edit", "code", "path", "expected_text"), DEFECTS)
def test_defect_has_code_path_and_hint(validate_edited, edit, code, path, expected_text):
    (problem,) = validate_edited(edit).problems
    assert (problem.code, problem.path, problem.severity) == (code, path, "error")
    assert expected_text in f"{problem.message} {problem.hint}"


def test_invalid_fields_do_not_hide_other_problems(validate_edited):
    def corrupt_document(data):
        for edit in (
            add_connection(3, 2),
            add_connection(9, 0),
            update_node(bias="x", activation="tahn", lable="h"),
        ):
            edit(data)
        data["examples"] = {"inputs": [[1]], "outputs": [[1]]}

    assert sorted(problem.code for problem in validate_edited(corrupt_document).errors) == [
        "connection-into-input",
        "count-mismatch",
        "cycle",
        "not-a-number",
        "unknown-field",
        "unknown-function",
        "unknown-node",
    ]


def test_delayed_and_disabled_connections_form_no_cycle(validate_edited):
    assert validate_edited(add_connection(3, 2, delayed=True)).problems == ()
    assert validate_edited(add_connection(3, 2, enabled=False)).problems == ()


def test_all_shape_mismatches_are_reported(validate_edited):
    def corrupt_document(data):
        data["layers"][0]["weights"][1].pop()
        data["layers"][1]["biases"].pop()
        data["layers"][2]["weights"].pop()
        data["input_labels"] = ["only one"]

    report = validate_edited(corrupt_document, make_random_layered_model(0, (3, 4, 5, 2)))
    assert {(problem.code, problem.path) for problem in report.problems} == {
        ("shape-mismatch", "$.layers[0].weights[1]"),
        ("shape-mismatch", "$.layers[1].biases"),
        ("shape-mismatch", "$.layers[2].weights"),
        ("count-mismatch", "$.input_labels"),
    }


def test_population_problem_path_includes_member_index(validate_edited):
    report = validate_edited(
        lambda data: add_connection(3, 2)(data["members"][1]),
        gk.Population(members=[make_xor_genome()] * 2),
    )
    assert [problem.path for problem in report.problems] == ["$.members[1].connections[5]"]


def test_activation_name_of_another_function_is_a_warning(validate_edited):
    (warning,) = validate_edited(update_node(activation={"shape": "tanh", "name": "relu"})).problems
    assert (warning.code, warning.path) == ("misleading-name", "$.nodes[2].activation.name")
    assert not validate_edited(update_node(activation={"shape": "tanh", "name": "TANH"})).problems


def test_unconnected_nodes_are_warnings(validate_edited):
    def add_unconnected_nodes(data):
        data["nodes"] += [{"id": 8}, {"id": 9}]
        data["outputs"].append(9)

    report = validate_edited(add_unconnected_nodes)
    assert report.ok
    assert [(problem.code, problem.path) for problem in report.warnings] == [
        ("unreachable-output", "$.outputs[1]"),
        ("dead-node", "$.nodes[4]"),
    ]


@pytest.mark.parametrize(
    ("content", "code", "expected_text"),
    [
        (b"", "unknown-format", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0", "unknown-format", "Git LFS"),
        (b"\n<!DOCTYPE html><html><body>404", "unknown-format", "web page"),
        (b"[NEAT]\n[DefaultGenome]\nnum_inputs = 2", "unknown-format", "neat-python config"),
        (b'{"format": "genomekit",\n "nodes": [1,]}', "bad-json", "line 2"),
        (b"[" * 200_000, "bad-json", "nested"),
        (b'{"format": "genomekit", "kind": "genome", "kind": "genome"}', "duplicate-key", "$.kind"),
        (b"\x1f\x8b\x08 not really gzip", "damaged", "compressed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_non_network_content_is_diagnosed(content, code, expected_text, tmp_path):
    (tmp_path / "winner.pkl").write_bytes(content)
    problem = gk.validate(tmp_path / "winner.pkl").problems[0]
    assert problem.code == code
    assert expected_text in str(problem)


def test_fuzzed_values_produce_a_report(validate_edited):
    rng = random.Random(0)
    invalid_values = [
        None,
        True,
        -1,
        2**80,
        1e308,
        "",
        "\ud800",
        [],
        [[]],
        [None],
        {},
        {"a": {}},
        10**400,
    ]
    population = gk.Population(
        members=[make_random_genome(1, recurrent=True), make_random_layered_model(1)]
    )

    def corrupt_document(data):
        for _ in range(rng.randint(1, 3)):
            parent, key = data, rng.choice([*data, *["members"] * 20])
            while isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.85:
                parent = parent[key]
                key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            parent[key] = copy.deepcopy(rng.choice(invalid_values))

    reports = [validate_edited(corrupt_document, population) for _ in range(400)]
    assert sum(not report.ok for report in reports) > 300
    assert all(problem.hint for report in reports for problem in report.problems)


def test_validate_command_continues_after_invalid_files(cli, tmp_path):
    gk.save(make_xor_genome(), tmp_path / "good.json")
    (tmp_path / "bad.json").write_text('{"kind": "genome", "\\u001b[2J": 1}')
    (tmp_path / "notes.txt").write_text("not a network")
    result = cli("validate", tmp_path, tmp_path / "missing.json")
    assert result.exit_code == 1
    assert "good.json: valid" in result.stdout
    assert "[unreadable]" in result.stdout
    assert "\x1b" not in result.stdout
    assert "1 valid, 2 failed, 1 skipped" in result.stderr
    single_result = cli("validate", tmp_path / "good.json", "--json")
    assert (single_result.exit_code, json.loads(single_result.stdout)["ok"]) == (0, True)
    assert cli("validate", tmp_path / "good.json", "--from", "nonsense").exit_code == 2


def test_duplicate_key_in_otherwise_valid_file_is_an_error(tmp_path):
    path = tmp_path / "network.json"
    gk.save(make_xor_genome(), path)
    path.write_text(path.read_text().replace('"version": 1,', '"version": 1, "version": 1,'))
    assert [(p.code, p.path) for p in gk.validate(path).problems] == [
        ("duplicate-key", "$.version")
    ]


def test_examples_use_their_stored_tolerance(validate_edited):
    examples = {"inputs": [[1, 1]], "outputs": [[0.05]]}
    assert validate_edited(update_document(examples=examples | {"tolerance": 0.1})).ok
    assert not validate_edited(update_document(examples=examples | {"tolerance": 0.01})).ok


def test_warmup_counts_towards_replay_limit(validate_edited, monkeypatch):
    monkeypatch.setattr("genomekit.formats.validate.MAX_REPLAY_OPERATIONS", 100)

    def add_warmup(data):
        add_connection(3, 2, delayed=True)(data)
        data.update(warmup=10, examples={"inputs": [[0, 0]], "outputs": [[0]]})

    assert [problem.code for problem in validate_edited(add_warmup).problems] == ["not-replayed"]


def test_stored_guess_is_reported_and_examples_are_not_replayed(validate_edited):
    provenance = {"tool": "example", "unresolved": ["no input count"]}
    examples = {"inputs": [[1, 1]], "outputs": [[1]]}
    (problem,) = validate_edited(update_document(provenance=provenance, examples=examples)).problems
    assert (problem.code, problem.path) == ("unsettled", "$.provenance.unresolved")


def test_dead_member_node_is_located_but_helper_is_not_reported(validate_edited):
    def add_nodes(data):
        data["members"][0]["nodes"] += [{"id": 8}, {"id": 9, "part_of": 3}]

    report = validate_edited(add_nodes, gk.Population(members=[make_xor_genome()]))
    assert [problem.path for problem in report.problems] == ["$.members[0].nodes[4]"]


def test_html_report_escapes_file_content(validate_edited):
    html = validate_edited(update_document(**{"<script>": 1}))._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
