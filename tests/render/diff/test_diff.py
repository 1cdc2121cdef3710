import json
from dataclasses import replace

import pytest

import genomekit as gk
from genomekit import Connection, Node
from genomekit.graph.conversion import to_genome
from genomekit.model.labels import apply_labels
from genomekit.render.theme import LIGHT
from tests.corpus import list_cases
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome
from tests.render.diagram.helpers import ParsedSvg


def make_mutated_xor_genome():
    model = make_xor_genome()
    first, second, third, _, last = model.connections
    return model.replace(
        nodes=[*model.nodes[:2], replace(model.nodes[2], bias=-0.5), model.nodes[3], Node(9)],
        connections=[
            *(first, replace(second, enabled=False), replace(third, weight=1.5), last),
            *(Connection(1, 9, 1.0), Connection(9, 3, 1.0)),
        ],
    )


def test_text_report_lists_changes():
    result = gk.diff(make_xor_genome(), make_mutated_xor_genome(), inputs=[[0, 0], [1, 0]])
    assert str(result).splitlines() == [
        "Nodes: 1 added, 1 changed. Connections: 2 added, 1 removed, 1 reweighted, 1 disabled.",
        "  + node #9: identity, bias 0",
        "  ~ node #2: bias -1 → -0.5",
        "  + b → #9: weight 1",
        "  + #9 → a xor b: weight 1",
        "  - b → a xor b: weight 1",
        "  - b → #2: disabled",
        "  ~ a → a xor b: 1 → 1.5",
        "Outputs differ by up to 0.5 (a xor b), 0.25 on average, on 2 rows of inputs.",
    ]


def test_text_report_truncates_each_kind_to_max_lines():
    result = gk.diff(make_xor_genome(), make_mutated_xor_genome())
    assert "  + b → #9: weight 1\n  + ... and 1 more\n" in result.to_text(max_lines=1)


def test_diagram_colours_edges_by_change():
    svg = ParsedSvg(gk.diff(make_xor_genome(), make_mutated_xor_genome()).draw())
    colours = [
        svg.get_line_attributes(*endpoints)["stroke"]
        for endpoints in ((1, 9), (1, 3), (1, 2), (0, 3), (0, 2))
    ]
    assert colours == [LIGHT.accent, LIGHT.negative, LIGHT.negative, LIGHT.positive, LIGHT.faint]
    assert {"+1 → +1.5", "bias −1 → −0.5", "added", "removed"} <= set(svg.texts)


@pytest.mark.parametrize("seed", range(10))
def test_diff_ignores_listing_order(seed):
    model = make_random_genome(seed, recurrent=True)
    result = gk.diff(
        model, model.replace(nodes=model.nodes[::-1], connections=model.connections[::-1])
    )
    assert not result
    assert result.summary == "No differences."


@pytest.mark.parametrize("seed", range(10))
def test_change_counts_match_size_difference(seed):
    a, b = make_random_genome(seed, recurrent=True), make_random_genome(seed + 50, 3 + seed % 2)
    result = gk.diff(a, b)
    changes = result.changes
    assert len(a.nodes) + len(changes.added_nodes) - len(changes.removed_nodes) == len(b.nodes)
    growth = len(changes.added_connections) - len(changes.removed_connections)
    assert len(a.connections) + growth == len(b.connections)
    assert (result.outputs is None) == (seed % 2 == 1)
    json.dumps(result.to_dict(), allow_nan=False)
    ParsedSvg(result.draw()).assert_fits_page()


def test_inputs_and_outputs_match_by_index():
    new_ids = {0: -1, 1: -2, 2: 2, 3: 0}
    model = make_xor_genome()
    renumbered = model.replace(
        inputs=[-1, -2],
        outputs=[0],
        nodes=[replace(node, id=new_ids[node.id]) for node in model.nodes],
        connections=[
            Connection(new_ids[c.source], new_ids[c.target], c.weight) for c in model.connections
        ],
    )
    assert not gk.diff(model, renumbered)
    assert gk.diff(model, renumbered).outputs.largest == 0


def test_text_report_shows_one_ulp_change():
    model = make_xor_genome()
    connections = [replace(model.connections[0], weight=1 + 2**-52), *model.connections[1:]]
    assert "1.0 → 1.0000000000000002" in str(gk.diff(model, model.replace(connections=connections)))


def test_diff_compares_layered_models():
    small = make_random_layered_model(0, softmax=True)
    assert not gk.diff(small, to_genome(small))
    wider = gk.diff(
        make_random_layered_model(0, (3, 4, 4, 2)), make_random_layered_model(0, (3, 5, 4, 2))
    ).changes
    assert (len(wider.added_nodes), len(wider.added_connections), wider.removed_nodes) == (1, 7, [])

    wide = make_random_layered_model(0, (200, 50, 3))
    weights = wide.layers[1].weights.copy()
    weights[:2] += 0.25
    result = gk.diff(
        wide, wide.replace(layers=[wide.layers[0], wide.layers[1].replace(weights=weights)])
    )
    assert "~ layer 1: 6 weights and 0 biases differ, by up to 0.25" in str(result)
    assert "50 × 3" in ParsedSvg(result.draw()).texts


def test_command_writes_json_and_diagram(cli, tmp_path):
    a, b = tmp_path / "a.json", tmp_path / "b.json"
    gk.save(make_xor_genome(), a)
    gk.save(make_mutated_xor_genome(), b)
    (tmp_path / "rows.csv").write_text("b,a\n0,1\n")
    result = cli(
        "diff", a, b, "--json", "--inputs", tmp_path / "rows.csv", "-o", tmp_path / "d.svg"
    )
    data = json.loads(result.stdout)
    assert (result.exit_code, data["same"]) == (0, False)
    assert data["outputs"]["largest_difference"] == 0.5
    assert [(c["was"], c["weight"]) for c in data["connections"]["reweighted"]] == [(1, 1.5)]
    assert "a.json → b.json" in (tmp_path / "d.svg").read_text("utf-8")
    assert cli("diff", a, a).stdout.startswith("No differences.\nOutputs are equal")
    assert cli("diff", a, b, "-o", b).exit_code == 2


def test_command_selects_population_members(cli, tmp_path):
    population, genome = tmp_path / "population.json", tmp_path / "genome.json"
    gk.save(gk.Population(members=[make_xor_genome(), make_mutated_xor_genome()]), population)
    gk.save(make_mutated_xor_genome(), genome)
    result = cli("diff", population, population, "--select", 0, "--select", 1)
    assert result.stdout.startswith("Nodes: 1 added")
    assert cli("diff", population, genome, "--select", 1).stdout.startswith("No differences.")


@pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")
@pytest.mark.parametrize("case", list_cases("wann/swing"))
def test_command_passes_option_to_matching_reader(case, cli, tmp_path):
    gk.save(case.load(), tmp_path / "a.json")
    options = [f"--option={name}={value}" for name, value in case.options.items()]
    result = cli("diff", case.file, tmp_path / "a.json", *options)
    assert result.stdout.startswith("No differences.")


def test_diff_warns_about_reordered_names():
    with pytest.warns(gk.GenomekitWarning, match="inputs have the same names in another order"):
        gk.diff(make_xor_genome(), apply_labels(make_xor_genome(), ["b", "a"]))
