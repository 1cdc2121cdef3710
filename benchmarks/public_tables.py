"""The default training on public tables with text and missing cells, beside scikit-learn.

`GENOMEKIT_TABLES` names a directory with Kaggle's `titanic.csv`, and `penguins.csv` and `mpg.csv`
from seaborn's sample data.
"""

import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import genomekit as gk
from benchmarks.harness import BenchmarkResult

TABLES = ("titanic", "Survived", 10), ("penguins", "species", 5), ("mpg", "mpg", 5)


def make_peer(model):
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(encoder, model)


def score_models(frame, target, seed):
    """Return our score, and those of the linear model and the MLP, on a quarter of the rows."""
    test = frame.sample(frac=0.25, random_state=seed)
    training = frame.drop(test.index)
    best = gk.train(training, outputs=target).best
    inputs, models = best.task.options["inputs"], (Ridge(), MLPRegressor(max_iter=1000))
    if "classes" in best.task.options:
        models = LogisticRegression(), MLPClassifier()
    models[1].set_params(random_state=0)
    peers = [make_peer(model).fit(training[inputs], training[target]) for model in models]
    return gk.score(best, test), *(peer.score(test[inputs], test[target]) for peer in peers)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    if not (directory := os.environ.get("GENOMEKIT_TABLES")):
        print("public_tables: skipped, as GENOMEKIT_TABLES is not set", file=sys.stderr)
        return
    for name, target, split_count in TABLES:
        frame = pd.read_csv(Path(directory, f"{name}.csv"))
        with warnings.catch_warnings(action="ignore"):
            scores = [score_models(frame, target, seed) for seed in range(split_count)]
        genomekit_score, linear, mlp = np.mean(scores, axis=0)
        detail = f"{genomekit_score:.3f} against {linear:.3f} (linear) and {mlp:.3f} (MLP)"
        yield BenchmarkResult(
            f"{target} in {name}", "scikit-learn", genomekit_score / max(linear, mlp), detail
        )
