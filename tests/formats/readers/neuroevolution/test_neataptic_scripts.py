"""Neataptic networks inside JavaScript."""

import json
import re

import pytest

import genomekit as gk
from tests.formats.readers.samples import make_neataptic_network

NETWORK = make_neataptic_network(1)
COMPACT, INDENTED = json.dumps(NETWORK), json.dumps(NETWORK, indent=1)
PRETTIFIED = re.sub(r"([^,{\[])\n", "\\1, // it's data\n", re.sub(r'"(\w+)":', r"\1:", INDENTED))


@pytest.mark.parametrize(
    "script",
    [
        f"/* {COMPACT} */ let brain={COMPACT}",
        f"const url = 'http://a/{{'; export default {PRETTIFIED.replace('"', "'")};",
        f"const size = {{ width: innerWidth }};\nnet = Network.fromJSON({COMPACT});\nrun(net);",
        f"module.exports = {{ name, score: best(), brain: {COMPACT.replace(' 0.', ' .')} }}",
        f"var brain = JSON.parse({json.dumps(INDENTED)});",
        f"var brain = `{INDENTED}`;",
        f"```js\n{INDENTED}\n```",
        json.dumps({"generation": 3, "best": NETWORK}),
    ],
    ids=["comment", "literal", "call", "nested", "string", "template", "fence", "json"],
)
def test_script_gives_the_network_of_the_json(script, write_file):
    assert gk.load(write_file(script)) == gk.load(write_file(COMPACT))


def test_every_network_of_a_script_is_listed(write_file):
    other = json.dumps(make_neataptic_network(2))
    script = f"var population = [{COMPACT}, {COMPACT}];\nconst champion = {other};"
    assert len(gk.load_population(write_file(script)).members) == 3
    assert gk.load(write_file(script), select=2) == gk.load(write_file(other))


@pytest.mark.parametrize("field", ["bias", "weight"])
def test_expression_in_a_network_is_an_error_at_its_line(field, write_file):
    invalid = COMPACT.replace(f'"{field}": ', f'"{field}": 2 * ', 1)
    (problem,) = gk.validate(write_file(f"a = {COMPACT}\nb = {invalid}")).errors
    assert (problem.code, problem.path) == ("bad-json", "line 2")


def test_script_truncated_between_networks_is_an_error(write_file):
    assert "truncated" in str(gk.validate(write_file(f"var population = [{COMPACT},")))


def test_objects_that_are_not_data_are_limited(write_file):
    report = gk.validate(write_file("f({a: b});" * 300 + COMPACT))
    assert report.errors[0].code == "too-large"
