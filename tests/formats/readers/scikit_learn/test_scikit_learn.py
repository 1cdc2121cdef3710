"""Models that the installed scikit-learn fits, and files that old releases saved."""

import copy
import json
import pickle
import random
import shlex
import shutil
import warnings
from pathlib import Path
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    LabelEncoder,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UnsupportedError, UsageError
from genomekit.model.input_scale import get_input_scale
from tests.corpus import FIXTURE_INPUTS_DIRECTORY, CorpusCase
from tests.formats.readers.mutations import replace_nested_value
from tests.formats.readers.test_corrupt_files import corrupt_data, try_load

OLD_RELEASES_DIRECTORY = FIXTURE_INPUTS_DIRECTORY.parent / "scikit-learn"
ROWS = np.random.default_rng(0).normal([0, 5, 30], [1, 2, 20], (30, 3))
PROBE_ROWS = 2 * ROWS[:8] - ROWS[8:16]  # Partly outside the training range, so that clips apply.
CLASSES = np.array(["ash", "élm", "oak"] * 10)
TARGETS = np.abs(ROWS[:, :2]) * 100
MLP_SETTINGS = {"hidden_layer_sizes": (4, 2), "max_iter": 2, "random_state": 0}


def make_classifier(**keywords):
    return MLPClassifier(**MLP_SETTINGS | {"activation": "tanh"} | keywords)


def make_regressor(**keywords):
    return MLPRegressor(**MLP_SETTINGS | {"activation": "tanh"} | keywords)


def fit_model(model, targets=CLASSES, rows=ROWS):
    with warnings.catch_warnings(action="ignore"):
        return model.fit(rows, targets)


def assert_outputs_match(model, expected):
    actual = gk.Network(model)(PROBE_ROWS)
    np.testing.assert_allclose(actual, expected.reshape(len(actual), -1), rtol=1e-9, atol=1e-12)


@pytest.fixture
def dump_value(tmp_path):
    def dump_with_joblib(value, name="model.joblib", **keywords):
        joblib.dump(value, tmp_path / name, **keywords)
        return tmp_path / name

    return dump_with_joblib


@pytest.fixture(scope="module")
def pipeline():
    return fit_model(make_pipeline(StandardScaler(), make_classifier()))


@pytest.mark.parametrize("name", ["sklearn-joblib-lbfgs", "sklearn-pipeline"])
def test_saved_case_matches(name):
    case = CorpusCase(FIXTURE_INPUTS_DIRECTORY / name)
    case.assert_outputs_match(case.load())


@pytest.mark.parametrize("release", ["0.18.2", "0.24.2"])
def test_files_of_old_releases_match(release):
    directory = OLD_RELEASES_DIRECTORY / release
    for name, case in json.loads((directory / "expected.json").read_text()).items():
        model = gk.load(directory / name)
        np.testing.assert_allclose(gk.Network(model)(case["inputs"]), case["outputs"], rtol=1e-9)
        assert (list(model.output_labels), model.provenance.release) == (case["labels"], release)


def test_array_files_of_old_joblib_must_be_regular_siblings(tmp_path):
    directory = Path(shutil.copytree(OLD_RELEASES_DIRECTORY / "0.18.2", tmp_path / "copy"))
    for path in directory.glob("*.npy"):
        path.symlink_to(path.rename(tmp_path / path.name))
    with pytest.raises(InvalidError, match=r"joblib-0\.9\.4\.pkl_0\d\.npy is missing or is a link"):
        gk.load(directory / "joblib-0.9.4.pkl")


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
@pytest.mark.parametrize(
    ("targets", "labels"),
    [
        (CLASSES, ("ash", "oak", "élm")),
        (CLASSES.astype(object), ("ash", "oak", "élm")),
        (CLASSES == "oak", ("False", "True")),
        (ROWS[:, :2] > [0, 5], ("0", "1")),
    ],
    ids=["strings", "objects", "binary", "multilabel"],
)
def test_classifier_gives_predict_proba(activation, targets, labels, dump_value):
    classifier = fit_model(make_classifier(activation=activation), targets)
    model = gk.load(dump_value(classifier))
    assert_outputs_match(model, classifier.predict_proba(PROBE_ROWS))
    assert model.output_labels == labels


@pytest.mark.parametrize(
    "regressor",
    [
        make_regressor(hidden_layer_sizes=()),
        make_regressor(loss="poisson"),
        TransformedTargetRegressor(make_regressor(loss="poisson"), transformer=MinMaxScaler()),
        TransformedTargetRegressor(
            make_pipeline(StandardScaler(), make_regressor()),
            transformer=make_pipeline(RobustScaler(), MinMaxScaler(clip=True)),
        ),
    ],
)
def test_regressor_gives_predict(regressor, dump_value):
    fit_model(regressor, TARGETS)
    assert_outputs_match(gk.load(dump_value(regressor)), regressor.predict(PROBE_ROWS))


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler(with_mean=False)],
        [StandardScaler(with_std=False), "passthrough", None, FunctionTransformer()],
        [StandardScaler(with_mean=False, with_std=False), MaxAbsScaler()],
        [RobustScaler(with_centering=False), RobustScaler(with_scaling=False)],
        [make_pipeline(RobustScaler(), MinMaxScaler((-2, 3), clip=True)), StandardScaler()],
        [MaxAbsScaler(clip=True)],
        [StandardScaler(), PCA(2, whiten=True), MinMaxScaler()],
        [TruncatedSVD(2)],
        [ColumnTransformer([("a", StandardScaler(), [-1, 0])], remainder="passthrough")],
        [ColumnTransformer([("a", PCA(1), slice(1, 3)), ("b", "passthrough", [0, 0])])],
    ],
)
def test_affine_steps_are_folded(steps, dump_value):
    named_steps = [(f"step{index}", step) for index, step in enumerate([*steps, make_classifier()])]
    classifier = fit_model(Pipeline(named_steps))
    assert_outputs_match(gk.load(dump_value(classifier)), classifier.predict_proba(PROBE_ROWS))


def test_imputer_is_left_out_with_notice(dump_value, get_notices):
    classifier = fit_model(make_pipeline(SimpleImputer(), make_classifier()))
    model = gk.load(dump_value(classifier))
    assert_outputs_match(model, classifier.predict_proba(PROBE_ROWS))
    assert np.isnan(gk.Network(model)([np.nan, 0, 0])).all()
    assert "SimpleImputer is left out" in get_notices()


def test_search_gives_best_estimator(pipeline, dump_value):
    grid = {"mlpclassifier__activation": ["relu", "logistic"]}
    search = fit_model(GridSearchCV(pipeline, grid, cv=2))
    path = dump_value({"search": search, "mlp": search.best_estimator_[-1]})
    assert_outputs_match(gk.load(path), search.predict_proba(PROBE_ROWS))
    del search.best_estimator_
    with pytest.raises(InvalidError, match="refit=True"):
        gk.load(dump_value(search))


@pytest.mark.parametrize("method", ["zlib", "gzip", "bz2", "xz", "lzma", "lz4"])
def test_compressed_joblib_files_match(method, pipeline, dump_value):
    if method == "lz4":
        pytest.importorskip("lz4")
    assert gk.load(dump_value(pipeline, compress=method)) == gk.load(dump_value(pipeline))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_matches(protocol, pipeline, dump_value, write_file):
    expected = gk.load(dump_value(pipeline))
    assert gk.load(write_file(pickle.dumps(pipeline, protocol))) == expected
    assert gk.load(dump_value(pipeline, protocol=protocol)) == expected


def test_feature_names_and_input_scale_are_kept(dump_value):
    frame = pd.DataFrame(ROWS, columns=["x", "Größe", "z"])
    scaler = ColumnTransformer([("all", StandardScaler(), ["z", "x", "Größe"])])
    for first_step in scaler, StandardScaler():
        classifier = fit_model(make_pipeline(first_step, make_classifier()), rows=frame)
        model = gk.load(dump_value(classifier))
        assert model.input_labels == ("x", "Größe", "z")
        np.testing.assert_allclose(get_input_scale(model).T, [ROWS.mean(axis=0), ROWS.std(axis=0)])


@pytest.mark.parametrize(
    ("bundle", "key"),
    [
        (lambda scaler, mlp: {"model": mlp, "scaler": scaler}, "scaler"),
        (lambda scaler, mlp: (mlp, scaler, LabelEncoder().fit(CLASSES)), "1"),
        (lambda scaler, mlp: SimpleNamespace(parts={"net": mlp, "sc": scaler}), "parts.sc"),
    ],
)
def test_scaler_beside_model_is_asked_for(bundle, key, pipeline, dump_value):
    path = dump_value(bundle(pipeline[0], pipeline[1]))
    with pytest.raises(UnsettledError, match="StandardScaler") as raised:
        gk.load(path)
    assert raised.value.arguments == ["--option", f"scaler={key}"]
    assert_outputs_match(gk.load(path, scaler=key), pipeline.predict_proba(PROBE_ROWS))
    assert_outputs_match(gk.load(path, scaler="none"), pipeline[1].predict_proba(PROBE_ROWS))
    assert not gk.load(path, structure_only=True).is_runnable
    with pytest.raises(UsageError, match=f"neither a file nor one of: {key}, none"):
        gk.load(path, scaler="other")


def test_proposed_command_applies_input_and_target_scalers(dump_value, cli, tmp_path):
    scaler, projection = StandardScaler().fit(ROWS), PCA(2).fit(ROWS)
    target_scaler = MinMaxScaler().fit(TARGETS[:, :1])
    regressor = fit_model(make_regressor(), TARGETS[:, 0], ROWS[:, :2])
    path = dump_value({"x": scaler, "pca": projection, "y": target_scaler, "model": regressor})
    result = cli("convert", path, "-o", tmp_path / "out.json")
    assert result.exit_code == 1
    assert cli(*shlex.split(result.stderr.splitlines()[-1])[1:]).exit_code == 0
    scaled_targets = regressor.predict(projection.transform(scaler.transform(PROBE_ROWS)))
    expected = target_scaler.inverse_transform(scaled_targets[:, None])
    assert_outputs_match(gk.load(tmp_path / "out.json"), expected)


@pytest.mark.parametrize(
    "bundle",
    [
        lambda mlp: {"model": mlp, "x_mean": ROWS.mean(axis=0).tolist()},
        lambda mlp: (mlp, ROWS.mean(axis=0), ROWS.std(axis=0)),
        lambda mlp: {"model": mlp, "mu": pd.DataFrame(ROWS).mean()},
        lambda mlp: (mlp, pd.DataFrame(ROWS).mean()),
        lambda mlp: {"model": mlp, "std": pd.DataFrame(ROWS).std().to_dict()},
        lambda mlp: {"model": mlp, "mean": (0.0, 5.0, 30.0)},
        lambda mlp: {"model": mlp, "x_max": 255},
        lambda mlp: {"model": mlp, "summary": pd.DataFrame(ROWS).describe()},
        lambda mlp: (mlp, (0.0, 5.0, 30.0), (1.0, 2.0, 9.0)),
        lambda mlp: {"model": mlp, "stats": np.stack([ROWS.mean(axis=0), ROWS.std(axis=0)])},
    ],
)
def test_bare_statistics_beside_model_are_asked_for(bundle, pipeline, dump_value):
    path = dump_value(bundle(pipeline[1]))
    with pytest.raises(UnsettledError, match="scaler=none"):
        gk.load(path)
    assert_outputs_match(gk.load(path, scaler=False), pipeline[1].predict_proba(PROBE_ROWS))


def test_target_statistics_require_target_scaler(dump_value):
    regressor = fit_model(make_pipeline(StandardScaler(), make_regressor()), TARGETS[:, 0])
    path = dump_value({"model": regressor, "y_mean": TARGETS.mean(), "mean_error": 0.5})
    with pytest.raises(UnsettledError, match="targets are scaled by y_mean "):
        gk.load(path)
    assert_outputs_match(gk.load(path, target_scaler="none"), regressor.predict(PROBE_ROWS))


@pytest.mark.parametrize(("name", "compress"), [("sc.pkl", 0), ("scaler.gz", 3)])
def test_sibling_scaler_requires_option(name, compress, pipeline, dump_value):
    path = dump_value(pipeline[1])
    dump_value(StandardScaler().fit(ROWS[:, :2]), "other_width.pkl")
    dump_value(pipeline, "pipeline_with_scaler.pkl")
    path.with_name("scaler.py").write_text("import sklearn")
    assert_outputs_match(gk.load(path), pipeline[1].predict_proba(PROBE_ROWS))
    scaler_path = dump_value(pipeline[0], name, compress=compress)
    with pytest.raises(UnsettledError, match="StandardScaler") as raised:
        gk.load(path)
    assert raised.value.arguments == ["--option", f"scaler={scaler_path}"]
    assert_outputs_match(gk.load(path, scaler="none"), pipeline[1].predict_proba(PROBE_ROWS))


def test_scaler_in_another_file_is_applied_and_protected(pipeline, dump_value, cli):
    path, scaler_path = dump_value(pipeline[1]), dump_value(pipeline[0], "scaler.pkl")
    model = gk.load(path, scaler=scaler_path)
    assert_outputs_match(model, pipeline.predict_proba(PROBE_ROWS))
    assert model.provenance.options == {"scaler": ["scaler.pkl"]}
    arguments = "--option", f"scaler={scaler_path}", "--to", "genomekit", "--overwrite"
    assert cli("convert", path, "-o", scaler_path, *arguments).exit_code == 2


def test_scaler_inside_pipeline_and_other_models_need_no_option(pipeline, dump_value):
    tree = DecisionTreeClassifier().fit(ROWS, CLASSES)  # It holds an array of records.
    path = dump_value(
        {
            "tree": tree,
            "mean_accuracy": 0.5,
            "mean_scores": [0.5],
            "scaler": pipeline[0],
            "model": pipeline,
            "new": MLPRegressor(),
        }
    )
    assert_outputs_match(gk.load(path), pipeline.predict_proba(PROBE_ROWS))


def test_several_models_need_select(pipeline, dump_value):
    path = dump_value({"species": pipeline, "size": fit_model(make_regressor(), TARGETS)})
    with pytest.raises(UnsettledError, match="--select"):
        gk.load(path)
    assert gk.load(path, select=1).name == "size"


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (PolynomialFeatures(), "PolynomialFeatures"),
        (FunctionTransformer(np.abs), "FunctionTransformer"),
        (SimpleImputer(missing_values=0), "SimpleImputer"),
        (ColumnTransformer([("a", Normalizer(), [0, 1])]), "Normalizer"),
    ],
)
def test_other_steps_are_refused_by_name(step, name, dump_value):
    path = dump_value(fit_model(make_pipeline(step, make_classifier())))
    with pytest.raises(UnsupportedError, match=rf"steps\[0\].*: {name}"):
        gk.load(path)
    assert gk.load(path, structure_only=True).sizes[1:] == (4, 2, 3)


def test_ensemble_and_unfitted_model_are_refused(dump_value):
    with pytest.raises(UnsupportedError, match="VotingClassifier"):
        gk.load(dump_value(fit_model(VotingClassifier([("mlp", make_classifier())]))))
    with pytest.raises(InvalidError, match="MLPClassifier is not fitted"):
        gk.load(dump_value(make_pipeline(StandardScaler(), make_classifier())))


def test_diverged_weights_are_located(pipeline, dump_value):
    diverged = copy.deepcopy(pipeline)
    diverged[1].coefs_[1][0, 0] = np.nan
    problem = gk.validate(dump_value(diverged)).errors[0]
    assert (problem.code, problem.path) == ("not-finite", "$.steps[1].coefs_[1]")


def test_cyclic_pipeline_and_huge_product_are_limited(pipeline, dump_value):
    cyclic, wide = copy.deepcopy(pipeline), copy.deepcopy(pipeline)
    cyclic.steps.insert(0, ("itself", cyclic))
    projection = PCA()
    projection.components_, projection.mean_ = np.ones((1, 5000)), np.zeros(5000)
    wide.steps[0] = "pca", projection
    wide[1].coefs_, wide[1].intercepts_ = [np.ones((1, 5000))], [np.ones(5000)]
    for model in cyclic, wide:
        assert gk.validate(dump_value(model)).errors[0].code == "too-large"


@pytest.fixture(scope="module")
def bundle_data():
    columns = ColumnTransformer([("a", RobustScaler(), [0])], remainder="passthrough")
    steps = SimpleImputer(), columns, MinMaxScaler(clip=True), PCA(2), make_regressor()
    regressor = TransformedTargetRegressor(make_pipeline(*steps), transformer=StandardScaler())
    return pickle.dumps([fit_model(regressor, TARGETS), StandardScaler().fit(ROWS)])


def load_corrupt_file(rng, bundle_data, write_file):
    options = {"format": "scikit-learn", **rng.choice([{}, {"scaler": 1}])}
    bundle = pickle.loads(bundle_data)
    replace_nested_value(bundle, rng)
    data = rng.choice([pickle.dumps(bundle)] * 3 + [corrupt_data(bundle_data, rng)])
    return try_load(write_file(data), options)


def test_corrupt_file_loads_or_raises_genomekit_error(bundle_data, write_file):
    outcomes = {
        load_corrupt_file(random.Random(seed), bundle_data, write_file) for seed in range(60)
    }
    assert outcomes == {"read", "rejected"}
    assert "truncated" in str(gk.validate(write_file(bundle_data[:-100])))
