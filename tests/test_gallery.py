import re
import shlex
from pathlib import Path

import pytest

import genomekit as gk

GALLERY = Path(__file__).parent.parent / "gallery"
README = (GALLERY / "README.md").read_text(encoding="utf-8")
SCORES = re.findall(r"Score \*\*(\S+)\*\*.*?^genomekit score (.*?)$", README, re.S | re.M)


@pytest.mark.parametrize(("expected", "arguments"), SCORES, ids=[line for _, line in SCORES])
def test_genome_reproduces_documented_score(cli, monkeypatch, expected, arguments):
    monkeypatch.chdir(GALLERY)
    file, *options = shlex.split(arguments)
    if "gym:" in arguments + Path(file).read_text():
        pytest.importorskip("gymnasium")
    assert gk.validate(file).ok
    assert float(cli("score", file, *options).stdout) == pytest.approx(float(expected), abs=0.0051)


def test_readme_links_every_file_and_scores_every_genome():
    link_targets = set(re.findall(r"]\((.*?)\)", README))
    generated_files = {
        path.name
        for path in GALLERY.iterdir()
        if path.suffix in (".gif", ".html", ".json", ".png", ".svg")
    }
    assert generated_files <= link_targets
    assert all((GALLERY / target).exists() for target in link_targets)
    assert {line.split()[0] for _, line in SCORES} == {
        name for name in generated_files if name.endswith(".json")
    }


def test_gallery_size_is_under_12_mb():
    assert sum(path.stat().st_size for path in GALLERY.iterdir() if path.is_file()) < 12_000_000


def test_training_with_pulses_improves_score_on_unseen_pulses():
    baseline_report, pulsed_report = (
        gk.robustness(gk.load(GALLERY / name), strengths=[4], seeds=10, first_seed=5000)
        for name in ("pendulum-centred.json", "pendulum-pushed.json")
    )
    assert (pulsed_report.scores > baseline_report.scores).all()
    assert pulsed_report.recovered[0] > baseline_report.recovered[0]
