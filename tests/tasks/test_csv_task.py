"""A CSV file gives the expected columns and classes, and a score on held-out rows."""

import json

import numpy as np
import pytest
from sklearn import datasets
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import genomekit as gk
from genomekit.errors import InputError, UsageError
from genomekit.tasks.data.dataset import Dataset
from genomekit.tasks.data.splits import hash_rows
from genomekit.tasks.registry import get_task, resolve_task
from tests.networks import make_random_layered_model

RNG = np.random.default_rng(0)
A, B, C = RNG.uniform(size=(3, 120)).round(3)
LABELS = RNG.choice(["oak", "ash", "elm"], 120)


@pytest.fixture
def write_csv(tmp_path):
    def write_file(header, *columns, name="rows.csv", encoding="utf-8"):
        lines = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
        (tmp_path / name).write_text("\n".join([header, *lines]), encoding=encoding)
        return str(tmp_path / name)

    return write_file


@pytest.mark.parametrize(
    "header", ["400,500,species", "2021,2020,species", "Scan 3\n400,500,species"]
)
def test_numeric_header_with_unique_label_is_detected(header, write_csv):
    task = get_task(write_csv(header, A, B, LABELS))
    assert (len(task.rows), task.class_names) == (120, ("ash", "elm", "oak"))
    assert task.input_names == header.split("\n")[-1].split(",")[:2]


@pytest.mark.parametrize(("header", "last"), [("400,500,600", C), ("0.5,0.25,yew", LABELS)])
def test_ambiguous_numeric_header_requires_has_header(header, last, write_csv):
    path = write_csv(header, A, B, last)
    with pytest.raises(InputError, match="--has-header or --no-has-header"):
        get_task(path)
    assert [len(get_task(path, has_header=flag).rows) for flag in (True, False)] == [120, 121]


@pytest.mark.parametrize("names", [["A", "a", "B", "b"], ["Polish", "polish", "wax", "wax"]])
def test_classes_differing_only_in_case_require_classes_option(names, write_csv):
    path = write_csv("a,b,letter", A, B, names * 30)
    classes = ",".join(dict.fromkeys(names))
    with pytest.raises(InputError, match=f"classes={classes} to keep them separate"):
        get_task(path)
    assert get_task(path, classes=classes).labels[:3].tolist() == [0, 1, 2]
    assert get_task(path, classes=names[::2]).labels[:3].tolist() == [0, 0, 1]


def test_duplicate_rows_are_never_split_across_sets(write_csv):
    task = get_task(write_csv("a,b,y", *(np.tile(column, 4) for column in (A, B, LABELS))))
    run = gk.train(task)
    training, held_out = (
        set(task.rows[x, 0] + 1j * task.rows[x, 1])
        for x in (task.training_indices, task.scored_indices)
    )
    assert (len(held_out), training & held_out) == (pytest.approx(24, abs=1), set())
    assert run.score < 0.6


def test_repeated_truth_table_has_no_holdout(write_csv, cli, tmp_path):
    path = write_csv("a,b,y", [0, 0, 1, 1] * 20, [0, 1, 0, 1] * 20, [0, 1, 1, 0] * 20)
    assert (
        "score 1 (accuracy on 80 training rows)"
        in cli("train", path, "-o", tmp_path / "o.json").stdout
    )


@pytest.mark.parametrize("options", [{}, {"holdout": 0.5}])
def test_start_network_is_never_scored_on_its_training_rows(options, write_csv, tmp_path):
    first = write_csv("a,b,y", A[:100], B[:100], LABELS[:100])
    start = gk.train(first, generations=1, l2_penalty=0).best
    trained = get_task(first).rows[get_task(first).training_indices]
    longer = write_csv("a,b,y", A[::-1], B[::-1], LABELS[::-1], name="longer.csv")
    run = gk.train(longer, start=start, generations=2, checkpoint=tmp_path / "run.json", **options)
    task = resolve_task(run.best, longer)
    assert 10 < len(task.scored_indices) < 40
    assert not np.isin(hash_rows(task.rows[task.scored_indices], 0), hash_rows(trained, 0)).any()
    assert gk.score(run.best, longer) == run.score
    assert gk.train(longer, resume=tmp_path / "run.json").best == run.best
    with pytest.warns(gk.GenomekitWarning, match="none is held out"):
        gk.train(longer, start=start, generations=1, split_seed=1)


def test_row_hash_is_stable():
    assert hash_rows(np.array([[0.0, 1.5], [-0.0, 1.5]]), 7).tolist() == [0.7104227237010761] * 2


@pytest.mark.parametrize("heading", ["Id", "PassengerId", "sample_id", "Unnamed: 0"])
def test_id_column_is_excluded_and_columns_are_reported(heading, write_csv, cli, tmp_path):
    path = write_csv(f"{heading},a,b,tree", range(1, 121), A, B, LABELS)
    result = cli("train", path, "-o", tmp_path / "out.json", "--set", "l2_penalty=1")
    assert "predicting tree (3 classes) from a, b\n" in result.stderr
    assert f"({heading}) of {path} is an id" in result.stderr
    best = gk.load(tmp_path / "out.json")
    assert gk.score(best, path) == best.fitness
    assert get_task(path, inputs=f"{heading},a").input_names == [heading, "a"]


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        ("a,target,b", (A, B, C), "outputs=target or outputs=b"),
        ("a,b,id", (A, B, range(120)), "outputs=b or outputs=id"),
        ("cultivar,a,b", ([1, 2, 3] * 40, A, B), "outputs=cultivar or outputs=b"),
        ("patient,a,b,y", (range(120), A, B, C), "inputs=2,3 or inputs=1,2,3"),
        ("", (range(120), A, B, C), "inputs=2,3 or inputs=1,2,3"),
    ],
)
def test_ambiguous_column_requires_option(header, columns, message, write_csv):
    with pytest.raises(InputError, match=message):
        get_task(write_csv(header, *columns))


def test_y_beside_x_is_not_a_target_candidate(write_csv):
    assert get_task(write_csv("x,y,z", A, B, C)).output_names == ["z"]


@pytest.mark.parametrize(
    ("header", "label", "line"), [("größe,b,y", "tea", 1), ("a,b,y", "café", 3)]
)
def test_undecodable_label_requires_encoding(header, label, line, write_csv, cli, tmp_path):
    path = write_csv(header, A, B, ["milk", label] * 60, encoding="cp1252")
    command = "train", path, "-o", tmp_path / "out.json", "--set", "l2_penalty=1"
    result = cli(*command)
    assert (result.exit_code, f"line {line}:" in result.stderr, "--encoding" in result.stderr) == (
        1,
        True,
        True,
    )
    assert cli(*command, "--encoding", "cp1252").exit_code == 0
    best = gk.load(tmp_path / "out.json")
    assert (best.input_labels[0], label in best.output_labels) == (header.split(",")[0], True)
    assert gk.score(best, path) == best.fitness
    with pytest.raises(UsageError, match="no encoding"):
        get_task(path, encoding="klingon")


def test_unused_undecodable_text_is_ignored(write_csv, cli, tmp_path):
    path = write_csv("Größen\nnoté,a,y", ["é"] * 120, A, B, encoding="cp1252")
    assert len(get_task(path, inputs="a").rows) == 120
    gk.save(make_random_layered_model(0, (2, 1)), tmp_path / "model.json")
    path = write_csv("größe,b", A, B, encoding="cp1252")
    assert cli("eval", tmp_path / "model.json", "--inputs", path).exit_code == 0


def test_saved_files_omit_csv_directory(write_csv, tmp_path):
    run = gk.train(write_csv("a,b,y", A, B, C), l2_penalty=1, checkpoint=tmp_path / "run.json")
    gk.save(run.best, tmp_path / "best.json")
    assert json.loads((tmp_path / "best.json").read_text())["task"]["name"] == "rows.csv"
    assert tmp_path.name not in (tmp_path / "run.json").read_text()


def make_noisy_line():
    rng = np.random.default_rng(2)
    rows = rng.normal(size=(2000, 6))
    return rows, rows.sum(axis=1) / 6**0.5 + rng.normal(size=2000)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("name", "row_count"), [("iris", 100), ("wine", 120), ("diabetes", 150), ("line", 150)]
)
def test_small_dataset_scores_are_close_to_scikit_learn(name, row_count):
    rows, targets = (
        make_noisy_line() if name == "line" else getattr(datasets, f"load_{name}")(return_X_y=True)
    )
    classes = list("abc") if name in ("iris", "wine") else []
    baselines = (
        [LogisticRegression(), MLPClassifier(random_state=0)]
        if classes
        else [Ridge(), MLPRegressor(random_state=0)]
    )
    table = np.eye(3)[targets] if classes else targets
    differences = []
    for seed in range(3):
        training, test = np.split(np.random.default_rng(seed).permutation(len(rows)), [row_count])
        best = gk.train(
            Dataset(rows[training], table[training], class_names=classes, holdout=0.2)
        ).best
        score = gk.score(best, Dataset(rows[test], table[test], class_names=classes))
        fitted = [
            make_pipeline(StandardScaler(), x).fit(rows[training], targets[training])
            for x in baselines
        ]
        differences.append(
            max(baseline.score(rows[test], targets[test]) for baseline in fitted) - score
        )
    assert np.mean(differences) < 0.05


def test_id_column_is_detected_with_unit_row_and_decimal_point(write_csv):
    with pytest.warns(gk.GenomekitWarning, match="is an id"):
        task = get_task(write_csv("Id,a,b,y\n-,m,m,-", np.arange(120.0), A, B, C))
    assert task.input_names == ["a", "b"]


def test_years_above_similar_integers_require_has_header(write_csv):
    with pytest.raises(InputError, match="--has-header"):
        get_task(write_csv("2019,2020,2021", *(np.int64(4000 * x) for x in (A, B, C))))


def test_unverified_rows_are_not_reported_as_held_out(write_csv, cli, tmp_path):
    path, start, output = write_csv("a,b,y", A, B, LABELS), tmp_path / "s.json", tmp_path / "o.json"
    trained = gk.train(path, generations=1, l2_penalty=0).best
    rounded = write_csv("a,b,y", A.round(2), B.round(2), LABELS, name="rounded.csv")
    for model, table in (trained.replace(task=None), path), (trained, rounded):
        gk.save(model, start)
        first = cli("train", table, "--start", start, "-o", output, "--generations", 1)
        second = cli("train", table, "--start", output, "-o", start, "--generations", 1)
        for text in first.stdout, second.stdout, cli("score", output, "--task", table).stderr:
            assert "rows that the start may have seen" in text
