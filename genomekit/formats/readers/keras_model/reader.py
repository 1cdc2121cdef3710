"""Construction of a layered model from a Keras file and its config."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from genomekit.errors import GenomekitError, InvalidError, UsageError
from genomekit.formats.containers import archives
from genomekit.formats.containers.source import Source
from genomekit.formats.custom_functions import sanitize_name
from genomekit.formats.plugin import Contents, Entry, ImportContext
from genomekit.formats.readers.keras_model import WEIGHTS_MEMBER, is_architecture
from genomekit.formats.readers.keras_model.activations import parse_release
from genomekit.formats.readers.keras_model.architecture import list_chain, parse_layer
from genomekit.formats.readers.keras_model.layers import check_supported, compose_layers
from genomekit.formats.readers.keras_model.weights import WeightsFile
from genomekit.formats.readers.keras_model.weights_only import build_dense_layers
from genomekit.model import LayeredModel

_CORRUPT_FILE_PROBLEM = "the Keras file is damaged", "Copy or save it again."
_MAX_SIBLINGS = 50
_MAX_SIBLING_BYTES = 2**20


def parse_model(source: Source, context: ImportContext) -> Contents:
    """Return the one network in a Keras file. Raises `InvalidError` if it is damaged."""
    if is_architecture(source.json):
        message = "the file is the architecture of a Keras model, and has no weights"
        hint = "Open the weights file, and pass this one with --config."
        raise InvalidError.from_problem("missing-field", "$", message, hint)
    with _translate_errors(*_CORRUPT_FILE_PROBLEM):
        if archives.list_members(source):
            file = WeightsFile(archives.read_member(source, WEIGHTS_MEMBER))
            config = _read_json_member(source, "config.json")
            file.release = str(_read_json_member(source, "metadata.json")["keras_version"])
        else:
            file = WeightsFile(source.data)
            config = Source(file.model_config.encode()).parse_json() if file.model_config else None
    if config is not None:
        return Contents([Entry(0, partial(_build_model, file, config, _CORRUPT_FILE_PROBLEM))])
    if context.config is None:
        return Contents([Entry(0, partial(_build_weights_only, file, source.path))])
    config = _read_config(context.config)
    mismatch = f"the weights do not fit {context.config.name}", "Pass the config of this model."
    return Contents([Entry(0, partial(_build_model, file, config, mismatch))])


def _read_config(path: Path) -> Any:
    """Return the architecture in the file at `path`, or raise `UsageError`."""
    try:
        config = Source.from_file(path).parse_json()
    except InvalidError as error:
        cause = f"{error.problems[0].path}: {error.problems[0].message}"
    else:
        if is_architecture(config):
            return config
        cause = "it lacks class_name or config.layers"
    raise UsageError(f"config={path} is not the result of model.to_json() ({cause})")


def _read_json_member(source: Source, name: str) -> Any:
    return Source(archives.read_member(source, name)).parse_json()


def _build_model(
    file: WeightsFile, config: Any, failure: tuple[str, str], context: ImportContext
) -> LayeredModel:
    """Build the model `config`. `failure` has the message and the hint if that is malformed."""
    for name in sorted(context.options.keys() & {"activations", "layers"}):
        raise UsageError(f"the option {name} is for weights without a config, and this has one")
    with _translate_errors(*failure):
        model = parse_layer(config)
        chain = list_chain(model, context)
        for layer in chain:
            check_supported(layer)
        file.assign_weights(model)
        release = config.get("keras_version") or file.release
        layers, metadata = compose_layers(chain, parse_release(release), context)
    provenance = context.build_provenance("Keras", release and sanitize_name(release))
    return LayeredModel(layers=layers, metadata=metadata, provenance=provenance)


def _build_weights_only(
    file: WeightsFile, path: Path | None, context: ImportContext
) -> LayeredModel:
    if "output" in context.options:
        raise UsageError("the option output needs a config. Without one, pass the option layers.")
    config_path = None if context.options or path is None else _find_config(file, path)
    if config_path is not None and not context.structure_only:
        context.record_guess(
            f"the file has only weights, and they fit the architecture in {config_path.name}",
            "If that is this model's, pass it with --config.",
            config=config_path,
        )
        context.raise_unsettled()
    layers = build_dense_layers(file, context)
    provenance = context.build_provenance("Keras", file.release and sanitize_name(file.release))
    return LayeredModel(layers=layers, provenance=provenance)


def _find_config(file: WeightsFile, weights_path: Path) -> Path | None:
    """Return a JSON file beside `weights_path` that fits `file`, preferably of the same name.

    It is only suggested, since the shapes of the weights prove nothing about the activations.
    """
    stem = weights_path.name.partition(".")[0]
    paths = sorted(weights_path.parent.glob("*.json"), key=lambda path: (path.stem != stem, path))
    for path in islice(paths, _MAX_SIBLINGS):
        with suppress(GenomekitError, OSError):
            if path.is_file() and path.stat().st_size <= _MAX_SIBLING_BYTES:
                _build_model(
                    file, Source.from_file(path).json, _CORRUPT_FILE_PROBLEM, ImportContext()
                )
                return path
    return None


@contextmanager
def _translate_errors(message: str, hint: str) -> Iterator[None]:
    """Convert the errors that a malformed config causes to `InvalidError`."""
    try:
        with np.errstate(all="ignore"):
            yield
    except GenomekitError:
        raise
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise InvalidError.from_problem(
            "damaged", "$", f"{message} ({cause[:200]})", hint
        ) from None
