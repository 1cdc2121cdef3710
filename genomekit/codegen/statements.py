"""The statement generator: one call of a network in any imperative language.

The source contains only numbers and generated names. No text from a file ever enters it.
"""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from genomekit.codegen.aggregations import translate_aggregation
from genomekit.codegen.imperative import ArrayVariable, ImperativeBackend
from genomekit.codegen.layers import apply_layers, bind_layers
from genomekit.codegen.plan import ExecutionPlan, build_plan
from genomekit.codegen.source import Expression, format_variable, join_expressions
from genomekit.codegen.steps import ParameterFactory, WeightedSum, translate_step
from genomekit.codegen.tables import SumTables, extract_dense_layers
from genomekit.model import Activation, Genome, LayeredModel, Model, Node
from genomekit.model.activation import IDENTITY
from genomekit.model.arrays import FloatArray


class StatementGenerator(ImperativeBackend):
    """Writes the body of a function that reads `inputs`, updates `state` and yields `outputs`.

    A language is a subclass that sets the templates below and those of its base classes, and wraps
    `lines` and `list_definitions()` in a file. Use each instance for one function.
    """

    STATE_ELEMENT: ClassVar[str]
    """The element `index` of the state."""
    ARRAY: ClassVar[str]
    """The declaration of the local array `name` with `size` elements, from `literal`."""
    TABLE_ELEMENT: ClassVar[str] = "{name}[i]"
    """The element `i` of the constant array `name`."""
    DOT: ClassVar[str]
    """The dot product of the row `i` of `weights` and the array `name`, of `size` elements."""
    GATHER: ClassVar[str]
    """The sum of `count` products: of `network_weights` from `weight_offset` on, and of the
    elements of `values` at the indexes in `network_sources` from `source_offset` on."""
    SORT: ClassVar[str]
    """The statement that sorts the array `name` of `size` elements in place."""
    MAX_UNROLLED_CONNECTIONS: ClassVar[int] = 500
    """`write_model` puts the weights of a genome with more connections into tables."""

    def __init__(self) -> None:
        super().__init__()
        self._array_count = 0
        # With tables, the variables of a genome are elements of the array `values`.
        self._element_by_variable: dict[str, Expression] = {}

    def write_model(self, model: Model, node_ids: Sequence[int] | None = None) -> int:
        """Append one call of `model` to `lines`, and return the number of values in its state.

        If `node_ids` is given, the values of those nodes replace the outputs. The neurons of a
        layered model are numbered from 0, inputs first.
        """
        if not isinstance(model, Genome):
            self._write_layers(model, node_ids)
            return 0
        plan = build_plan(model, node_ids or ())
        is_large = plan.connection_count > self.MAX_UNROLLED_CONNECTIONS
        if is_large and node_ids is None and (layered := extract_dense_layers(plan)):
            return self.write_model(layered)
        self.write_plan(plan, model.outputs if node_ids is None else node_ids, is_large=is_large)
        return plan.state_size

    def write_genome(
        self,
        plan: ExecutionPlan,
        output_ids: Sequence[int],
        weighted_sum: WeightedSum[Expression] | None = None,
        make_parameter: ParameterFactory[Expression] | None = None,
    ) -> None:
        """Append one call of `plan` to `lines`, with the nodes `output_ids` as its outputs.

        `weighted_sum` and `make_parameter` are passed to `translate_step`.
        """
        inputs = self.read_inputs(plan.genome.input_count)
        elements = [self.STATE_ELEMENT.format(index=index) for index in range(plan.state_size)]
        names = [*_format_variables("previous", plan.state_node_ids), "clock"]
        state = list(map(self.assign_variable, names, map(Expression, elements), strict=False))
        hooks = self._store_node, weighted_sum, make_parameter
        if plan.step_count + plan.warmup_count == 1:
            values, state = translate_step(self, plan, inputs, state, *hooks)
        else:
            for name in _format_variables("n", output_ids):
                if name not in self._element_by_variable:  # It must outlive the loop's scope.
                    self.assign_variable(name, self.make_constant(0.0))
            with self.write_loop("step", self._write_step_count(plan)):
                values, next_state = translate_step(self, plan, inputs, state, *hooks)
                for name, value in zip(names, next_state, strict=False):
                    self.assign_variable(name, value)
        # Nothing is stored until every input is read, so an invalid input leaves the state intact,
        # and a caller may pass one array as both inputs and outputs.
        for element, value in zip(elements, state, strict=True):
            self.assign_element(element, value)
        self.write_outputs([values[node_id] for node_id in output_ids])

    def write_plan(self, plan: ExecutionPlan, output_ids: Sequence[int], *, is_large: bool) -> None:
        """Call `write_genome`. If `is_large`, each long sum is a loop over constant tables."""
        if not is_large:
            self.write_genome(plan, output_ids)
            return
        names = _format_variables("n", [item.node.id for item in plan.computations])
        names += _format_variables("previous", plan.state_node_ids)
        index_by_element = {Expression(f"values[{index}]"): index for index in range(len(names))}
        self._element_by_variable = dict(zip(names, index_by_element, strict=True))
        tables = SumTables()

        def translate_sum(_: Node, weights: list[float], values: list[Expression]) -> Expression:
            sources = tuple([index_by_element[value] for value in values])
            weight_offset, source_offset = tables.add_sum(weights, sources)
            offsets = {"weight_offset": weight_offset, "source_offset": source_offset}
            return Expression(self.GATHER.format(count=len(weights), **offsets))

        self.declare_array("values", len(names))
        self.write_genome(plan, output_ids, translate_sum)
        if tables.weights:
            self.define_table("network_weights", np.array(tables.weights))
            self.define_table("network_sources", np.array(tables.sources))

    def read_inputs(self, count: int) -> list[Expression]:
        """Return an expression for each of the `count` inputs."""
        return ArrayVariable("inputs", count).list_elements()

    def read_input_array(self, count: int) -> ArrayVariable:
        """Return the array of the `count` inputs."""
        return ArrayVariable("inputs", count)

    def write_outputs(self, values: list[Expression]) -> None:
        """Append the statements that pass `values` to the caller."""
        for index, value in enumerate(values):
            self.assign_element(f"outputs[{index}]", value)

    def assign_variable(self, name: str, value: Expression) -> Expression:
        if element := self._element_by_variable.get(name):
            self.assign_element(element.text, value)
            return element
        return super().assign_variable(name, value)

    def aggregate_terms(self, name: str, terms: list[Expression]) -> Expression:
        return translate_aggregation(self, name, terms)

    def sort_values(self, values: list[Expression]) -> list[Expression]:
        self._array_count += 1
        name, size = f"terms{self._array_count}", len(values)
        literal = join_expressions(values).join(self.BRACKETS)
        self.lines.append(self.ARRAY.format(name=name, size=size, literal=literal))
        self.lines.append(self.SORT.format(name=name, size=size))
        return ArrayVariable(name, size).list_elements()

    def apply_affine(
        self, values: ArrayVariable, weights: FloatArray, biases: FloatArray
    ) -> ArrayVariable:
        self._array_count += 1
        result = self.declare_array(f"layer{self._array_count}", len(biases))
        weight_table = self.define_table(f"network_weights{self._array_count}", weights.T)
        bias_table = self.define_table(f"network_biases{self._array_count}", biases)
        product = self.DOT.format(weights=weight_table, **values._asdict())
        bias = self.TABLE_ELEMENT.format(name=bias_table)
        with self.write_loop("i", result.size):
            self.assign_element(f"{result.name}[i]", Expression(f"{product} + {bias}"))
        return result

    def apply_softmax(self, values: ArrayVariable) -> ArrayVariable:
        element = Expression(f"{values.name}[i]")
        total = self._write_shifted_exponential_sum(values, stores_exponentials=True)
        with self.write_loop("i", values.size):
            self.assign_element(element.text, self.apply_operation("/", element, total))
        return values

    def apply_log_softmax(self, values: ArrayVariable) -> ArrayVariable:
        element = Expression(f"{values.name}[i]")
        total = self._write_shifted_exponential_sum(values, stores_exponentials=False)
        self.assign_variable(total.text, self.make_call("log", total))
        with self.write_loop("i", values.size):
            self.assign_element(element.text, self.apply_operation("-", element, total))
        return values

    def apply_activation(self, activation: Activation, values: ArrayVariable) -> ArrayVariable:
        """Append the statements that apply `activation` to the array `values` in place."""
        if activation != IDENTITY:
            element = Expression(f"{values.name}[i]")
            with self.write_loop("i", values.size):
                self.assign_element(element.text, activation.translate_formula(self, element))
        return values

    def write_output_array(self, values: ArrayVariable) -> None:
        """Append the statements that pass the array `values` to the caller."""
        self.write_outputs(values.list_elements())

    def _write_layers(self, model: LayeredModel, node_ids: Sequence[int] | None) -> None:
        layers = bind_layers(model, lambda activation: partial(self.apply_activation, activation))
        arrays = [self.read_input_array(model.input_count)]
        outputs = apply_layers(self, layers, arrays[0], arrays)
        if node_ids is None:
            self.write_output_array(outputs)
        else:
            elements = [element for array in arrays for element in array.list_elements()]
            self.write_outputs([elements[node_id] for node_id in node_ids])

    def _write_shifted_exponential_sum(
        self, values: ArrayVariable, *, stores_exponentials: bool
    ) -> Expression:
        """Subtract their maximum from `values`, and return the sum of their exponentials."""
        apply, element = self.apply_operation, Expression(f"{values.name}[i]")
        maximum = self.assign_variable("maximum", Expression(f"{values.name}[0]"))
        with self.write_loop("i", values.size):
            larger = apply("where", apply(">", element, maximum), element, maximum)
            self.assign_variable(maximum.text, larger)
        total = self.assign_variable("total", self.make_constant(0.0))
        with self.write_loop("i", values.size):
            shifted = apply("-", element, maximum)
            stored = apply("exp", shifted) if stores_exponentials else shifted
            self.assign_element(element.text, stored)
            exponential = element if stores_exponentials else apply("exp", element)
            self.assign_variable(total.text, apply("+", total, exponential))
        return total

    def _store_node(self, node_id: int, value: Expression) -> Expression:
        self._temporary_count = 0  # The next node reuses the names.
        return self.assign_variable(format_variable("n", node_id), value)

    def _write_step_count(self, plan: ExecutionPlan) -> int | str:
        if not plan.warmup_count:
            return plan.step_count
        first, later = (Expression(str(plan.step_count + n)) for n in (plan.warmup_count, 0))
        is_first_call = self.apply_operation("==", Expression("clock"), self.make_constant(0.0))
        count = self.make_conditional(is_first_call, first, later)
        return self.assign_variable("step_count", count).text


class BraceStatementGenerator(StatementGenerator):
    """Has the templates that the languages with C's syntax share."""

    CONDITIONAL_EXPRESSION = "{condition} ? {then} : {otherwise}"
    ASSIGNMENT = "{name} = {value};"
    LOOP, LOOP_END = "for (int {index} = 0; {index} < {count}; {index}++) {{", "}"
    BRACKETS = "{}"


def _format_variables(prefix: str, node_ids: Sequence[int]) -> list[str]:
    return [format_variable(prefix, node_id) for node_id in node_ids]
