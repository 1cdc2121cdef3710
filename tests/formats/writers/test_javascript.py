import json
import shutil
import subprocess

import numpy as np
import pytest

import genomekit as gk
from genomekit.codegen.javascript import generate_class_expression, generate_javascript_file
from genomekit.graph.conversion import to_genome
from tests.formats.writers.export_cases import LABELS, get_cases

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")


def run_script(script, directory):
    """Return the JSON that the ES module `script` passes to `print`."""
    prelude = "const print = (value) => console.log(JSON.stringify(value));\n"
    (directory / "main.mjs").write_text(prelude + script)
    return json.loads(subprocess.check_output(["node", "main.mjs"], cwd=directory))


def test_modules_match_their_sources_after_a_reset(tmp_path):
    for name, case in get_cases().items():
        (tmp_path / f"{name}.js").write_text(generate_javascript_file(case.model))
    rows = {name: case.rows.tolist() for name, case in get_cases().items()}
    script = f"""
        const results = {{}};
        for (const [name, rows] of Object.entries({json.dumps(rows)})) {{
            const {{ Network }} = await import(`./${{name}}.js`);
            const net = new Network(), other = new Network();
            net.call(rows[1]);
            net.reset();
            const outputs = rows.map((row) => (other.call(rows[0]), net.call(row)));
            results[name] = outputs.flat().map(String);
        }}
        print(results);"""
    results = run_script(script, tmp_path)
    for name, case in get_cases().items():
        case.assert_matches(list(map(float, results[name])), name)


def test_command_verifies_module_that_keeps_labels_and_checks_inputs(cli, tmp_path):
    gk.save(get_cases()["labels"].model, tmp_path / "net.json")
    result = cli("convert", tmp_path / "net.json", "-o", tmp_path / "net.js")
    assert "largest difference 0 on 100 probe rows" in result.stdout
    assert "</script" not in (tmp_path / "net.js").read_text()
    script = """
        import Network, { INPUT_NAMES } from "./net.js";
        const tryCall = (row) => {
            try { return new Network().call(row); } catch (error) { return error.message; }
        };
        const rows = [Float32Array.of(0, 1), [true, true], [1], undefined, [1, "0"], [null, 1]];
        print([INPUT_NAMES, ...rows.map(tryCall)]);"""
    assert run_script(script, tmp_path) == [
        LABELS,
        [1],
        [0],
        "expected 2 inputs, got 1",
        "expected 2 inputs, got no array",
        "input 1 must be a number, got the type string",
        "input 0 must be a number, got the type object",
    ]


@pytest.mark.parametrize("name", ["recurrent", "softmax", "dense_genome", "dense_recurrent"])
def test_class_expression_returns_the_requested_nodes(name, tmp_path):
    model, rows = get_cases()[name]
    network = gk.Network(model)
    expected = [network.trace(row) for row in rows]
    is_genome = isinstance(model, gk.Genome)
    node_ids = list(to_genome(model).node_by_id if is_genome else reversed(expected[0]))
    script = f"""
        const net = new ({generate_class_expression(model, node_ids)})();
        print({rows.tolist()}.map((row) => net.call(row)));"""
    for values, trace in zip(run_script(script, tmp_path), expected, strict=True):
        actual = dict(zip(node_ids, values, strict=True))
        assert np.isfinite(values).all()  # Dead nodes too.
        assert {node_id: actual[node_id] for node_id in trace} == pytest.approx(trace, abs=1e-9)
