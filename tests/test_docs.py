"""Every example in the manual runs: Python blocks, and `genomekit` lines of shell blocks."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import genomekit as gk
from genomekit.cli.app import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """A directory with the gallery, and a CartPole winner as neat-python saves it."""
    shutil.copytree(ROOT / "gallery", tmp_path / "gallery")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    sigmoid = gk.Activation("sigmoid", in_scale=5.0)
    winner = gk.Genome(
        inputs=range(4),
        outputs=[4, 5],
        nodes=[*map(gk.Node, range(4)), *(gk.Node(node, None, sigmoid) for node in (6, 4, 5))],
        connections=[
            gk.Connection(*values)
            for values in [(2, 6, 1.0), (3, 6, 0.5), (6, 5, 1.0), (6, 4, 0.2)]
        ],
        fitness=500.0,
    )
    gk.save(winner, "winner.pkl", format="neat-python")
    Path("winner.cfg").rename("config.txt")


@pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")
@pytest.mark.usefixtures("workspace")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, cli):
    namespace = {"__name__": "__main__"}
    text = page.read_text(encoding="utf-8")
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("genomekit "):
                result = cli(*shlex.split(line, comments=True)[1:])
                assert result.exit_code == 0, f"{line}\n{result.stderr}"


@pytest.mark.parametrize(
    "page", [*PAGES, *ROOT.glob("[gs]*/README.md")], ids=lambda page: str(page.relative_to(ROOT))
)
def test_link_targets_exist(page):
    targets = re.findall(
        r'(?:\]\(|src=")(?!https?:|#)([^)"#\s]+)', page.read_text(encoding="utf-8")
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_reference_lists_every_command_and_function():
    commands = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
    functions = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"`{name}" not in commands] == []
    assert [name for name in gk.__all__ if f"`{name}" not in functions] == []
