"""Validation of a file or a network, with all problems collected in one report."""

import html
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from genomekit.errors import FileError, InvalidError, Problem
from genomekit.files import StrPath
from genomekit.formats.custom_functions import Functions
from genomekit.formats.fields import MAX_PROBLEMS
from genomekit.formats.load import ParsedFile, open_file
from genomekit.formats.plugin import Entry
from genomekit.formats.readers.native import NATIVE
from genomekit.graph.structure import compute_reachability
from genomekit.model import ACTIVATION_FUNCTIONS, Genome, LayeredModel, Model
from genomekit.model.activation import FORMULA_SHAPE

MAX_REPLAY_OPERATIONS = 10_000_000
"""The limit on steps × (nodes + connections). A few bytes can declare thousands of steps."""


@dataclass(frozen=True)
class Report:
    """The result of `validate`. Its truth value is `ok`.

    Attributes:
        problems: All errors and warnings.
        file: The path, or None for a network in memory.
        format: The name of the format, or None if the file could not be parsed.
    """

    problems: tuple[Problem, ...]
    file: str | None = None
    format: str | None = None

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def warnings(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "warning"]

    @property
    def ok(self) -> bool:
        """Whether there are no errors."""
        return not self.errors

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `genomekit validate --json` prints."""
        problems = [asdict(problem) for problem in self.problems]
        return {"file": self.file, "format": self.format, "ok": self.ok, "problems": problems}

    def __str__(self) -> str:
        lines = [f"{problem.severity} {problem}" for problem in self.errors + self.warnings]
        return "\n  ".join([self._format_title(), *lines])

    def _repr_html_(self) -> str:
        columns = ("severity", "code", "path", "message", "hint")
        rows = [list(columns)] if self.problems else []
        for problem in self.errors + self.warnings:
            rows.append([getattr(problem, column) for column in columns])
        cell = '<td style="text-align: left">{}</td>'
        table = "".join(
            f"<tr>{''.join(cell.format(html.escape(text)) for text in row)}</tr>" for row in rows
        )
        return f"<p><b>{html.escape(self._format_title())}</b></p><table>{table}</table>"

    def _format_title(self) -> str:
        counts = {"error": len(self.errors), "warning": len(self.warnings)}
        details = [self.format] if self.format else []
        details += [f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]
        status = f"{self.file or 'network'}: {'valid' if self.ok else 'invalid'}"
        return f"{status} ({', '.join(details)})" if details else status


def validate(
    subject: StrPath | Model,
    *,
    config: StrPath | None = None,
    select: int | None = None,
    format: str | None = None,
    functions: Functions | None = None,
    **options: Any,
) -> Report:
    """Check a file or a network. A defective or missing file gives a report, not an exception.

    Args:
        subject: The path of a file, or a network in memory.
        config: The saving tool's config file, for formats that have one.
        select: The key or index of the network to check. By default all are checked.
        format: The name of the format. By default it is detected from the content.
        functions: The formulas of custom activations, as in `load`.
        **options: The format's read options.

    Raises:
        UsageError: An argument or an option is invalid.
    """
    if isinstance(subject, Genome | LayeredModel):
        return Report(tuple(_find_network_problems(subject)))
    path = str(subject)
    try:
        file = open_file(
            subject,
            config=config,
            format=format,
            functions=functions,
            structure_only=True,
            **options,
        )
        entries = file.contents.selectable if select is None else [file.select_entry(select)]
        problems = [problem for entry in entries for problem in _find_entry_problems(file, entry)]
    except InvalidError as error:
        return Report(error.problems, path)
    except FileError as error:
        return Report((Problem("unreadable", "$", str(error), "Check the path."),), path)
    return Report(tuple(dict.fromkeys(problems)), path, file.format.name)


def _find_entry_problems(file: ParsedFile, entry: Entry) -> Iterator[Problem]:
    try:
        model, context = file.build_model(entry)
    except InvalidError as error:
        yield from error.problems
        return
    yield from context.problems
    is_member = len(file.contents.entries) > 1 or file.contents.population is not None
    for problem in _find_network_problems(model):
        # A path into the model is meaningless in another tool's file.
        if file.format.name != NATIVE.name:
            yield replace(problem, path=f"network {entry.key}" if is_member else "$")
        elif is_member:
            yield replace(problem, path=f"$.members[{entry.key}]{problem.path.removeprefix('$')}")
        else:
            yield problem


def _find_network_problems(model: Model) -> Iterator[Problem]:
    if isinstance(model, Genome):
        yield from islice(_find_structure_warnings(model), MAX_PROBLEMS)
    if model.is_runnable:
        yield from islice(_replay_examples(model), MAX_PROBLEMS)


def _find_structure_warnings(genome: Genome) -> Iterator[Problem]:
    downstream_ids, upstream_ids = compute_reachability(genome)
    for index, node_id in enumerate(genome.outputs):
        if node_id not in downstream_ids:
            message = f"no input reaches output {index} (node {node_id})"
            hint = "It ignores the inputs. Connect it, or check that this is the right network."
            yield Problem("unreachable-output", f"$.outputs[{index}]", message, hint, "warning")
    input_ids = set(genome.inputs)
    for index, node in enumerate(genome.nodes):
        if node.id not in upstream_ids and node.id not in input_ids and node.part_of is None:
            message = f"node {node.id} influences no output"
            hint = "It is harmless; `genomekit convert --simplify` removes it."
            yield Problem("dead-node", f"$.nodes[{index}]", message, hint, "warning")
        name = node.activation.name
        # A user may redefine a built-in name, so a formula can have any name.
        if name in ACTIVATION_FUNCTIONS and node.activation.shape not in (name, FORMULA_SHAPE):
            message = f"the activation of node {node.id} is named {name} but is {node.activation}"
            hint = "The name is only a label. To change the function, change `shape`."
            path = f"$.nodes[{index}].activation.name"
            yield Problem("misleading-name", path, message, hint, "warning")


def _replay_examples(model: Model) -> Iterator[Problem]:
    examples = model.examples
    if not examples:
        return
    replay_count = row_count = len(examples.inputs)
    if isinstance(model, Genome) and model.is_recurrent:
        node_cost = sum(node.activation.function.cost for node in model.nodes)
        max_steps = MAX_REPLAY_OPERATIONS // (node_cost + len(model.connections))
        replay_count = min(row_count, max(0, (max_steps - model.warmup) // model.steps))
    if replay_count < row_count:
        message = f"only {replay_count} of {row_count} examples were replayed, to limit the steps"
        yield Problem("not-replayed", "$.examples", message, "Store fewer examples.", "warning")
    if not replay_count:
        return
    from genomekit.runtime.network import Network  # Few files have examples.

    actual = Network(model)(examples.inputs[:replay_count])
    expected = examples.outputs[:replay_count]
    is_close = np.isclose(actual, expected, rtol=examples.tolerance, atol=examples.tolerance)
    for row, column in np.argwhere(~is_close).tolist():
        message = f"expected the output {expected[row][column]}, got {actual[row, column]}"
        hint = "If the network was changed on purpose, remove the examples."
        yield Problem("example-mismatch", f"$.examples.outputs[{row}][{column}]", message, hint)
