"""A cheap test of a file's content for each reader, so that detection imports only a few.

A signature is a necessary condition: it must be true whenever a `detect` or a `resembles` of its
module is. It imports nothing from `readers`.
"""

import re
from collections.abc import Callable

from genomekit.formats.containers.archives import NPY_MAGIC, list_members
from genomekit.formats.containers.pickles import has_pickle_signature
from genomekit.formats.containers.source import Source

_NODE_WORDS = "node", "neuron", "unit", "vert"
# The module has had the underscore since scikit-learn 0.22.
_MLP_MODULE = re.compile(rb"sklearn\.neural_network\._?multilayer_perceptron")


def has_sklearn_mlp(source: Source) -> bool:
    """Return whether `source` is a pickle that refers to scikit-learn's MLP classes."""
    return has_pickle_signature(source.data) and _MLP_MODULE.search(source.data) is not None


def _has_member(source: Source, *suffixes: str) -> bool:
    return any(name.lower().endswith(suffixes) for name in list_members(source))


def _has_text(source: Source, *keywords: str) -> bool:
    return bool(source.head) and any(keyword in source.text for keyword in keywords)


def _has_head_keyword(source: Source, *lower_case_keywords: str) -> bool:
    return any(map(source.head.lower().__contains__, lower_case_keywords))


def _has_pickled_name(source: Source, *names: bytes) -> bool:
    return has_pickle_signature(source.data) and any(name in source.data for name in names)


def _is_plain_text(source: Source) -> bool:
    return bool(source.head) and source.json is None and not has_pickle_signature(source.data)


SIGNATURES: dict[str, Callable[[Source], bool]] = {
    "keras_model": lambda source: (
        source.data.startswith(b"\x89HDF")
        or _has_member(source, "model.weights.h5")
        or _has_text(source, '"class_name"')
    ),
    "layered": lambda source: (
        has_pickle_signature(source.data)
        or _has_member(source, ".npy", "/data.pkl")
        or source.data.startswith(NPY_MAGIC)
        or source.data[4:10] == b'\0\0\0\0{"'
        or (source.json is not None and bool(re.search(r"\[\s*\[", source.text)))
    ),
    "mario": lambda source: _is_plain_text(source) and "done" in source.head,
    "multineat": lambda source: (
        _has_head_keyword(source, "genomestart", "nnstart", "neat_parametersstart", '"value0"')
        or _has_pickled_name(source, b"MultiNEAT", b"multineat")
    ),
    "native": lambda source: source.json is not None,
    "neat_python": lambda source: (
        _has_pickled_name(source, b"connections", b"node_evals", b"neurons", b"input_keys")
        or _has_text(source, "(key=", '"network_type"', '"topology"')
    ),
    "neat_text": lambda source: _has_head_keyword(
        source, "genomestart", "/* species", "/* organism"
    ),
    "neataptic": lambda source: _has_text(source, "squash"),
    "node_list": lambda source: (
        source.json is not None and any(map(source.text.lower().__contains__, _NODE_WORDS))
    ),
    "onnx": lambda source: source.data.startswith(b"\x08"),
    "pendulum_neat": lambda source: source.data[3:8:4] == b"\0\0",  # Two small uint32 counts.
    "scikit_learn": has_sklearn_mlp,
    "sharpneat": lambda source: (
        _has_head_keyword(source, "cyclic", "# input and output")
        or source.head.startswith("<")
        or _has_member(source, ".net")
    ),
    "stable_baselines": lambda source: _has_member(source, "policy.pth", "parameter_list"),
    "tensorneat": lambda source: _has_member(source, "conns.npy"),
    "wann": lambda source: _is_plain_text(source) and _has_head_keyword(source, "0", "nan"),
    "weight_vector": lambda source: (
        bool(source.head)
        or has_pickle_signature(source.data)
        or source.data.startswith(NPY_MAGIC)
        or _has_member(source, ".npy")
    ),
}
"""By the name of a module in `readers`. A module that is not listed is always imported."""
