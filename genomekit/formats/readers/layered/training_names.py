"""Patterns of the names under which scripts save training state together with a model."""

import re

_OPTIMIZER = re.compile(r"(?<![a-z])optim(?:i[sz]ers?)?(?![a-z])|(?:^|\.)_best_")
_TRAINING = re.compile(r"schedul|(?<![a-z])(?:rng|loss|losses|history)(?![a-z])")
_WORD = r"(?<![a-z])(?:{})s?(?![a-z])"
_METRIC = re.compile(
    _WORD.format(
        "acc|accuracy|auc|episode|epoch|error|f1|fitness|generation|grad|iter|iteration|lr|mae|mse"
        "|precision|r2|recall|return|reward|rmse|score|step"
    )
)
_HYPERPARAMETER = re.compile(
    _WORD.format(
        "best|decay|discount|dropout|duration|elapsed|epsilon|gamma|gen|learning|metric|momentum"
        "|mutation|p|seed|test|time|timestamp|train|training|val|version"
    )
)
_SCALING = re.compile(
    _WORD.format("bound|clip|gain|high|low|max|mean|min|offset|scale|shift|std|temperature")
)


def is_optimizer_name(name: str) -> bool:
    """Return whether the dotted `name` is inside an optimizer, which may copy the layers' names."""
    return _OPTIMIZER.search(name.lower()) is not None


def is_training_name(name: str) -> bool:
    """Return whether `name` is typical of an optimizer, a scheduler, a generator or a log."""
    return is_optimizer_name(name) or _TRAINING.search(name.lower()) is not None


def is_statistic_name(name: str) -> bool:
    """Return whether `name` is typical of a scalar about the training run, such as `lr`."""
    is_hyperparameter = _HYPERPARAMETER.search(name.lower()) and not is_scaling_name(name)
    return bool(is_training_name(name) or _METRIC.search(name.lower()) or is_hyperparameter)


def is_scaling_name(name: str) -> bool:
    """Return whether `name` is typical of a scaling of inputs or outputs, such as `x_mean`."""
    return bool(_SCALING.search(name.lower())) and not _METRIC.search(name.lower())
