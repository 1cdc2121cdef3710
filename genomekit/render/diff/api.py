"""The `diff` function and its result."""

import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

from genomekit.errors import GenomekitWarning
from genomekit.files import StrPath
from genomekit.graph.diff import NetworkChanges, align_genomes, compute_genome_changes, pair_layers
from genomekit.model import Genome, LayeredModel, Model
from genomekit.render.diagram.diagram import Diagram, check_diagram_path, parse_engine
from genomekit.render.diagram.loading import format_guesses, resolve_model
from genomekit.render.diff import json_report, text_report
from genomekit.render.diff.merged_view import build_merged_view, subtract_layers
from genomekit.render.figure_options import parse_figure_options
from genomekit.render.network.scaling import find_input_scale, standardize_layers, standardize_view
from genomekit.render.network.view import NetworkView
from genomekit.render.text import format_count
from genomekit.render.theme import Theme, get_theme
from genomekit.runtime.comparison import OutputDifference, compute_output_difference


@dataclass(frozen=True, repr=False, eq=False)
class Diff:
    """The result of `diff`. True if anything but labels and records differs.

    Attributes:
        before: The first network.
        after: The second. If compared node by node, both are genomes with aligned ids.
        changes: The added, removed and changed nodes, connections and layers.
        outputs: The difference between the outputs, or None if they were not compared.
        not_compared: The reason why `outputs` is None.
    """

    before: Model
    after: Model
    changes: NetworkChanges
    outputs: OutputDifference | None
    not_compared: str | None

    def __bool__(self) -> bool:
        return bool(self.changes)

    @property
    def summary(self) -> str:
        """One line with the number of changes of each kind."""
        return text_report.summarize_changes(self.changes)

    def to_text(self, max_lines: int | None = 20) -> str:
        """Return the report, with at most `max_lines` per kind of change, or all for None."""
        lines = text_report.list_changes(self.changes, self.before, self.after, max_lines)
        return "\n".join([self.summary, *lines, self._describe_outputs()])

    def to_dict(self) -> dict[str, Any]:
        """Return every change as JSON data. An output difference that is not finite is None."""
        return json_report.build_report(self.changes, self.outputs, self.not_compared)

    def draw(
        self,
        path: StrPath | None = None,
        *,
        title: str | None = None,
        theme: str | Theme = "light",
        raw_weights: bool = False,
        width: str | None = None,
        font_size: float | None = None,
        legend: bool = True,
        engine: str = "native",
    ) -> Diagram:
        """Return one diagram of both networks, and write it to any `path`.

        The arguments are as in `genomekit.draw`.

        Raises:
            UsageError: An argument is invalid, or the diagram does not fit `width`.
            FileError: The file cannot be written.
        """
        options, engine = parse_figure_options(width, font_size, legend), parse_engine(engine)
        before, after = self.before, self.after
        guesses = dict.fromkeys([*format_guesses(before), *format_guesses(after)])
        notes = [self._describe_outputs(), *guesses]
        scale = None
        if not raw_weights and before.input_count == after.input_count:
            scale = find_input_scale(after) or find_input_scale(before)
        if scale:
            notes.insert(0, scale.format_note(has_biases=False))
        subject: NetworkView | LayeredModel
        if isinstance(before, Genome) and isinstance(after, Genome):
            subject = build_merged_view(before, after)
            if scale:
                standardize_view(subject, scale, shift_biases=False)
        else:
            subject = subtract_layers(pair_layers(before, after))
            if scale:
                subject = standardize_layers(subject, scale._replace(centres=0 * scale.centres))
            notes.insert(0, "Every number is the second network's less the first's.")
        diagram = Diagram(
            subject, self.summary, get_theme(theme), title, notes, options=options, engine=engine
        )
        if path is not None:
            diagram.save(path)
        return diagram

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<Diff: {self.summary}>"

    def _repr_svg_(self) -> str:
        return self.draw().to_svg()

    def _describe_outputs(self) -> str:
        if self.outputs is None:
            return f"Outputs were not compared: {self.not_compared}."
        return text_report.describe_output_difference(self.outputs, self.after)


def diff(
    before: Model | StrPath,
    after: Model | StrPath,
    path: StrPath | None = None,
    *,
    inputs: Any = None,
    **load_options: Any,
) -> Diff:
    """Compare the structure, parameters and outputs of two networks.

    Args:
        before: A genome, a layered model, or the path of a file to `load`.
        after: The network to compare with `before`.
        path: The output file for a diagram of the differences.
        inputs: Rows of shape (row_count, input_count) to compare the outputs on. The default is
            200 fixed random rows between -1 and 1.
        **load_options: Passed to `load` for both paths. Load files that need different ones first.

    Returns:
        The differences.

    Raises:
        UsageError: An argument is invalid. Errors of `load` also propagate.
    """
    if path is not None:
        check_diagram_path(path)
    old, new = (resolve_model(m, path, load_options, structure_only=True) for m in (before, after))
    _warn_if_labels_reordered(old, new)
    not_compared = None
    if (old.input_count, old.output_count) != (new.input_count, new.output_count):
        not_compared = (
            f"the first has {format_count(old.input_count, 'input')} and "
            f"{format_count(old.output_count, 'output')}, "
            f"the second {new.input_count} and {new.output_count}"
        )
    elif not (old.is_runnable and new.is_runnable):
        not_compared = "a file leaves open how its network is run"
    outputs = None if not_compared else compute_output_difference(old, new, inputs)
    if layer_pairs := pair_layers(old, new):
        changes = NetworkChanges(layers=[pair for pair in layer_pairs if pair.is_changed])
    else:
        old, new = align_genomes(old, new)
        changes = compute_genome_changes(old, new)
    result = Diff(old, new, changes, outputs, not_compared)
    if path is not None:
        result.draw(path)
    return result


def _warn_if_labels_reordered(old: Model, new: Model) -> None:
    for side, old_labels, new_labels in (
        ("inputs", old.input_labels, new.input_labels),
        ("outputs", old.output_labels, new.output_labels),
    ):
        if old_labels != new_labels and Counter(old_labels) == Counter(new_labels):
            message = f"the {side} have the same names in another order, and are compared by index"
            warnings.warn(message, GenomekitWarning, stacklevel=3)
