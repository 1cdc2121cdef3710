"""The affine map that each supported transformer applies to a row."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from genomekit.errors import InvalidError
from genomekit.formats.containers.stubs import PickleStub, list_array_items
from genomekit.formats.fields import parse_float
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.scikit_learn.estimators import Estimator, list_steps
from genomekit.model.arrays import FloatArray
from genomekit.model.input_range import make_range_metadata
from genomekit.model.input_scale import INPUT_SCALE_KEY, make_scale_metadata

_MAX_WEIGHTS = 2**24
_MAX_BRANCHES = 1000


@dataclass(frozen=True)
class AffineMap:
    """`row @ weights + biases`, then a clamp to any `bounds`. 1-D `weights` are a diagonal."""

    weights: FloatArray
    biases: FloatArray
    step: Estimator
    bounds: tuple[float, float] | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    """What the step recorded about its inputs, as a model's metadata."""

    @property
    def matrix(self) -> FloatArray:
        """`weights` in two dimensions."""
        if self.weights.ndim == 2:
            return self.weights
        _check_size(len(self.weights), len(self.biases), self.step)
        return np.diag(self.weights)

    def append_map(self, following: AffineMap) -> AffineMap:
        """Return this map, which has no `bounds`, and then `following` as one map."""
        check_width(len(self.biases), len(following.weights), following.step)
        if following.weights.ndim == 1:
            weights, biases = self.weights * following.weights, self.biases * following.weights
        else:
            _check_size(len(self.weights), len(following.biases), following.step, following.weights)
            biases = self.biases @ following.weights
            is_diagonal = self.weights.ndim == 1
            weights = (
                self.weights[:, None] * following.weights
                if is_diagonal
                else self.weights @ following.weights
            )
        biases = biases + following.biases
        return AffineMap(weights, biases, following.step, following.bounds, self.metadata)


def read_affine_maps(steps: Iterable[Estimator], context: ImportContext) -> list[AffineMap]:
    """Return the map of each of `steps` that is not the identity.

    Raises `UnsupportedError` that names the first step that is not affine.
    """
    maps, weight_count = [], 0
    for step in steps:
        if step.name not in _READERS:
            raise step.make_unsupported_error("is not one of the supported affine transformers")
        if affine_map := _READERS[step.name](step, context):
            maps.append(affine_map)
            weight_count += affine_map.weights.size  # A pickle can repeat one step many times.
            if weight_count > 2 * _MAX_WEIGHTS:
                message = f"the transformers have over {2 * _MAX_WEIGHTS:,} weights"
                raise InvalidError.from_problem("too-large", step.path, message, "Save fewer.")
    return maps


def check_width(actual: int, expected: int, step: Estimator) -> None:
    """Raise `InvalidError` unless `step`, which takes `expected` values, receives as many."""
    if actual != expected:
        message = f"{step.name} takes {expected} columns, but receives {actual}"
        hint = "Check that these steps were fitted together, and their order."
        raise InvalidError.from_problem("shape-mismatch", step.path, message, hint)


def get_feature_names(step: Estimator) -> list[str]:
    """Return the column names of the DataFrame that `step` was fitted on, if it was."""
    return step.get_labels("feature_names_in_") or step.get_labels("_feature_names_in")


def _check_size(
    row_count: int, column_count: int, step: Estimator, stored: FloatArray | None = None
) -> None:
    if row_count * column_count > max(_MAX_WEIGHTS, 0 if stored is None else stored.size):
        message = f"{step.name} needs {row_count:,} × {column_count:,} weights"
        hint = f"The limit is {_MAX_WEIGHTS:,}. Save the MLP without the steps before it."
        raise InvalidError.from_problem("too-large", step.path, message, hint)


def _read_standardization(
    step: Estimator, centre_name: str, has_centre: bool, has_scale: bool
) -> AffineMap | None:
    """Return `(row - centre) / scale_`, where either part may be switched off."""
    if not (has_centre or has_scale):
        return None
    centres = step.read_array(centre_name if has_centre else "scale_", None) * has_centre
    scales = step.read_array("scale_", len(centres)) if has_scale else np.ones_like(centres)
    metadata = make_scale_metadata(centres, scales) if has_scale else {}
    if step.name == "StandardScaler" and step.get_value("var_") is not None:
        # `scale_` is 1 for a constant column, and `mean_` is also stored if it is not applied.
        means, variances = (step.read_array(name, len(centres)) for name in ("mean_", "var_"))
        metadata = make_scale_metadata(means, np.sqrt(variances))
    return AffineMap(1 / scales, -centres / scales, step, metadata=metadata)


def _read_standard_scaler(step: Estimator, _: ImportContext) -> AffineMap | None:
    return _read_standardization(step, "mean_", *map(step.get_flag, ("with_mean", "with_std")))


def _read_robust_scaler(step: Estimator, _: ImportContext) -> AffineMap | None:
    flags = map(step.get_flag, ("with_centering", "with_scaling"))
    return _read_standardization(step, "center_", *flags)


def _read_max_abs_scaler(step: Estimator, _: ImportContext) -> AffineMap:
    scales = step.read_array("scale_", None)
    bounds = (-1.0, 1.0) if step.get_flag("clip") else None
    zeros = np.zeros_like(scales)
    return AffineMap(1 / scales, zeros, step, bounds, make_scale_metadata(zeros, scales))


def _read_min_max_scaler(step: Estimator, _: ImportContext) -> AffineMap:
    scales = step.read_array("scale_", None)
    low, high = (step.read_array(name, len(scales)) for name in ("data_min_", "data_max_"))
    metadata = make_range_metadata(np.stack([low, high]))
    metadata |= make_scale_metadata((low + high) / 2, (high - low) / 2)
    bounds = None
    if step.get_flag("clip"):
        match [parse_float(bound) for bound in step.get_items("feature_range")]:
            case [float() as lower, float() as upper]:
                bounds = lower, upper
            case _:
                raise step.make_unsupported_error("has a feature_range that is not two numbers")
    return AffineMap(scales, step.read_array("min_", len(scales)), step, bounds, metadata)


def _read_projection(step: Estimator, _: ImportContext) -> AffineMap:
    weights = step.read_array("components_", None, None).T
    if step.get_flag("whiten"):
        deviations = np.sqrt(step.read_array("explained_variance_", weights.shape[1]))
        weights = weights / np.maximum(deviations, np.finfo(float).eps)
    is_centred = step.name != "TruncatedSVD"
    means = step.read_array("mean_", len(weights)) if is_centred else np.zeros(len(weights))
    return AffineMap(weights, -means @ weights, step)


def _read_function_transformer(step: Estimator, _: ImportContext) -> None:
    for function in map(step.get_value, ("func", "inverse_func")):
        if function is not None:
            raise step.make_unsupported_error("applies a Python function")


def _read_imputer(step: Estimator, context: ImportContext) -> None:
    """Accept an imputer that returns every row without NaN unchanged."""
    marker = step.get_value("missing_values")
    if not (isinstance(marker, float) and math.isnan(marker)) or step.get_flag("add_indicator"):
        raise step.make_unsupported_error("adds indicator columns, or replaces a value besides NaN")
    if any(
        isinstance(value, float) and math.isnan(value) for value in step.get_items("statistics_")
    ):
        raise step.make_unsupported_error("drops a column that had no values")
    message = "SimpleImputer is left out, so an input that is NaN gives outputs that are NaN"
    context.add_warning("assumed", step.path, message, "Fill in missing values first.")


def _read_column_transformer(step: Estimator, context: ImportContext) -> AffineMap:
    """Return the concatenation of each branch's map of its columns."""
    step.check_fitted("transformers_")
    names = get_feature_names(step)
    width = step.stub.attributes.get("n_features_in_", step.get_value("_n_features"))
    branches = step.get_items("transformers_")
    if type(width) is not int or width < 1 or len(branches) > _MAX_BRANCHES:
        raise step.make_unsupported_error("has no column count, or too many branches")
    if step.get_value("transformer_weights") is not None:
        raise step.make_unsupported_error("has transformer_weights")
    _check_size(width, width, step)
    blocks, biases, column_count = [], [], 0
    pairs = np.full((width, 2), np.nan)
    for index, branch in enumerate(branches):
        match branch:
            case (_, str("drop"), _):
                continue
            case (str() as name, transformer, columns):
                indexes = _resolve_columns(step, name, columns, names, width)
            case _:
                raise step.make_unsupported_error(f"has an invalid transformers_[{index}]")
        if not indexes:
            continue
        combined = AffineMap(np.ones(len(indexes)), np.zeros(len(indexes)), step)
        is_passthrough = isinstance(transformer, str) and transformer == "passthrough"
        child_name = f"transformers_[{index}]"
        steps = [] if is_passthrough else list_steps(step.make_child(transformer, child_name))
        if any(child.name == step.name for child in steps):
            raise step.make_unsupported_error("contains another one")
        maps = read_affine_maps(steps, context)
        for affine_map in maps:
            if affine_map.bounds:
                raise affine_map.step.make_unsupported_error("clips only some of the columns")
            combined = combined.append_map(affine_map)
        if maps and INPUT_SCALE_KEY in maps[0].metadata:
            pairs[indexes] = maps[0].metadata[INPUT_SCALE_KEY]
        column_count += len(combined.biases)
        _check_size(width, column_count, step)
        blocks.append(np.zeros((width, len(combined.biases))))
        np.add.at(blocks[-1], indexes, combined.matrix)
        biases.append(combined.biases)
    if not blocks:
        raise step.make_unsupported_error("drops every column")
    return AffineMap(
        np.hstack(blocks), np.concatenate(biases), step, metadata=make_scale_metadata(*pairs.T)
    )


def _resolve_columns(
    step: Estimator, branch_name: str, columns: Any, names: list[str], width: int
) -> list[int]:
    """Return the input indexes of a branch. Releases from 1.1 store them for any selector."""
    stored = step.get_value("_transformer_to_input_indices")
    columns = stored.get(branch_name, columns) if isinstance(stored, dict) else columns
    match columns:
        case PickleStub(name="slice", args=(int() | None, int() | None, None)):
            return list(range(width)[slice(*columns.args or ())])
    items = list_array_items(columns)
    if items is not None and len(items) <= width:
        if len(items) == width and all(type(item) is bool for item in items):
            return [index for index, item in enumerate(items) if item]
        index_by_key = {key: key % width for key in range(-width, width)}
        index_by_name = {name: index for index, name in enumerate(names)}
        if all(type(item) is int and item in index_by_key for item in items):
            return [index_by_key[item] for item in items]
        if all(type(item) is str and item in index_by_name for item in items):
            return [index_by_name[item] for item in items]
    raise step.make_unsupported_error("selects columns by neither their names nor their indexes")


_READERS: dict[str, Callable[[Estimator, ImportContext], AffineMap | None]] = {
    "StandardScaler": _read_standard_scaler,
    "RobustScaler": _read_robust_scaler,
    "MinMaxScaler": _read_min_max_scaler,
    "MaxAbsScaler": _read_max_abs_scaler,
    "PCA": _read_projection,
    "IncrementalPCA": _read_projection,
    "TruncatedSVD": _read_projection,
    "FunctionTransformer": _read_function_transformer,
    "SimpleImputer": _read_imputer,
    "ColumnTransformer": _read_column_transformer,
}
