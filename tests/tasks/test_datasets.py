import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InputError, UsageError
from genomekit.tasks.data.dataset import Dataset
from genomekit.tasks.registry import get_task
from tests.networks import make_random_layered_model, make_xor_genome

RNG = np.random.default_rng(0)
STANDARDIZED = RNG.normal(size=(150, 2))
RAW = (STANDARDIZED * [1000, 0.001] + [50_000, 3]).round(7)
KINDS = np.where(STANDARDIZED[:, 0] > 0.5, "large", np.where(STANDARDIZED[:, 1] > 0, "high", "low"))
PRICES = (9000 + 400 * STANDARDIZED[:, 0] - 250 * STANDARDIZED[:, 1]).round(2)


def write_csv(directory, targets, heading="kind"):
    lines = [
        f"mass,depth,{heading}",
        *(f"{a},{b},{c}" for (a, b), c in zip(RAW, targets, strict=True)),
    ]
    path = directory / "rows.csv"
    path.write_text("\n".join(lines))
    return str(path)


@pytest.mark.parametrize("algorithm", ["backprop", "cmaes", "neat", "simple"])
def test_champion_accepts_unscaled_rows(tmp_path, algorithm):
    options = {"algorithm": algorithm, "generations": 40}
    options |= {"learning_rate": 0.02} if algorithm == "backprop" else {"population": 60}
    options |= {"hidden": [3]} if algorithm == "cmaes" else {}
    classifier = gk.train(write_csv(tmp_path, KINDS), **options).best
    assert classifier.input_labels == ("mass", "depth")
    names = np.array(classifier.output_labels)[gk.Network(classifier)(RAW).argmax(axis=1)]
    assert (names == KINDS).mean() > 0.85

    path = write_csv(tmp_path, PRICES, "price")
    run = gk.train(path, **options)
    assert np.abs(gk.Network(run.best)(RAW)[:, 0] - PRICES).mean() < 0.15 * PRICES.std()
    assert run.task.fitness == "r2"
    assert gk.score(run.best, path) == run.score > 0.95


def test_held_out_rows_are_scored_and_excluded_from_training():
    data = Dataset(RAW, PRICES, holdout=0.2)
    assert (len(data.scored_indices), len(data.training_indices)) == (30, 120)
    corrupted = Dataset(RAW, PRICES, holdout=0.2)
    corrupted.rows[data.scored_indices] *= 2
    corrupted.targets[data.scored_indices] *= -1
    run, other = (gk.train(task, generations=20) for task in (data, corrupted))
    assert run.best.layers == other.best.layers
    assert other.score < 0 < run.score


def test_holdout_is_stratified(tmp_path):
    task = get_task(write_csv(tmp_path, KINDS))
    assert task.class_names == ("high", "large", "low")
    fractions = np.bincount(task.labels[task.scored_indices]) / np.bincount(task.labels)
    assert fractions == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "\ufeffMeasured in May\r\n\r\n" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(",", "\t"),
        lambda text: "low ".join(text.rsplit("low", 9)).replace("low ", "LOW ", 4),
    ],
)
def test_csv_dialect_does_not_change_task(tmp_path, transform):
    clean = get_task(write_csv(tmp_path, KINDS))
    other = tmp_path / "Other Rows.CSV"
    other.write_bytes(transform((tmp_path / "rows.csv").read_text()).encode())
    task = get_task(str(other))
    assert (task.compute_digest(), task.class_names) == (clean.compute_digest(), clean.class_names)


@pytest.mark.parametrize(
    ("values", "options", "classes"),
    [
        (["caf\u00e9", "cafe\u0301", "cafe"], {}, ("cafe", "caf\u00e9")),
        (["red oak", "Red  oak.", "elm"], {}, ("elm", "red oak")),
        (["C", "\uff23", "C+"], {}, ("C", "C+")),
        (["EU", "NA", "EU"], {"kind": "classification"}, ("EU", "NA")),
        (["a", "b", "a"], {"classes": ["c", "b", "a"]}, ("c", "b", "a")),
        ([0, 1, 2], {}, ("0", "1", "2")),
        (["-1", "1.0", "1"], {}, ("-1", "1")),
        ([10, 20, 35], {}, ()),
        ([10, 20, 35], {"kind": "classification"}, ("10", "20", "35")),
        ([0, 1, 2], {"kind": "regression"}, ()),
    ],
)
def test_class_inference(tmp_path, values, options, classes):
    assert get_task(write_csv(tmp_path, values * 50), **options).class_names == classes


def test_score_uses_recorded_columns(tmp_path):
    path = write_csv(tmp_path, PRICES, "price")
    run = gk.train(tmp_path / "rows.csv", inputs="price,depth", outputs="mass", generations=2)
    assert gk.score(run.best, path) == run.score
    with pytest.raises(InputError, match="inputs are price, depth, but"):
        gk.score(run.best, get_task(path))


def test_renamed_file_keeps_its_split(tmp_path):
    noise = np.random.default_rng(1).choice(["a", "b"], 150)
    run = gk.train(write_csv(tmp_path, noise), split_seed=3, holdout=0.3, generations=20)
    copy_path = str((tmp_path / "rows.csv").rename(tmp_path / "copy.csv"))
    assert gk.score(run.best, copy_path) == run.score
    second_run = gk.train(copy_path, start=run.best, generations=1)
    assert second_run.task.options == run.task.options
    assert (run.task.options["holdout"], run.task.options["split_seed"]) == (0.3, 3)


def test_new_file_is_fully_scored_with_recorded_classes(tmp_path):
    best = gk.train(write_csv(tmp_path, KINDS), generations=20).best
    (tmp_path / "test").mkdir()
    predictions = np.array(best.output_labels)[gk.Network(best)(RAW).argmax(axis=1)]
    relabelled = np.where(KINDS == "high", "low", KINDS)
    with pytest.warns(gk.GenomekitWarning, match="every row is scored"):
        assert (
            gk.score(best, write_csv(tmp_path / "test", relabelled))
            == (predictions == relabelled).mean()
        )
    with pytest.raises(InputError, match="line 151: 'yak' is not in the classes high, large, low"):
        gk.score(best, write_csv(tmp_path / "test", [*KINDS[:-1], "yak"]))


def test_columns_are_selected_by_heading_or_number(tmp_path):
    task = get_task(write_csv(tmp_path, KINDS), inputs="Depth", outputs=1)
    assert (task.input_names, task.output_names) == (["depth"], ["mass"])


@pytest.mark.parametrize(
    ("targets", "options", "error", "message"),
    [
        (KINDS, {"outputs": "mas"}, UsageError, "Did you mean 'mass'"),
        (KINDS, {"holdout": 20}, UsageError, "holdout"),
        (KINDS, {"fitness": "r2"}, UsageError, "no fitness"),
        (["same"] * 150, {}, InputError, "1 distinct values"),
        ([*KINDS[:-1], "NA"], {}, InputError, "line 151: 'NA' looks like a missing value"),
        ([f"{price} EUR" for price in PRICES], {}, InputError, "remove the units"),
        ([*PRICES[:-1], "12..5"], {}, InputError, "line 151"),
    ],
)
def test_invalid_csv_task_is_rejected(tmp_path, targets, options, error, message):
    with pytest.raises(error, match=message):
        get_task(write_csv(tmp_path, targets), **options)


@pytest.mark.parametrize(
    "task",
    [get_task("xor"), get_task("colours"), Dataset(STANDARDIZED, STANDARDIZED**2, holdout=0.3)],
)
def test_kernel_matches_exact_score(task):
    sizes = len(task.input_names), 3, len(task.output_names)
    models = [make_random_layered_model(seed, sizes) for seed in range(40)]
    np.testing.assert_allclose(gk.score(models, task), [task.score(model) for model in models])


def test_xor_has_the_published_fitness():
    assert gk.score(make_xor_genome(), "xor") == 16
    assert gk.score(make_xor_genome().replace(connections=[]), "xor") == (4 - 2) ** 2


def test_xor_is_solved_from_no_hidden_nodes():
    run = gk.train("xor", seed=5)
    assert run.history[0].hidden == 0
    outputs = gk.Network(run.best)([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert outputs.round().ravel().tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("algorithm", [None, "simple"])
def test_colours_are_learnt(algorithm):
    best = gk.train("colours", algorithm=algorithm, generations=algorithm and 10).best
    colours = [[1, 1, 0], [1, 0, 1], [1, 0.91, 0], [0.522, 0.388, 1]]
    assert gk.Network(best)(colours).argmax(axis=1).tolist() == [1, 0, 1, 0]
    assert algorithm or best.sizes == (3, 2, 5, 2)
