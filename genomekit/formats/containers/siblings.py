"""Files that belong to a model and lie beside it. None is opened by a name from the model file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from genomekit.errors import InvalidError
from genomekit.formats.containers.archives import parse_npy
from genomekit.formats.containers.pickles import has_pickle_signature
from genomekit.formats.containers.source import Source
from genomekit.formats.containers.stubs import PickleStub


def filter_pickles(paths: Iterable[Path], class_name: bytes) -> Iterator[Path]:
    """Yield the readable regular files among `paths` that start like a pickled `class_name`."""
    for path in paths:
        with suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    header = file.read(256)
                if has_pickle_signature(header) and class_name in header:
                    yield path


def read_joblib_array(wrapper: PickleStub, model_path: Path) -> tuple[np.ndarray, Path]:
    """Return the array that joblib before 0.10 saved as `MODEL_01.npy` or the like, and its path.

    Only the number comes from `wrapper`. Raises `InvalidError` unless that is a regular file.
    """
    name = wrapper.attributes.get("filename")
    suffix = re.search(r"_[0-9]{2,6}\.npy\Z", name[-20:]) if isinstance(name, str) else None
    path = model_path.with_name(model_path.name + (suffix[0] if suffix else "_NN.npy"))
    if not suffix or not path.is_file(follow_symlinks=False):
        message = f"joblib saved each array separately, and {path.name} is missing or is a link"
        hint = "Copy the .npy files too, and start their names with that of the model file."
        raise InvalidError.from_problem("damaged", "$", message, hint)
    return parse_npy(Source.from_file(path).data, path.name), path
