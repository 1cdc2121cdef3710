"""A mutable genome that a reader fills, checks by its tool's rules, rewrites and then builds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Self

from genomekit.errors import InvalidError, Problem, ProblemCode, suggest_name
from genomekit.formats.custom_functions import find_function, format_formula_hint, sanitize_name
from genomekit.formats.fields import FieldValidator, truncate_repr
from genomekit.formats.plugin import ImportContext
from genomekit.graph import algorithms
from genomekit.model import Activation, Genome
from genomekit.model.activation import IDENTITY, UnknownActivation

NodePair = tuple[int, int]

MAX_UNROLLED_SIZE = 1_000_000


def check_unrolled_size(step_count: int, size: int) -> None:
    """Raise `InvalidError` if `step_count` copies of `size` nodes and connections are too many."""
    if (step_count - 1) * size > MAX_UNROLLED_SIZE:
        message = (
            f"unrolling {step_count} steps creates over {MAX_UNROLLED_SIZE:,} nodes and connections"
        )
        raise InvalidError.from_problem("too-large", "$", message, "Use fewer steps.")


@dataclass(slots=True)
class PendingConnection:
    """The mutable fields of a `Connection`, and its `path` in the source file."""

    source: int
    target: int
    weight: float
    path: str = "$"
    enabled: bool = True
    innovation: int | None = None
    delayed: bool = False
    gate: int | None = None


class GenomeBuilder(FieldValidator):
    """The parts of a genome that was saved by `tool`.

    `functions` is `ImportContext.functions`, for a tool whose files name their activations.
    A sensor is an input or a bias node: a node whose value is set instead of computed.
    """

    def __init__(self, tool: str, functions: Mapping[str, Activation] | None = None) -> None:
        super().__init__()
        self.tool = tool
        self.functions = functions or {}
        self.inputs: list[int] = []
        self.outputs: list[int] = []
        self.nodes: dict[int, dict[str, Any]] = {}
        """The fields of each `Node`, by id."""
        self.connections: list[PendingConnection] = []
        self.steps = 1
        self.warmup = 0
        self._deferred_problems: dict[str, Problem] = {}
        """Warnings and unsupported features by message. They do not abort the import."""
        self._missing_names: dict[str, str] = {}
        """The name of each activation that has no formula, by the message of its problem."""
        self._next_helper_id: int | None = None

    def copy(self) -> Self:
        """Return a builder whose nodes and connections can be rewritten independently."""
        clone = copy(self)
        clone.nodes = {node_id: dict(fields) for node_id, fields in self.nodes.items()}
        clone.connections = list(map(copy, self.connections))
        clone._deferred_problems = dict(self._deferred_problems)
        return clone

    # Reading. An id or a name is None if its field was invalid, which is already recorded.

    def add_node(self, node_id: int | None, path: str, **fields: Any) -> None:
        if node_id in self.nodes:
            message = f"the node id {node_id} is used twice"
            self.add_error("duplicate-id", path, message, "Give each node a unique id.")
        elif node_id is not None:
            self.nodes[node_id] = fields

    def add_connection(
        self, source: int | None, target: int | None, weight: float, path: str, **fields: Any
    ) -> None:
        if source is not None and target is not None:
            self.connections.append(PendingConnection(source, target, weight, path, **fields))

    def resolve_activation(
        self, name: str | None, table: Mapping[str, Activation], path: str
    ) -> Activation:
        """Return the activation `name` from `functions` or `table`, or else a placeholder."""
        if name is None:
            return IDENTITY
        if activation := find_function(self.functions, name) or table.get(name):
            return activation
        return self.add_missing_function(name, f"is not built into {self.tool}", path, table)

    def add_missing_function(
        self, name: str, cause: str, path: str, choices: Collection[str] = ()
    ) -> Activation:
        """Record that the activation `name` has no formula, and return a placeholder.

        `cause` completes the sentence that starts with the name. `name` may misspell a choice.
        """
        name = sanitize_name(name)
        message = f"the activation {name!r} {cause}"
        if message not in self._missing_names:
            self._missing_names[message] = name
            hint = format_formula_hint(name)
            for match in get_close_matches(name, choices, n=1, cutoff=0.8):
                hint += f" Or did you mean {match!r}?"
            self.add_unsupported(path, message, hint, "unknown-function")
        return UnknownActivation("identity", name=name)

    def add_unknown_aggregation(self, name: str, choices: Collection[str], path: str) -> None:
        """Record that the aggregation `name` is not in `choices`."""
        message = f"the aggregation {truncate_repr(name)} is not built into {self.tool}"
        if message not in self._deferred_problems:
            hint = f"A custom aggregation cannot be converted. {suggest_name(name, choices)}"
            self.add_unsupported(path, message, hint, "unknown-function")

    def add_unsupported(
        self, path: str, message: str, hint: str, code: ProblemCode = "unsupported"
    ) -> None:
        """Record a feature that the model cannot express, once per `message`."""
        self._deferred_problems.setdefault(message, Problem(code, path, message, hint))

    def add_warning(self, code: ProblemCode, path: str, message: str, hint: str) -> None:
        """Record a warning, once per `message`."""
        self._deferred_problems.setdefault(message, Problem(code, path, message, hint, "warning"))

    # Checking

    def check_connections(
        self, sensor_ids: Collection[int] = (), *, allow_duplicates: bool = False
    ) -> None:
        """Record and remove connections that dangle, end at a sensor or repeat a node pair."""
        input_ids, seen_pairs, valid_connections = {*self.inputs, *sensor_ids}, set(), []
        for connection in self.connections:
            source, target = pair = connection.source, connection.target
            if source not in self.nodes or target not in self.nodes:
                message = f"there is no node {target if source in self.nodes else source}"
                self.add_error("unknown-node", connection.path, message, "Add it, or fix the id.")
            elif target in input_ids:
                message, hint = f"node {target} is an input", "Remove or reverse the connection."
                self.add_error("connection-into-input", connection.path, message, hint)
            elif pair in seen_pairs and not allow_duplicates:
                message = f"the connection {source} -> {target} is listed twice"
                self.add_error("duplicate-id", connection.path, message, "Keep one.")
            else:
                seen_pairs.add(pair)
                valid_connections.append(connection)
        self.connections = valid_connections

    def check_io_nodes(self, path: str) -> None:
        """Record an error at `path` if there is no input or no output."""
        for role, node_ids in ("input", self.inputs), ("output", self.outputs):
            if not node_ids:
                self.add_error("count-mismatch", path, f"the network has no {role}", "Add one.")

    def check_acyclic(self, hint: str) -> None:
        """Record an error with `hint` at the connection that closes a cycle, if there is one."""
        if cycle := self.find_cycle():
            path = next(c.path for c in self.connections if [c.source, c.target] == cycle[-2:])
            message = f"these nodes form a cycle: {' -> '.join(map(str, cycle))}"
            self.add_error("cycle", path, message, hint)

    def raise_problems(self) -> None:
        """Raise `InvalidError` if there are errors, and include the unsupported features."""
        if self.problems:
            deferred = self._deferred_problems.values()
            self.problems += [problem for problem in deferred if problem.severity == "error"]
        super().raise_problems()

    # Graph queries. Disabled connections are ignored.

    def list_edges(self) -> list[NodePair]:
        """Return the source and target of each connection."""
        return [(c.source, c.target) for c in self.connections if c.enabled]

    def find_cycle(self) -> list[int]:
        """Return the node ids of a cycle, with the first repeated at the end, or an empty list."""
        return algorithms.find_cycle(self.nodes, self.list_edges())

    def find_reachable_nodes(self, start_ids: Iterable[int]) -> set[int]:
        """Return `start_ids` and their descendants."""
        return algorithms.find_reachable_nodes(self.list_edges(), start_ids)

    def find_used_nodes(self) -> set[int]:
        """Return the outputs, and every node with a path to one."""
        return algorithms.find_ancestors(self.list_edges(), self.outputs)

    def has_non_sensor_source(self, sensor_ids: Collection[int]) -> bool:
        """Return whether a computed node is read, so that the update order affects the outputs."""
        return any(c.enabled and c.source not in sensor_ids for c in self.connections)

    # Rewriting

    def drop_incoming_connections(self, sensor_ids: Collection[int]) -> None:
        """Remove the connections into `sensor_ids` with a warning, for a tool that ignores them."""
        for connection in self.connections:
            if connection.target in sensor_ids:
                message = f"{self.tool} ignores connections into node {connection.target}, an input"
                hint = "They were dropped."
                self.add_warning("connection-into-input", connection.path, message, hint)
        self.connections = [c for c in self.connections if c.target not in sensor_ids]

    def disable_outgoing_connections(self, node_ids: Collection[int]) -> None:
        for connection in self.connections:
            connection.enabled = connection.enabled and connection.source not in node_ids

    def zero_nodes(self, node_ids: Collection[int]) -> None:
        """Make `node_ids` output 0, as default nodes with no input, which every writer supports."""
        self.nodes |= {node_id: {} for node_id in node_ids}
        for connection in self.connections:
            connection.enabled = connection.enabled and connection.target not in node_ids

    def make_synchronous(self, sensor_ids: Collection[int]) -> None:
        """Delay every connection by one step, except those from `sensor_ids`."""
        for connection in self.connections:
            connection.delayed = connection.source not in sensor_ids

    def make_sequential(self, update_order: Iterable[int]) -> None:
        """Delay each connection whose source does not precede its target in `update_order`."""
        indexes = {node_id: index for index, node_id in enumerate(update_order)}
        for connection in self.connections:
            connection.delayed = indexes[connection.source] >= indexes[connection.target]

    def unroll_steps(self, step_count: int, sensor_ids: Collection[int]) -> None:
        """Compute `step_count` steps from a state of zeros in every call, with no delay or gate.

        A node is copied for each earlier step in which an output depends on it. It must sum its
        terms. Raises `InvalidError` if the result is too large.
        """
        check_unrolled_size(step_count, len(self.nodes) + len(self.connections))
        incoming: dict[int, list[PendingConnection]] = defaultdict(list)
        for connection in self.connections:
            incoming[connection.target] += [connection] * connection.enabled
        self.connections = [item for item in self.connections if not item.enabled]
        copy_ids = {(node_id, step_count): node_id for node_id in self.outputs}
        used_ids, pending = set(self.outputs), list(copy_ids)
        for target, step in pending:  # The loop appends the copies that it creates.
            for connection in incoming[target]:
                source, source_step = key = connection.source, step - connection.delayed
                if source_step == 0:
                    continue
                if source not in sensor_ids and key not in copy_ids:
                    fields = self.nodes[source]
                    owner_id = fields.get("part_of", source)
                    is_used = source in used_ids
                    copy_ids[key] = self.add_helper_node(owner_id, **fields) if is_used else source
                    used_ids.add(source)
                    pending.append(key)
                source_id, target_id = copy_ids.get(key, source), copy_ids[target, step]
                self.connections.append(PendingConnection(source_id, target_id, connection.weight))

    def add_helper_node(self, part_of: int, /, **fields: Any) -> int:
        """Add a node that implements part of the node `part_of`, and return its id."""
        node_id = max(self.nodes) + 1 if self._next_helper_id is None else self._next_helper_id
        self.nodes[node_id] = {**fields, "part_of": part_of}
        self._next_helper_id = node_id + 1
        return node_id

    def split_nodes(self, node_ids: Iterable[int]) -> dict[int, int]:
        """Move each node's fields and inputs to a new helper; return the helper ids by node id."""
        helper_ids = {node: self.add_helper_node(node, **self.nodes[node]) for node in node_ids}
        self.nodes |= {node_id: {} for node_id in helper_ids}
        for connection in self.connections:
            connection.target = helper_ids.get(connection.target, connection.target)
        return helper_ids

    def transform_outputs(self, activation: Activation) -> None:
        """Apply `activation` to the returned outputs, but not to the values that nodes read."""
        helper_ids = self.split_nodes(self.outputs)
        for connection in self.connections:
            connection.source = helper_ids.get(connection.source, connection.source)
        for output_id, helper_id in helper_ids.items():
            self.nodes[output_id] = {"activation": activation}
            self.connections.append(PendingConnection(helper_id, output_id, 1.0))

    # Building

    def build_genome(self, **fields: Any) -> Genome:
        """Return the `Genome`, with further `fields`, listing the inputs and then sorted nodes."""
        enabled = [connection for connection in self.connections if connection.enabled]
        edges = [(c.source, c.target) for c in enabled if not c.delayed]
        edges += [(c.gate, c.target) for c in enabled if c.gate is not None]
        # A file can declare far more inputs than it connects; those need no sorting.
        unused_inputs = set(self.inputs).difference(source for source, _ in edges)
        node_ids = [node_id for node_id in self.nodes if node_id not in unused_inputs]
        sorted_ids = algorithms.sort_topologically(node_ids, edges)
        order = dict.fromkeys([*self.inputs, *sorted_ids, *self.nodes])
        return Genome(
            inputs=tuple(self.inputs),
            outputs=tuple(self.outputs),
            nodes=[{"id": node, **self.nodes[node]} for node in order],  # type: ignore[arg-type]
            connections=[  # type: ignore[arg-type]
                {
                    "source": connection.source,
                    "target": connection.target,
                    "weight": connection.weight,
                    "delayed": connection.delayed,
                    "gate": connection.gate,
                    "enabled": connection.enabled,
                    "innovation": connection.innovation,
                }
                for connection in self.connections
            ],
            steps=self.steps,
            warmup=self.warmup,
            **fields,
        )

    def flush_problems(self, context: ImportContext) -> None:
        """Raise the errors, or otherwise move warnings and unsupported features to `context`."""
        self.raise_problems()
        deferred, self._deferred_problems = self._deferred_problems, {}
        for problem in deferred.values():
            if problem.message in self._missing_names:
                context.record_missing_function(self._missing_names[problem.message], problem)
            elif problem.severity == "error":
                path, code = problem.path, problem.code
                context.report_unsupported(problem.message, problem.hint, path, code)
            else:
                context.problems.append(problem)

    def finish_import(
        self, context: ImportContext, release: str | None = None, **fields: Any
    ) -> Genome:
        """Flush the problems, and build the genome with the provenance that `context` records."""
        self.flush_problems(context)
        return self.build_genome(provenance=context.build_provenance(self.tool, release), **fields)
