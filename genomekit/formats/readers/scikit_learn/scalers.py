"""The options `scaler` and `target_scaler`: transformers that are not part of a pipeline."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from genomekit.errors import GenomekitError, InvalidError, UsageError
from genomekit.formats.containers.siblings import filter_pickles
from genomekit.formats.containers.source import Source
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.layered.pickled_objects import NO_VALUE
from genomekit.formats.readers.scikit_learn.discovery import discover_estimators
from genomekit.formats.readers.scikit_learn.estimators import Estimator, list_steps
from genomekit.formats.readers.scikit_learn.transformers import read_affine_maps

_MAX_SIBLING_COUNT = 20
_MAX_SIBLING_BYTES = 2**20
_TARGET_KEY = re.compile("(?i)(?<![a-z])(?:y|target|out|output|label)s?(?![a-z])|yscaler|scalery")


def list_option_steps(
    option: str, transformers: Mapping[str, Estimator], context: ImportContext
) -> list[Estimator]:
    """Return the steps that `option` names among `transformers`, or as other files.

    Raises `UsageError` for a value that is neither.
    """
    steps = []
    for reference in context.options.get(option, ()):
        if reference in transformers:
            steps += list_steps(transformers[reference])
        elif reference != NO_VALUE:
            steps += list_steps(_read_transformer_file(option, reference, transformers, context))
    return steps


def record_unsettled_scalers(
    transformers: Mapping[str, Estimator],
    input_count: int | None,
    target_count: int | None,
    context: ImportContext,
) -> None:
    """Record a guess for each option that `transformers`, which no pipeline applies, call for.

    `input_count` is None for a model that scales its own inputs. `target_count` is the number of
    outputs of a regressor, and None for a classifier.
    """
    named_keys = {key for keys in context.options.values() for key in keys}
    widths = {key: _get_widths(item) for key, item in transformers.items() if key not in named_keys}
    target_keys = [key for key in widths if widths[key] == (target_count, target_count)]
    input_keys = [key for key in widths if key not in target_keys or target_count == input_count]
    likely_targets = [
        k for k in target_keys if k not in input_keys or _TARGET_KEY.search(Path(k).name)
    ][:1]
    likely_targets = likely_targets or target_keys[1:2]  # As in (model, x_scaler, y_scaler).
    if input_keys and "scaler" not in context.options:
        likely_keys: list[str] = []
        for key in reversed(input_keys):
            if (pair := widths[key]) and pair[1] == input_count and key not in likely_targets:
                likely_keys.insert(0, key)
                input_count = pair[0]
        _record_guess("scaler", "inputs", input_keys, likely_keys, transformers, context)
    if target_keys and "target_scaler" not in context.options:
        _record_guess(
            "target_scaler", "targets", target_keys, likely_targets, transformers, context
        )


def record_unsettled_statistics(
    statistics: Mapping[str, int | None],
    input_count: int | None,
    target_count: int | None,
    context: ImportContext,
) -> None:
    """Record a guess if one of `statistics`, which are lengths by key, fits the inputs or targets.

    The counts are those of `record_unsettled_scalers`.
    """
    for option, subject, count in (
        ("scaler", "inputs", input_count),
        ("target_scaler", "targets", target_count),
    ):
        keys = [
            key
            for key, length in statistics.items()
            if length in (count, None) and bool(_TARGET_KEY.search(key)) == (subject == "targets")
        ]
        if count and keys and _is_unanswered(option, context):
            context.record_guess(
                f"the file does not specify whether the {subject} are scaled by "
                f"{', '.join(keys[:8])}",
                f"Scale them yourself and pass --option {option}={NO_VALUE}, or save a Pipeline.",
                f"$.{keys[0]}",
                **{option: NO_VALUE},
            )


def read_sibling_scalers(model_path: Path, widths: Collection[int]) -> dict[str, Estimator]:
    """Return, by path, the scalers of one of `widths` columns in files beside `model_path`."""
    paths = sorted(path for path in model_path.parent.glob("*") if path.name != model_path.name)
    # Compression hides the class, so the file's name counts too.
    named_paths = (path for path in paths if "scaler" in path.name.lower() and path.is_file())
    scalers = {}
    for path in sorted({*filter_pickles(paths, b"Scaler"), *named_paths})[:_MAX_SIBLING_COUNT]:
        with suppress(GenomekitError, OSError):
            if path.stat().st_size > _MAX_SIBLING_BYTES:
                continue
            saved = discover_estimators(Source.from_file(path), set())
            scaler = saved.transformers.get("")
            if scaler and (pair := _get_widths(scaler)) and pair[1] in widths:
                scalers[str(path)] = scaler
    return scalers


def _is_unanswered(option: str, context: ImportContext) -> bool:
    return option not in context.options and option not in context.suggested_options


def _record_guess(
    option: str,
    subject: str,
    keys: list[str],
    likely_keys: list[str],
    transformers: Mapping[str, Estimator],
    context: ImportContext,
) -> None:
    listing = ", ".join(f"{key} ({transformers[key].name})" for key in keys[:8])
    context.record_guess(
        f"the file does not specify whether the model's {subject} pass through {listing}",
        f"Pass --option {option}={','.join(likely_keys) or keys[0]} if so, "
        f"or --option {option}={NO_VALUE}.",
        transformers[keys[0]].path,
        **{option: ",".join(likely_keys) or NO_VALUE},
    )


def _get_widths(transformer: Estimator) -> tuple[int, int] | None:
    """Return the numbers of input and output columns, if they are known."""
    try:
        maps = read_affine_maps(list_steps(transformer), ImportContext())
    except InvalidError:
        width = transformer.get_value("n_features_in_")
        return (1, 1) if type(width) is int and width == 1 else None  # It may transform a target.
    return (len(maps[0].weights), len(maps[-1].biases)) if maps else None


def _read_transformer_file(
    option: str, reference: str, keys: Iterable[str], context: ImportContext
) -> Estimator:
    path = Path(reference)
    if not path.is_file():
        choices = ", ".join([*keys, NO_VALUE][-9:])
        raise UsageError(f"{option}={reference!r} is neither a file nor one of: {choices}")
    context.sibling_files.add(path)
    try:
        transformers = discover_estimators(
            Source.from_file(path), context.sibling_files
        ).transformers
    except InvalidError as error:
        raise UsageError(f"{option}={reference!r}: {error.problems[0].message}") from None
    if len(transformers) != 1:
        raise UsageError(f"{option}={reference!r} has {len(transformers)} transformers, expected 1")
    return next(iter(transformers.values()))
