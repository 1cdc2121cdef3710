"""Read SharpNEAT 4's `.net` files, and `.pop` archives of them."""

import re
from functools import partial
from itertools import takewhile
from pathlib import PurePosixPath

from genomekit.errors import InvalidError
from genomekit.formats.builder import GenomeBuilder
from genomekit.formats.containers.archives import list_members, read_member
from genomekit.formats.containers.compression import make_corruption_error
from genomekit.formats.containers.source import Source
from genomekit.formats.fields import parse_integer, parse_token, truncate_repr
from genomekit.formats.plugin import MAX_IO_COUNT, Contents, Entry, ImportContext
from genomekit.formats.readers.sharpneat.activations import V4_ACTIVATIONS, apply_scheme
from genomekit.model import Activation, Genome
from genomekit.model.base import MAX_STEPS

_TokenizedLine = tuple[list[str], str]
"""The tokens and the path of a line."""

# A few bytes can declare any number of inputs and outputs, so the file's size limits it.
_BASE_IO_LIMIT, _IO_NODES_PER_CHARACTER = 10_000, 10


def is_net_file(source: Source) -> bool:
    """Return whether `source` starts with two counts and an activation scheme."""
    header = "\n".join(" ".join(tokens) for tokens, _ in _tokenize_lines(source.head, "")[:2])
    return re.match(r"-?\d+ -?\d+\na?cyclic", header, re.IGNORECASE) is not None


def list_net_members(source: Source) -> list[str]:
    """Return the `.net` files in the archive `source`, except the `._*` files that macOS adds."""
    return [
        name
        for name in list_members(source)
        if name.lower().endswith(".net") and not PurePosixPath(name).name.startswith("._")
    ]


def read_net_file(source: Source, context: ImportContext) -> Contents:
    """List the one genome in the `.net` file `source`."""
    return Contents([Entry(0, partial(_build_genome, source.text, "", None))])


def read_pop_file(source: Source, context: ImportContext) -> Contents:
    """List the genomes in the archive `source`. A member's file name is its genome's key."""

    def build_member(name: str, context: ImportContext) -> Genome:
        text = read_member(source, name).decode("utf-8-sig", errors="replace")
        key = parse_integer(parse_token(PurePosixPath(name).stem))
        return _build_genome(text, f"{truncate_repr(name)}, ", key, context)

    members = enumerate(list_net_members(source))
    return Contents([Entry(index, partial(build_member, name)) for index, name in members])


def _tokenize_lines(text: str, path_prefix: str) -> list[_TokenizedLine]:
    lines = enumerate((line.partition("#")[0].split() for line in text.splitlines()), 1)
    return [(tokens, f"{path_prefix}line {number}") for number, tokens in lines if tokens]


def _build_genome(text: str, path_prefix: str, key: int | None, context: ImportContext) -> Genome:
    builder = GenomeBuilder("SharpNEAT", context.functions)
    lines = _tokenize_lines(text, path_prefix)
    function_index = next((i for i in range(2, len(lines)) if _is_function(lines[i][0])), None)
    if function_index is None:
        message = "the network is truncated: it has no activation function"
        path = lines[-1][1] if lines else f"{path_prefix}line 1"
        raise make_corruption_error(message, path)

    tokens, counts_path = lines[0]
    input_count = output_count = None
    if fields := builder.parse_tokens(tokens, "inputs outputs", counts_path):
        input_count = builder.read_count(fields, "inputs", counts_path, MAX_IO_COUNT)
        output_count = builder.read_count(fields, "outputs", counts_path, MAX_IO_COUNT)
    step_count = _read_step_count(builder, *lines[1])
    for tokens, path in lines[2:function_index]:
        if fields := builder.parse_tokens(tokens, "source target weight", path):
            source = builder.read_integer(fields, "source", path)
            target = builder.read_integer(fields, "target", path)
            builder.add_connection(
                source, target, builder.read_number(fields, "weight", path), path
            )
    activation = _read_activation(builder, lines[function_index:])

    if input_count and output_count:
        io_count = input_count + output_count
        if io_count > _BASE_IO_LIMIT + _IO_NODES_PER_CHARACTER * len(text):
            message = (
                f"{input_count:,} inputs and {output_count:,} outputs exceed the limit for a file "
                f"of {len(text):,} characters"
            )
            raise InvalidError.from_problem(
                "too-large", counts_path, message, "Correct the counts."
            )
        builder.inputs = list(range(input_count))
        builder.outputs = list(range(input_count, io_count))
        node_ids = {node_id for edge in builder.list_edges() for node_id in edge if node_id >= 0}
        builder.nodes = {
            node_id: {} if node_id < input_count else {"activation": activation}
            for node_id in sorted(node_ids.union(range(io_count)))
        }
        builder.check_connections(allow_duplicates=True)
        apply_scheme(builder, set(builder.inputs), step_count)
    return builder.finish_import(context, "4", key=key)


def _is_function(tokens: list[str]) -> bool:
    return len(tokens) == 2 and tokens[0].isdigit() and tokens[1][0].isalpha()


def _is_node_function(tokens: list[str]) -> bool:
    return len(tokens) == 2 and all(map(str.isdigit, tokens))


def _read_activation(builder: GenomeBuilder, lines: list[_TokenizedLine]) -> Activation:
    """Validate the list of functions at the start of `lines`, and return function 0.

    A later section may assign a function to each node. SharpNEAT's reader stops before it, and
    applies function 0 to every node.
    """
    functions = takewhile(lambda line: not _is_node_function(line[0]), lines)
    for expected_id, (tokens, path) in enumerate(functions):
        if builder.parse_tokens(tokens, "id name", path) and tokens[0] != str(expected_id):
            message = f"expected function id {expected_id}, got {truncate_repr(tokens[0])}"
            builder.add_error("bad-value", path, message, "Number the functions from 0.")
    (_, name), path = lines[0]
    return builder.resolve_activation(name, V4_ACTIVATIONS, path)


def _read_step_count(builder: GenomeBuilder, tokens: list[str], path: str) -> int | None:
    """Return the steps per call of the cyclic scheme, or None for the acyclic one."""
    if tokens[0].lower() == "acyclic":
        return None
    if tokens[0].lower() != "cyclic":
        message = f"expected acyclic or cyclic, got {truncate_repr(tokens[0])}"
        builder.add_error("bad-value", path, message, "Write `acyclic`, or `cyclic` and the steps.")
    elif fields := builder.parse_tokens(tokens, "cyclic steps", path):
        return builder.read_count(fields, "steps", path, MAX_STEPS) or 1
    return 1
