"""The reader of genomekit's own JSON, which reports all of a document's problems together."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from genomekit.errors import InvalidError, Problem, ProblemCode, suggest_name
from genomekit.formats.containers.source import Source
from genomekit.formats.custom_functions import fill_placeholders
from genomekit.formats.fields import truncate_repr
from genomekit.formats.plugin import Contents, Entry, Format, ImportContext
from genomekit.model import Model, Population
from genomekit.model.field_problems import convert_validation_error
from genomekit.model.layered import find_label_problems, find_layer_shape_problems
from genomekit.model.population import MINIMIZE_KEY, NETWORK_KINDS
from genomekit.model.records import FORMAT_VERSION, find_example_problems
from genomekit.model.topology import Topology

DOCUMENT_KINDS: dict[str, type[Model | Population]] = {**NETWORK_KINDS, "population": Population}


def is_native(source: Source) -> bool:
    """Return whether `source` is a JSON object with genomekit's `format` or one of its kinds."""
    data = source.json
    return isinstance(data, dict) and (
        data.get("format") == "genomekit" or data.get("kind") in tuple(DOCUMENT_KINDS)
    )


def _read_native(source: Source, context: ImportContext) -> Contents:
    document = parse_document(source.parse_json())
    if not isinstance(document, Population):
        return Contents([Entry(0, partial(_restore_guesses, document), document.fitness)])
    entries = [
        Entry(index, partial(_restore_guesses, member), member.fitness, member.key)
        for index, member in enumerate(document.members)
    ]
    minimize = document.metadata.get(MINIMIZE_KEY, False)
    is_minimized = None if minimize is None else minimize is True
    if context.functions:
        members = [fill_placeholders(member, context.functions) for member in document.members]
        document = document.model_copy(update={"members": tuple(members)})
    return Contents(entries, document.generation, document, is_minimized)


def _restore_guesses(model: Model, context: ImportContext) -> Model:
    model = fill_placeholders(model, context.functions)
    for guess in model.provenance.unresolved if model.provenance else ():
        hint = "" if "--function " in guess else "Import the original file again."
        context.record_guess(guess.removesuffix("."), hint, "$.provenance.unresolved")
    return model


def parse_document(data: Any) -> Model | Population:
    """Validate `data`. Raises `InvalidError` with all header, field and structure problems."""
    if not isinstance(data, dict):
        message = f"expected a JSON object, got {truncate_repr(data)}"
        raise InvalidError.from_problem("wrong-type", "$", message, "Start the file with {.")
    version = data.get("version")
    if type(version) is int and version > FORMAT_VERSION:
        message = f"the file has version {version}, and this genomekit reads up to {FORMAT_VERSION}"
        hint = "Upgrade genomekit."
        raise InvalidError.from_problem("version-too-new", "$.version", message, hint)
    problems = [
        Problem("missing-field", f"$.{name}", f"{name!r} is missing", f'Add "{name}": {value}.')
        for name, value in (("format", '"genomekit"'), ("version", FORMAT_VERSION))
        if name not in data
    ]
    kind = data.get("kind")
    if kind not in tuple(DOCUMENT_KINDS):  # The value may be unhashable.
        code: ProblemCode = "bad-value" if "kind" in data else "missing-field"
        message = f"the kind {truncate_repr(kind)} is unknown"
        problems.append(Problem(code, "$.kind", message, suggest_name(kind, DOCUMENT_KINDS)))
        kind = "layered" if "layers" in data else "population" if "members" in data else "genome"
        data = data | {"kind": kind}
    try:
        document = DOCUMENT_KINDS[kind].model_validate(data)
    except ValidationError as error:
        problems += convert_validation_error(error, DOCUMENT_KINDS[kind])
        # Pydantic skips the model validators when a field is invalid, so run their checks here.
        problems += _find_structure_problems(data)
    else:
        if type(version) is int and version < document.version:
            message = (
                f"a formula activation or a log-softmax requires version {document.version}, "
                f"got {version}"
            )
            hint = f'Write "version": {document.version}.'
            problems.append(Problem("bad-value", "$.version", message, hint))
    if problems:
        raise InvalidError(dict.fromkeys(problems))
    return document


def _find_structure_problems(data: dict[str, Any]) -> Iterator[Problem]:
    if data.get("kind") == "genome" and isinstance(data.get("nodes"), list):
        topology = _extract_topology(data)
        yield from topology.find_problems()
        if topology.inputs and topology.outputs:
            yield from _check_examples(data, (len(topology.inputs), len(topology.outputs)))
    elif data.get("kind") == "layered":
        shapes = [_get_weight_shape(layer) for layer in _get_objects(data, "layers")]
        yield from find_layer_shape_problems(shapes)
        if shapes and (first := shapes[0]) and (last := shapes[-1]):
            io_counts = first[0], last[1]
            labels = _get_list(data, "input_labels"), _get_list(data, "output_labels")
            yield from find_label_problems(*labels, io_counts)
            yield from _check_examples(data, io_counts)
    elif data.get("kind") == "population":
        for index, member in enumerate(_get_objects(data, "members")):
            for problem in _find_structure_problems(member) if "members" not in member else ():
                yield replace(problem, path=f"$.members[{index}]{problem.path.removeprefix('$')}")


def _check_examples(data: dict[str, Any], io_counts: tuple[int, int]) -> list[Problem]:
    examples = data["examples"] if isinstance(data.get("examples"), dict) else {}
    inputs, outputs = _get_list(examples, "inputs"), _get_list(examples, "outputs")
    return find_example_problems(inputs, outputs, io_counts)


def _extract_topology(data: dict[str, Any]) -> Topology:
    """Return the topology of a genome with invalid fields. An invalid id becomes None."""
    nodes, connections = _get_objects(data, "nodes"), _get_objects(data, "connections")

    def parse_ids(values: Iterable[Any]) -> list[int | None]:
        return [value if type(value) is int else None for value in values]

    return Topology(
        node_ids=parse_ids(node.get("id") for node in nodes),
        part_of=parse_ids(node.get("part_of") for node in nodes),
        inputs=parse_ids(_get_list(data, "inputs")),
        outputs=parse_ids(_get_list(data, "outputs")),
        sources=parse_ids(connection.get("source") for connection in connections),
        targets=parse_ids(connection.get("target") for connection in connections),
        gates=parse_ids(connection.get("gate") for connection in connections),
        enabled=[connection.get("enabled", True) is True for connection in connections],
        delayed=[connection.get("delayed", False) is not False for connection in connections],
    )


def _get_weight_shape(layer: dict[str, Any]) -> tuple[int, int] | None:
    rows = _get_list(layer, "weights")
    return (len(rows), len(rows[0])) if rows and isinstance(rows[0], list) else None


def _get_list(data: dict[str, Any], name: str) -> list[Any]:
    return value if isinstance(value := data.get(name), list) else []


def _get_objects(data: dict[str, Any], name: str) -> list[dict[str, Any]]:
    return [item if isinstance(item, dict) else {} for item in _get_list(data, name)]


NATIVE = Format(
    name="genomekit",
    summary="genomekit's own JSON: a genome, a layered model, a population or a checkpoint",
    detect=is_native,
    read=_read_native,
)
FORMATS = [NATIVE]
