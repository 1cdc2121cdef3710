"""The members of a saved agent: `data`, which is JSON with pickles inside, and `policy.pth`."""

import binascii
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from genomekit.errors import InvalidError, UnsupportedError
from genomekit.formats.containers.archives import list_members, read_member
from genomekit.formats.containers.compression import make_corruption_error
from genomekit.formats.containers.pickles import unpickle
from genomekit.formats.containers.source import Source
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.custom_functions import sanitize_name
from genomekit.formats.fields import Fields
from genomekit.formats.readers.layered.torch_file import read_torch_file

_PICKLE_KEY = ":serialized:"


@dataclass(frozen=True)
class SavedAgent:
    """The attributes of the algorithm in `data`, and the policy's state_dict in `tensors`."""

    data: Fields
    tensors: dict[str, np.ndarray]
    release: str | None
    path: Path | None

    def read_value(self, name: str) -> Any:
        """Return the attribute `name`, or None. A pickled one is read as data, and never run."""
        value = self.data.get(name)
        if not isinstance(value, dict) or _PICKLE_KEY not in value:
            return value
        with _locate_errors(f"data, {name}"):
            try:
                pickle = binascii.a2b_base64(value[_PICKLE_KEY])
            except TypeError, ValueError:
                raise make_corruption_error("the pickle is not valid Base64") from None
            return unpickle(pickle).value


def read_agent(source: Source) -> SavedAgent:
    """Read the archive `source`, whose members may be in a directory. Raises `InvalidError`."""
    members = list_members(source)
    policy_name = next((name for name in members if name.split("/")[-1] == "policy.pth"), "")
    directory = policy_name.removesuffix("policy.pth")
    if not policy_name and any(name.endswith("parameter_list") for name in members):
        message = "the file is from Stable Baselines 2, for TensorFlow"
        hint = "Save the arrays of `model.get_parameters()` with `numpy.savez`, and read that."
        raise UnsupportedError.from_problem("unsupported", "$", message, hint)
    if not policy_name or f"{directory}data" not in members:
        message = "the file is not a complete zip archive with the members data and policy.pth"
        raise make_corruption_error(message)
    with _locate_errors("data"):
        data = Source(read_member(source, f"{directory}data")).parse_json()
        if not isinstance(data, dict):
            raise make_corruption_error("expected a JSON object")
    with _locate_errors("policy.pth"):
        tensors = dict(read_torch_file(Source(read_member(source, policy_name))).arrays)
    release = None
    if (version_name := f"{directory}_stable_baselines3_version") in members:
        release = read_member(source, version_name).decode("latin-1")
    return SavedAgent(data, tensors, release, source.path)


def get_mapping(value: object) -> Fields:
    """Return the items of a pickled dict or `OrderedDict`, or none for any other value."""
    entries = value.entries if isinstance(value, PickleStub) else value
    return entries if isinstance(entries, dict) else {}


def get_class_name(value: object) -> str | None:
    """Return the name of a pickled class, which cloudpickle may have stored with its code."""
    match value:
        case (
            PickleStub(args=None, name=name)
            | PickleStub(name="_make_skeleton_class", args=(_, str() as name, *_))
        ):
            return sanitize_name(name)
    return None


@contextmanager
def _locate_errors(location: str) -> Iterator[None]:
    """Put `location`, which is inside the archive, in front of the path of each problem."""
    try:
        yield
    except InvalidError as error:
        raise type(error)(
            replace(problem, path=f"{location}, {problem.path}".removesuffix(", $"))
            for problem in error.problems
        ) from None
