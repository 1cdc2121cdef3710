"""Tables with text columns and missing cells, as CSV files and as DataFrames."""

import io
import json
import warnings

import gymnasium
import numpy as np
import pandas as pd
import polars as pl
import pytest

import genomekit as gk
from genomekit.errors import InputError, UsageError
from genomekit.model.input_columns import get_input_groups
from genomekit.model.input_scale import get_input_scale
from genomekit.model.labels import apply_labels
from genomekit.tasks.data.dataset import Dataset
from genomekit.tasks.data.encoding import create_row_reader
from genomekit.tasks.registry import get_task, resolve_task
from tests.networks import make_random_layered_model

pytestmark = pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")

ROW_COUNT = 120
RNG = np.random.default_rng(0)
SOILS = RNG.choice(["clay", "loam", "dry sand", None], ROW_COUNT)
HEIGHTS = np.where(RNG.random(ROW_COUNT) < 0.15, np.nan, RNG.uniform(1, 30, ROW_COUNT).round(2))
FRAME = pd.DataFrame(
    {
        "finder": [f"Smith, No{index}" for index in range(ROW_COUNT)],
        "soil": SOILS,
        "height": HEIGHTS,
        "age": RNG.uniform(1, 90, ROW_COUNT).round(1),
        "tree": np.where(SOILS == "clay", "oak", np.where(np.isnan(HEIGHTS), "elm", "ash")),
    }
)
INPUT_NAMES = [
    *("soil=clay", "soil=dry sand", "soil=loam", "soil=(missing)"),
    *("height", "height=(missing)", "age"),
]
QUICK = {"generations": 2, "l2_penalty": 0}


@pytest.fixture(scope="module")
def model():
    return gk.train(FRAME, outputs="tree", generations=150, l2_penalty=0).best


@pytest.fixture
def model_path(model, tmp_path):
    gk.save(model, tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.fixture
def write_csv(tmp_path):
    def write_file(frame=FRAME, name="rows.csv", **options):
        frame.to_csv(tmp_path / name, **{"index": False} | options)
        return str(tmp_path / name)

    return write_file


def read_rows(model, text, chunk_size=2**18):
    data = text.encode()
    chunks = (data[start : start + chunk_size] for start in range(0, len(data), chunk_size))
    return np.concatenate(list(create_row_reader(model, chunks, "rows").iterate_rows()))


def make_column_task(cells, heading="extra", **options):
    frame = FRAME[["age", "tree"]].assign(**{heading: np.resize(cells, ROW_COUNT)})
    return get_task(frame, outputs="tree", **options)


def test_encoding_matches_pandas(model):
    task = get_task(FRAME)
    expected = np.column_stack(
        [
            pd.get_dummies(FRAME.soil, dummy_na=True),
            FRAME.height.fillna(FRAME.height[task.training_indices].median()),
            FRAME.height.isna(),
            FRAME.age,
        ]
    )
    assert task.input_names == list(model.input_labels) == INPUT_NAMES
    assert np.array_equal(task.rows, expected)
    assert np.array_equal(gk.encode_inputs(model, FRAME[FRAME.columns[::-1]]), expected)
    groups = [("soil", range(4)), ("height", range(4, 6)), ("age", range(6, 7))]
    assert get_input_groups(model) == groups


def test_commands_take_the_training_file(model, model_path, write_csv, cli, tmp_path):
    path, output = write_csv(), tmp_path / "out.json"
    result = cli("eval", model_path, "--inputs", path, "--labels", "--header")
    assert (result.stdout.split(), result.stderr) == (["label", *FRAME.tree], "")
    assert float(cli("score", model_path, "--task", path).stdout) == model.fitness == 1
    assert cli("diff", model_path, model_path, "--inputs", path).exit_code == 0
    assert cli("convert", model_path, "-o", output, "--examples", path).exit_code == 0
    assert np.array_equal(gk.load(output).examples.inputs, get_task(path).rows)


def test_training_reports_columns_and_stores_no_names(write_csv, cli, tmp_path):
    files = tmp_path / "out.json", tmp_path / "run.json"
    options = "--generations", 1, "--set", "l2_penalty=0"
    result = cli("train", write_csv(), "-o", files[0], "--checkpoint", files[1], *options)
    assert "has 120 distinct values in 120 cells, so it is not an input" in result.stderr
    assert "from soil (4 categories), height (" in result.stderr
    assert "Smith" not in "".join([result.stderr, *(file.read_text() for file in files)])


def test_held_out_rows_do_not_affect_the_champion():
    run = gk.train(FRAME, **QUICK)
    task = resolve_task(run.best, FRAME)
    trained = gk.train(FRAME.iloc[task.training_indices], holdout=0, **QUICK).best
    assert trained.task.options["input_columns"] == run.task.options["input_columns"]
    assert (trained.layers, trained.metadata) == (run.best.layers, run.best.metadata)
    assert task.input_columns[2].fill != FRAME.age.median()


@pytest.mark.parametrize(
    "convert",
    [
        lambda write_csv: write_csv(),
        lambda write_csv: write_csv(na_rep="NA", sep=";", decimal=",", index=True),
        lambda write_csv: write_csv(na_rep="?", sep="\t"),
        lambda write_csv: pl.read_csv(write_csv()),
        lambda _: FRAME.convert_dtypes().set_index(FRAME.index[::-1]),
        lambda _: FRAME.astype({"soil": "category", "tree": "category"}),
    ],
)
def test_source_does_not_change_task(convert, model, write_csv):
    source = convert(write_csv)
    task = get_task(source)
    assert task.compute_digest() == model.task.data
    assert np.array_equal(task.rows, get_task(FRAME).rows)
    assert np.array_equal(gk.encode_inputs(model, source), task.rows)
    assert len(resolve_task(model, source).scored_indices) == len(task.scored_indices) < 30


def test_digest_of_encoded_table_is_stable():
    frame = pd.DataFrame({"a": ["x", "y"] * 2, "b": [1.5, None, 2, 3], "y": [0.5, 1, 2, 3]})
    assert get_task(frame, holdout=0).compute_digest() == "8488d039a4d29c43"


def test_table_of_numbers_records_no_encoding(write_csv):
    frame = FRAME[["age", "height"]].dropna()
    task = get_task(write_csv(frame))
    assert task.compute_digest() == Dataset(frame.age, frame.height).compute_digest()
    assert task.create_record(0.0).options.keys() == {"split"}


@pytest.mark.parametrize("is_file", [True, False])
def test_resumed_run_matches_unbroken_run(is_file, write_csv, tmp_path):
    source, checkpoint = write_csv() if is_file else FRAME, tmp_path / "run.json"
    options = {"exclude": "age", "l2_penalty": 0}
    gk.train(source, generations=2, checkpoint=checkpoint, **options)
    unbroken = gk.train(source, generations=4, **options).best
    assert gk.train(source, generations=4, resume=checkpoint, **options).best == unbroken
    changed = FRAME.replace({"soil": {"loam": "peat"}})
    with pytest.raises(UsageError, match="different rows"):
        gk.train(write_csv(changed) if is_file else changed, generations=5, resume=checkpoint)


def test_start_keeps_its_encoding_and_training_rows():
    first = FRAME[FRAME.soil != "loam"]
    start = gk.train(first, **QUICK).best
    best = gk.train(FRAME[::-1], start=start, generations=1).best
    assert best.task.options["input_columns"] == start.task.options["input_columns"]
    held_out = FRAME.index[::-1][resolve_task(best, FRAME[::-1]).scored_indices]
    assert len(held_out) > 10
    assert set(held_out).isdisjoint(first.index[resolve_task(start, first).training_indices])


def test_network_without_encoding_gets_no_guess(write_csv):
    frame = FRAME[["height", "age"]]
    start = gk.train(frame.dropna(), **QUICK).best
    with pytest.raises(InputError, match=r"row \d+, column 1 \(height\): the cell is empty"):
        gk.score(start, frame)
    assert gk.train(frame, start=start, generations=1).best.input_labels == ("height",)
    with pytest.raises(InputError, match=r"soil of .* holds text, but the network records no"):
        gk.score(make_random_layered_model(0, (5, 3)), write_csv(FRAME[["soil", "age", "tree"]]))


def test_built_task_with_other_encoding_is_rejected(model):
    with pytest.raises(InputError, match="other categories or medians"):
        gk.score(model, get_task(FRAME.replace({"soil": {"clay": "peat"}})))


def test_unseen_category_and_missing_number_follow_the_rule(model):
    median = model.task.options["input_columns"][2]["fill"]
    with warnings.catch_warnings(record=True, action="always") as caught:
        rows = read_rows(model, "age,soil,height\n,peat,2\n7, CLAY ,3\n")
    assert rows.tolist() == [[0, 0, 0, 0, 2, 0, median], [1, 0, 0, 0, 3, 0, 7]]
    assert [str(warning.message) for warning in caught] == [
        "soil is in no category of the network in 1 row of rows, so its inputs are 0",
        f"age is missing in 1 row of rows, and is taken as {median:g}",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "loam,2,7\n",
        "soil,height,age\nloam,2,7\n",
        "0,0,1,0,2,0,7\n",
        ",".join(INPUT_NAMES) + "\n0,0,1,0,2,0,7\n",
    ],
)
def test_columns_or_encoded_inputs_are_accepted(text, model):
    assert read_rows(model, text).tolist() == [[0, 0, 1, 0, 2, 0, 7]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("soil,height,age\n1,2,7\n", r"\(soil\) holds numbers, but the network takes soil as text"),
        ("soil,height,age\nloam,2,7\nloam,2 m,7\n", r"line 3, column 2 \(height\): '2 m'"),
        ("soil,age\nloam,7\n", "no column 'height'"),
        ("soil,height,age\nloam,2,7\nclay,2,7\nTotal,,14\n", "line 4: 'Total' marks a row"),
    ],
)
def test_invalid_input_rows_are_rejected(text, message, model):
    with pytest.raises(InputError, match=message):
        read_rows(model, text)


@pytest.mark.parametrize("header", ["soil,height,age\n", ""])
def test_first_row_without_numbers_is_kept(header, model):
    rows = read_rows(model, header + "clay,,\n" + "loam,2,7\nclay,3,8\n" * 2)
    assert rows[:, 0].tolist() == [1, 0, 1, 0, 1]


def test_streamed_rows_match_whole_table(model):
    frame = pd.concat([FRAME] * 15)
    rows = read_rows(model, frame.to_csv(index=False), chunk_size=4096)
    assert np.array_equal(rows, gk.encode_inputs(model, frame))


@pytest.mark.parametrize("prefix", ["", ","])
def test_empty_column_without_header_is_missing(prefix, tmp_path):
    frame = FRAME[["height", "age"]].assign(label=[0, 1] * 60)
    lines = frame.to_csv(index=False, header=False).splitlines()
    path = tmp_path / "rows.csv"
    path.write_text("".join(f"{prefix}{line}\n" for line in lines))
    best = gk.train(path, **QUICK).best
    assert np.array_equal(gk.encode_inputs(best, path)[:, 2], frame.age)
    for text in f"{prefix},7.0,1\n", ",7.0\n":
        assert read_rows(best, text)[:, 1:].tolist() == [[1, 7]]


def test_raw_row_with_target_is_not_taken_as_encoded():
    best = gk.train(FRAME[["height", "age"]].assign(label=[0, 1] * 60), **QUICK).best
    assert read_rows(best, "2.5,0.0,7\n").tolist() == [[2.5, 0, 7]]
    for text in "2.5,7,1\n", ",7,1\n":
        with pytest.raises(InputError, match="has 3 columns, but the network takes 2"):
            read_rows(best, text)


def test_boolean_columns_are_numbers_for_imported_network():
    network = make_random_layered_model(0, (2, 2))
    assert read_rows(network, "a,b\n2,True\n3,FALSE\n").tolist() == [[2, 1], [3, 0]]
    with pytest.raises(InputError, match="'True' is not a finite number"):
        read_rows(network, "a,b\n2,5\n3,True\n")


def test_training_file_without_header_is_accepted(write_csv):
    path = write_csv(FRAME[["tree", "soil", "height", "age"]], header=False)
    best = gk.train(path, outputs=1, **QUICK).best
    assert np.array_equal(gk.encode_inputs(best, path), get_task(FRAME).rows)


@pytest.mark.parametrize(
    ("title", "options"),
    [("", {}), ("Survey of May\n\n", {"sep": ";"}), ("", {"header": False})],
)
def test_table_without_numbers(title, options, tmp_path):
    frame = FRAME[["soil", "tree"]].fillna("wet, 2 cm deep").assign(leaf=["red", "green"] * 60)
    path = tmp_path / "rows.csv"
    path.write_text(title + frame.to_csv(index=False, **options))
    best = gk.train(path, **QUICK).best
    assert best.task.data == get_task(frame).compute_digest()
    assert read_rows(best, "clay,oak\n").tolist() == [[1, 0, 0, 0, 0, 0, 1]]
    assert len(read_rows(best, "clay,oak\nloam,ash\n")) == 2


def test_first_row_with_levels_is_not_a_header(tmp_path):
    (tmp_path / "rows.csv").write_text("doors,y\n" + "more,a\n2,b\n3,a\n4,b\n" * 10)
    task = get_task(str(tmp_path / "rows.csv"))
    assert (len(task.rows), task.input_names[-1]) == (40, "doors=more")


@pytest.mark.parametrize(
    ("cells", "options", "categories"),
    [
        (["0", "1", "2", "3+"], {}, ["0", "1", "2", "3+"]),
        (["AA", "Aa", "aa"], {}, ["AA", "Aa", "aa"]),
        (["male"] * 19 + ["Male"], {}, ["male"]),
        ([True, False], {}, ["False", "True"]),
        (["None", "low", "NA"], {}, ["low", "None", "(missing)"]),
        (["fine"] * 119 + ["call Ann"], {}, ["fine"]),
        ([3.0, 1.0, np.nan], {"categorical": "extra"}, ["1", "3", "(missing)"]),
    ],
)
def test_categories(cells, options, categories):
    task = make_column_task(cells, **options)
    assert task.input_names == ["age", *(f"extra={category}" for category in categories)]


@pytest.mark.parametrize(
    ("heading", "cells", "reason"),
    [
        ("ticket", [f"{'PC ' * (i % 4 == 0)}{1000 + i}" for i in range(100)], "100 distinct"),
        ("buyer", [f"B{i}" for i in range(30)], "30 distinct"),
        ("date", [f"2024-{1 + i // 28:02}-{1 + i % 28:02}" for i in range(99)], "99 distinct"),
        ("PatientName", ["Ann", "Bo"], "personal data"),
        ("note", ["long " * 30, "text " * 30], "free text"),
        ("extra", [None], "is empty"),
    ],
)
def test_unusable_column_is_left_out(heading, cells, reason):
    with pytest.warns(gk.GenomekitWarning, match=reason):
        assert make_column_task(cells, heading).input_names == ["age"]


def test_named_column_may_have_more_categories():
    cells = [f"B{i}" for i in range(20)] + [f"C{i}" for i in range(4)]
    assert len(make_column_task(cells, inputs="extra", holdout=0).input_names) == 24
    with pytest.raises(InputError, match="120 distinct values in 120 cells, so it cannot be"):
        get_task(FRAME, inputs="finder,age")


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([*map(str, range(119)), "1O"], {}, r"row 119, column 3 \(extra\): '1O' is not a finite"),
        (["1", "2"] * 59 + ["1", "two"], {}, "'two' is not a finite"),
        ([f"{i} kg" for i in range(99)], {}, "the unit 'kg'"),
        ([f"${i}.50" for i in range(99)], {}, r"the unit '\$'"),
        ([1.0, np.inf], {}, "'inf' is not a finite"),
        ([1.0, np.nan], {"missing": "error"}, "row 1, .* the cell is empty"),
    ],
)
def test_malformed_numbers_are_never_categories(cells, options, message):
    with pytest.raises(InputError, match=message):
        make_column_task(cells, **options)


@pytest.mark.parametrize(
    ("options", "row_count"),
    [
        ({"outputs": "height"}, FRAME.height.count()),
        ({"outputs": "soil", "classes": "clay,loam,dry sand"}, FRAME.soil.count()),
    ],
)
def test_rows_without_target_are_left_out(options, row_count, write_csv):
    for source in FRAME, write_csv(na_rep="NA"):
        with pytest.warns(gk.GenomekitWarning, match=f"missing in {ROW_COUNT - row_count} of 120"):
            assert len(get_task(source, **options).rows) == row_count


@pytest.mark.parametrize("header", ["eye,lens\n", ""])
def test_dominant_class_called_none_is_not_missing(header, tmp_path):
    rows = "dry,soft\nwet,none\ndry,none\nwet,none\nwet,soft\n" * 8
    (tmp_path / "rows.csv").write_text(header + rows)
    task = get_task(str(tmp_path / "rows.csv"))
    assert (len(task.rows), task.class_names) == (40, ("none", "soft"))


def test_declared_categories_of_a_frame_are_not_numbers():
    frame = pd.DataFrame({"zone": [10, 20] * 9, "y": [5, 50, 500] * 6}, dtype="category")
    task = get_task(frame, holdout=0)
    assert (task.input_names, task.class_names) == (["zone=10", "zone=20"], ("5", "50", "500"))


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (FRAME[:0], {}, "is empty"),
        (FRAME[["age", "age", "tree"]], {}, "2 columns are named 'age'"),
        (FRAME, {"decimal": "comma"}, "an option of a CSV file"),
        (FRAME[["finder", "tree"]], {}, "no column of numbers or categories"),
        (pl.LazyFrame({"a": [1]}), {}, "collect"),
    ],
)
def test_invalid_frame_is_rejected(frame, options, message):
    with pytest.raises(gk.GenomekitError, match=message):
        gk.train(frame, **options)


@pytest.mark.parametrize("columns", [5, [5], [{"name": "a"}], [{"name": "a", "fill": "x"}]])
def test_malformed_record_is_ignored(columns, model):
    altered = model.replace(task=model.task.replace(options={"input_columns": columns}))
    assert [group.name for group in get_input_groups(altered)] == INPUT_NAMES


def test_labels_of_an_imported_classifier_stay_text(cli, tmp_path):
    layer = gk.Layer(weights=np.eye(4), biases=np.zeros(4))
    labels = ["-1", "=A1", "a, b", "\x1b[2J"]
    gk.save(apply_labels(gk.LayeredModel(layers=(layer,)), None, labels), tmp_path / "m.json")
    np.savetxt(tmp_path / "rows.csv", np.eye(4) / 2, delimiter=",")
    output = cli("eval", tmp_path / "m.json", "--inputs", tmp_path / "rows.csv", "--labels").stdout
    cells = pd.read_csv(io.StringIO(output), header=None)[0].tolist()
    assert cells == ["-1", "'=A1", "a, b", r"\x1b[2J"]


def test_labels_require_a_classifier(cli, write_csv, tmp_path):
    path = write_csv()
    for network, message in (
        (gk.train(path, outputs="height,age", fitness="closeness", **QUICK).best, "regression"),
        (apply_labels(make_random_layered_model(0, (2, 2)), None, [None, None]), "--argmax"),
        (make_random_layered_model(0, (2, 1)), "one output. Omit --labels"),
    ):
        gk.save(network, tmp_path / "m.json")
        result = cli("eval", tmp_path / "m.json", "--inputs", path, "--labels")
        assert (result.exit_code, message in result.stderr) == (2, True)


def test_champion_records_the_scale_of_its_training_rows(model, model_path):
    task = get_task(FRAME)
    rows = task.rows[task.training_indices]
    expected = np.column_stack([rows.mean(axis=0), rows.std(axis=0)])
    np.testing.assert_allclose(get_input_scale(gk.load(model_path)), expected)
    assert json.loads(model_path.read_text())["version"] == 1
    assert get_input_scale(model.replace(metadata={"input_scale": "text"})) is None


def test_gymnasium_champion_records_the_scale_of_its_observations():
    environment = gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), float)
    best = gk.train(environment, generations=1, population=4, episodes=1).best
    inputs = gk.rollout(best, environment).inputs[:-1]  # No step follows the last observation.
    expected = np.column_stack([inputs.mean(axis=0), inputs.std(axis=0)])
    np.testing.assert_allclose(get_input_scale(best), expected)
