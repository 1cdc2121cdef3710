"""`compute_importance` beside scikit-learn's `permutation_importance`, on the same classifier."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.inspection import permutation_importance
from sklearn.neural_network import MLPClassifier

import genomekit as gk
from benchmarks.harness import BenchmarkResult, compare_times, measure_best_times
from genomekit.tasks.data.dataset import Dataset

SHUFFLE_COUNT = 5
WORKLOADS = ((200, (13, 16, 16, 3)), (2000, (64, 64, 10)), (500, (200, 128, 10)))


def fit_classifier(rows, labels, hidden_sizes):
    """Return an `MLPClassifier`, and the `LayeredModel` with its weights."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier = MLPClassifier(hidden_sizes, max_iter=30, random_state=0).fit(rows, labels)
    *hidden, last = (
        gk.Layer(weights=weights, biases=biases, activation="relu")
        for weights, biases in zip(classifier.coefs_, classifier.intercepts_, strict=True)
    )
    last = last.replace(activation="identity", softmax=True)
    return classifier, gk.LayeredModel(layers=[*hidden, last])


def run_benchmarks() -> Iterator[BenchmarkResult]:
    for row_count, sizes in WORKLOADS:
        rows, labels = make_classification(
            row_count, sizes[0], n_informative=8, n_classes=sizes[-1], random_state=0
        )
        classifier, model = fit_classifier(rows, labels, sizes[1:-1])
        class_names = list(map(str, classifier.classes_))
        task = Dataset(rows, np.eye(sizes[-1])[labels], class_names=class_names)
        assert gk.score(model, task) == classifier.score(rows, labels)
        times = measure_best_times(
            partial(gk.compute_importance, model, task, trials=SHUFFLE_COUNT),
            partial(permutation_importance, classifier, rows, labels, n_repeats=SHUFFLE_COUNT),
            repeats=2,
        )
        workload = f"Importance of inputs, {'-'.join(map(str, sizes))} on {row_count:,} rows"
        yield compare_times(workload, "scikit-learn's `permutation_importance`", *times)
