"""The default training on small tables, compared with scikit-learn on a test set."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn import datasets
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import genomekit as gk
from benchmarks.harness import BenchmarkResult
from genomekit.tasks.data.dataset import Dataset

SEEDS = range(100, 120)


def make_noisy_line():
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(2000, 5))
    return rows, rows.sum(axis=1) / 5**0.5 + rng.normal(size=2000)


def score_models(rows, targets, class_names, row_count, seed):
    """Return our score, and those of the linear model and the MLP, on the remaining rows."""
    training_indices, test_indices = np.split(
        np.random.default_rng(seed).permutation(len(rows)), [row_count]
    )
    table = np.eye(len(class_names))[targets] if class_names else targets
    training_run = gk.train(
        Dataset(
            rows[training_indices], table[training_indices], class_names=class_names, holdout=0.2
        )
    )
    linear, mlp = (
        (LogisticRegression, MLPClassifier) if class_names else (LinearRegression, MLPRegressor)
    )
    with warnings.catch_warnings(action="ignore"):
        peers = [
            make_pipeline(StandardScaler(), model).fit(
                rows[training_indices], targets[training_indices]
            )
            for model in (linear(), mlp(max_iter=1000, random_state=0))
        ]
    our_scores = gk.score(
        training_run.best, Dataset(rows[test_indices], table[test_indices], class_names=class_names)
    )
    return our_scores, *(peer.score(rows[test_indices], targets[test_indices]) for peer in peers)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    for name, (rows, targets), class_names, row_count in (
        ("iris", datasets.load_iris(return_X_y=True), list("abc"), 100),
        ("wine", datasets.load_wine(return_X_y=True), list("abc"), 120),
        ("diabetes", datasets.load_diabetes(return_X_y=True), [], 150),
        ("a noisy linear target", make_noisy_line(), [], 150),
    ):
        scores = np.array([score_models(rows, targets, class_names, row_count, s) for s in SEEDS])
        our_scores, peer_scores = scores[:, 0], scores[:, 1 + scores[:, 1:].mean(axis=0).argmax()]
        gaps = peer_scores - our_scores
        yield BenchmarkResult(
            f"{'accuracy' if class_names else 'r²'} from {row_count} rows of {name}",
            "scikit-learn",
            our_scores.mean() / peer_scores.mean(),
            f"{our_scores.mean():.3f} against {peer_scores.mean():.3f}; "
            f"over 0.05 behind in {(gaps > 0.05).sum()} of {len(gaps)}, at most {gaps.max():.3f}",
        )
