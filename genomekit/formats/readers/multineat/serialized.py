"""Read pickled genomes, whose state is a string from the C++ serializer of their release.

Up to 0.5 that is a Boost text archive, and from 0.6 a token stream of MultiNEAT's own. The release
on PyPI uses the JSON of the library cereal, which its `Genome.Serialize` also returns.
"""

import json
import struct
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from genomekit.errors import InvalidError, UnsupportedError
from genomekit.formats.containers.pickles import has_pickle_signature, peek_pickle, read_pickles
from genomekit.formats.containers.source import Source
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.fields import parse_fitness, parse_integer, parse_token
from genomekit.formats.plugin import Contents, ImportContext
from genomekit.formats.readers.multineat.genomes import GeneBlock, list_entries

_SAVE_HINT = "Unpickle it with MultiNEAT, and write it as text with its method Save(path)."
_MAX_VISITS = 200_000
# A neuron is id, type, a, b, time_constant, bias, x, y, activation and split_y. A link is source,
# target, innovation, recurrent and weight. These are their types, where `d` is a double.
_NEURON_TYPES, _LINK_TYPES = "iiddddiiid", "iiiid"
_NEURON_TEXT_ORDER = 0, 1, 9, 8, 2, 3, 4, 5


class _GenomeState(NamedTuple):
    key: object
    neurons: list[list[Any]]
    links: list[list[Any]]
    fitness: object
    is_leak_clamped: bool = False


def is_serialized(source: Source) -> bool:
    """Return whether `source` is a pickle of MultiNEAT's objects, or the JSON of `Serialize`."""
    if has_pickle_signature(source.data):
        return peek_pickle(source) is not None and any(_iterate_stubs(read_pickles(source)))
    match source.json:
        case {"value0": {"value1": [{"value10": _}, *_], "value2": list()}}:
            return True
    return False


def read_serialized(source: Source, context: ImportContext) -> Contents:
    """List the genomes in `source`, alone or in lists, tuples and dicts."""
    if not has_pickle_signature(source.data):
        return list_entries([_parse_state(source.text, "$")])
    stubs = list(_iterate_stubs(read_pickles(source)))
    states = [stub.state for stub in stubs if stub.name == "Genome"]
    if stubs and not states:
        message = f"the pickle contains {stubs[0]!r}, and only a pickled Genome can be read"
        raise UnsupportedError.from_problem("unsupported", "$", message, _SAVE_HINT)
    if sum(len(state) for state in states if isinstance(state, str | bytes)) > len(source.data):
        message = "the pickle repeats the state of a genome"
        raise InvalidError.from_problem("too-large", "$", message, _SAVE_HINT)
    return list_entries([_parse_state(state, f"genome {i}") for i, state in enumerate(states)])


def _iterate_stubs(values: list[Any]) -> Iterator[PickleStub]:
    """Yield each distinct object of MultiNEAT in `values`, in breadth-first order."""
    queue, seen_ids = list(values), set()
    for value in islice(queue, _MAX_VISITS):  # The loop appends the children of each container.
        if id(value) in seen_ids:
            continue
        seen_ids.add(id(value))
        if isinstance(value, PickleStub) and "multineat" in value.module.lower():
            yield value
        elif isinstance(value, list | tuple | dict):
            queue += value.values() if isinstance(value, dict) else value


def _parse_state(state: Any, path: str) -> GeneBlock:
    try:
        text = state.decode("latin-1") if isinstance(state, bytes) else state
        parse: Callable[[str], _GenomeState] = _parse_token_stream
        if text.lstrip().startswith("{"):
            parse = _parse_cereal_json
        elif text.startswith("22 serialization::archive"):
            parse = _parse_boost_archive
        key, neurons, links, fitness, is_leak_clamped = parse(text)
        lines = [["Neuron", *(values[index] for index in _NEURON_TEXT_ORDER)] for values in neurons]
        lines += [["Link", *values] for values in links]
    except ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error:
        message = "the genome's state is corrupt or truncated, or has traits"
        raise InvalidError.from_problem("damaged", path, message, _SAVE_HINT) from None
    return GeneBlock(
        is_genome=True,
        key=parse_integer(key),
        path=path,
        lines=[(list(map(str, line)), f"{path}, gene {i}") for i, line in enumerate(lines)],
        fitness=parse_fitness(fitness) or None,  # It is 0 until the genome is evaluated.
        is_leak_clamped=is_leak_clamped,
    )


def _parse_cereal_json(text: str) -> _GenomeState:
    key, neurons, links, _, _, fitness, *_ = json.loads(text)["value0"].values()
    # Each gene starts with its traits.
    genes = ([list(gene.values())[1:] for gene in genes] for genes in (neurons, links))
    return _GenomeState(key, next(genes), next(genes), fitness)


def _parse_boost_archive(text: str) -> _GenomeState:
    """Parse an archive, where the first object of each class follows two numbers about it."""
    tokens = map(parse_token, text.split())
    key, tables = _take_values(tokens, 6)[-1], []
    for types in _NEURON_TYPES, _LINK_TYPES:
        _, _, count, _ = _take_values(tokens, 4)
        _take_values(tokens, 2 if count else 0)
        tables.append([_take_values(tokens, len(types)) for _ in range(count)])
    return _GenomeState(key, tables[0], tables[1], _take_values(tokens, 3)[-1])


def _parse_token_stream(text: str) -> _GenomeState:
    """Parse integers, where a double is its 64 bits and each gene ends with its trait count."""
    tokens = map(int, text.split())

    def take_fields(types: str) -> list[Any]:
        return [
            struct.unpack("<d", struct.pack("<Q", value))[0] if code == "d" else value
            for code, value in zip(types, _take_values(tokens, len(types)), strict=True)
        ]

    (key,), tables = take_fields("i"), []
    for types in _NEURON_TYPES, _LINK_TYPES:
        (count,) = take_fields("i")
        # A trait's name is not an integer, so a gene that has one raises `ValueError`.
        tables.append([take_fields(f"{types}i")[:-1] for _ in range(count)])
    return _GenomeState(key, tables[0], tables[1], take_fields("iiid")[-1], is_leak_clamped=True)


def _take_values(tokens: Iterator[Any], count: int) -> list[Any]:
    values = list(islice(tokens, count))
    if len(values) < count:
        raise ValueError(f"expected {count} more values, got {len(values)}")
    return values
