"""A pickled estimator, and the flattening of pipelines and searches into their steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from genomekit.errors import InvalidError, UnsupportedError
from genomekit.formats.containers.siblings import read_joblib_array
from genomekit.formats.containers.stubs import PickleStub, list_array_items
from genomekit.formats.custom_functions import sanitize_name
from genomekit.formats.readers.layered.pickled_objects import is_enabled, parse_array
from genomekit.model.arrays import FloatArray

_MAX_STEPS = 100

_PIPELINE_MODULES = ("sklearn.pipeline", "imblearn.pipeline")
_SEARCH_PACKAGES = ("sklearn", "skopt", "optuna", "optuna_integration", "sklearn_genetic")


@dataclass(frozen=True)
class Estimator:
    """The object `stub` at `path` in the pickle `file`."""

    stub: PickleStub
    path: str
    file: Path
    opened_files: set[Path]
    """Receives the array files of an old joblib, as they are read."""

    @property
    def package(self) -> str:
        return self.stub.module.partition(".")[0]

    @property
    def name(self) -> str:
        """The name of the class, with its module unless that is scikit-learn's."""
        module = "" if self.package == "sklearn" else f"{self.stub.module[:40]}."
        return sanitize_name(module + self.stub.name)

    @property
    def is_mlp(self) -> bool:
        return self.name in ("MLPClassifier", "MLPRegressor")

    def get_value(self, name: str) -> Any:
        """Return the attribute `name`, or None."""
        return self.resolve_array(self.stub.attributes.get(name))

    def get_flag(self, name: str) -> bool:
        return is_enabled(self.get_value(name))

    def get_items(self, name: str) -> list[Any]:
        """Return the items of the list or array `name`, or none if it is missing."""
        return list_array_items(self.get_value(name)) or []

    def get_labels(self, name: str) -> list[str]:
        """Return the strings or numbers in the array `name` as text, or none for other items."""
        items = self.get_items(name)
        is_valid = all(isinstance(item, str | int | float) for item in items)
        return [str(item)[:1000] for item in items] if is_valid else []

    def read_array(self, name: str, *shape: int | None) -> FloatArray:
        """Return the fitted array `name`. Raises `InvalidError` unless it has `shape`."""
        self.check_fitted(name)
        return parse_array(self.get_value(name), f"{self.path}.{name}", shape)

    def read_child(self, name: str) -> Estimator:
        """Return the fitted estimator in the attribute `name`, or raise `InvalidError`."""
        self.check_fitted(name)
        return self.make_child(self.get_value(name), name)

    def make_child(self, value: object, name: str) -> Estimator:
        """Return `value`, located at `name` in this object. Raises `InvalidError` if it is data."""
        path = f"{self.path}.{name}"[-300:]
        if not isinstance(value, PickleStub):
            message = f"expected an estimator, got a {type(value).__name__}"
            raise InvalidError.from_problem("wrong-type", path, message, "Save the model again.")
        return replace(self, stub=value, path=path)

    def resolve_array(self, value: Any) -> Any:
        """Return `value`, or the array that it stands for in a file of joblib before 0.10."""
        if isinstance(value, PickleStub) and value.name == "NDArrayWrapper":
            value, path = read_joblib_array(value, self.file)
            self.opened_files.add(path)
        return value

    def check_fitted(self, name: str) -> None:
        if self.stub.attributes.get(name) is None:
            message = f"the {self.name} is not fitted: it has no {name}"
            hint = "Save it after `fit`. A search needs refit=True."
            raise InvalidError.from_problem("missing-field", self.path, message, hint)

    def make_unsupported_error(self, predicate: str) -> UnsupportedError:
        hint = "Save the MLP without it, and apply that step yourself."
        message = f"{self.name} {predicate}"
        return UnsupportedError.from_problem("unsupported", self.path, message, hint)


def list_steps(estimator: Estimator) -> list[Estimator]:
    """Return what `estimator` applies when it predicts, in order, without pipelines and searches.

    Raises `InvalidError` if a search is not fitted, or if there are too many steps.
    """
    steps: list[Estimator] = []
    stack = [estimator]
    for _ in range(_MAX_STEPS):
        if not stack:
            return steps
        step = stack.pop()
        if step.stub.name == "Pipeline" and step.stub.module in _PIPELINE_MODULES:
            stack += reversed(list(_iterate_pipeline(step)))
        elif step.stub.name.endswith("SearchCV") and step.package in _SEARCH_PACKAGES:
            stack.append(step.read_child("best_estimator_"))
        elif step.name == "FrozenEstimator":
            stack.append(step.read_child("estimator"))
        elif not _is_sampler(step):
            steps.append(step)
    message = f"the estimator has over {_MAX_STEPS:,} steps"
    raise InvalidError.from_problem("too-large", estimator.path, message, "Save the MLP alone.")


def _iterate_pipeline(pipeline: Estimator) -> Iterator[Estimator]:
    for index, step in enumerate(pipeline.get_items("steps")[:_MAX_STEPS]):
        match step:
            case (_, None | str("passthrough")):
                continue
            case (_, value):
                step = value
        yield pipeline.make_child(step, f"steps[{index}]")


def _is_sampler(step: Estimator) -> bool:
    """Return whether `step` resamples the training rows, which a pipeline skips in `predict`."""
    return step.stub.module.startswith(
        ("imblearn.over_sampling", "imblearn.under_sampling", "imblearn.combine")
    )
