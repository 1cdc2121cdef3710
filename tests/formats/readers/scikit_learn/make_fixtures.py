"""Save models with an old scikit-learn, and the outputs that it computes for them.

Usage: python make_fixtures.py OUTPUT_DIRECTORY

The result is tests/fixtures/scikit-learn/RELEASE. It also runs on Python 2.7. The files that are
named for joblib's release need that package; with joblib 0.9, each array is a file of its own.
"""


# ruff: noqa: PTH103, PTH112, PTH118, PTH123

import json
import os
import pickle
import sys

import joblib
import numpy as np
import sklearn
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler


def dump_pickle(protocol):
    def dump_model(model, path):
        with open(path, "wb") as file:
            pickle.dump(model, file, protocol)

    return dump_model


def main():
    directory = os.path.join(sys.argv[1], sklearn.__version__)
    if not os.path.isdir(directory):
        os.makedirs(directory)
    os.chdir(directory)
    rows = np.random.RandomState(0).normal([0, 50, 300], [1, 10, 200], (30, 3))
    names = np.array(["low", "mid", "high"] * 10)
    settings = {"hidden_layer_sizes": (4,), "solver": "lbfgs", "max_iter": 5, "random_state": 0}
    classifier = make_pipeline(StandardScaler(), MLPClassifier(**settings)).fit(rows, names)
    regressor = make_pipeline(RobustScaler(), MaxAbsScaler(), MLPRegressor(**settings))
    regressor.fit(rows, rows[:, :2])
    binary = make_pipeline(MinMaxScaler(), MLPClassifier(activation="logistic", **settings))
    search = GridSearchCV(binary, {"mlpclassifier__alpha": [0.1, 1]}, cv=2)
    search.fit(rows, np.array(["no", "yes"] * 15, dtype=object))
    mlp = MLPClassifier(activation="tanh", **settings).fit(rows, np.arange(30) % 3)
    prefix = "joblib-" + joblib.__version__
    files = {
        "text.pkl": (classifier, dump_pickle(0)),
        "binary.pkl": (regressor, dump_pickle(2)),
        prefix + ".pkl": (mlp, joblib.dump),
        prefix + "-compressed.pkl": (
            search,
            lambda *arguments: joblib.dump(*arguments, compress=3),
        ),
    }
    if sklearn.__version__ < "0.21":
        from sklearn.externals import joblib as bundled_joblib

        files["bundled-joblib.pkl"] = search, bundled_joblib.dump
    expected = {}
    for name, (model, dump_model) in files.items():
        dump_model(model, name)
        outputs = getattr(model, "predict_proba", model.predict)(rows[:4])
        labels = [
            str(label)
            for label in getattr(getattr(model, "best_estimator_", model), "classes_", ())
        ]
        expected[name] = {
            "inputs": rows[:4].tolist(),
            "outputs": outputs.tolist(),
            "labels": labels,
        }
    with open("expected.json", "w") as file:
        json.dump(expected, file, sort_keys=True)


if __name__ == "__main__":
    main()
