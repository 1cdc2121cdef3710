"""The equations that describe a network, independent of their notation."""

import re
from itertools import count

from genomekit.codegen.plan import ExecutionPlan, build_plan
from genomekit.codegen.source import Expression
from genomekit.codegen.steps import translate_preactivation
from genomekit.formats.writers.formulas.latex_definition import write_latex_definition
from genomekit.formats.writers.formulas.notations import LatexNotation, TextNotation
from genomekit.graph.conversion import to_genome
from genomekit.model import ACTIVATION_FUNCTIONS, AGGREGATIONS, Activation, Genome, Model, Node
from genomekit.model.activation import IDENTITY
from genomekit.model.formula_parser import FUNCTION_NAMES
from genomekit.model.functions import PRIMITIVES

_RESERVED_NAMES = {*ACTIVATION_FUNCTIONS, *AGGREGATIONS, *FUNCTION_NAMES}
# A short identifier that is not the symbol of a node, or the generated name of a formula.
_FUNCTION_NAME = re.compile(r"(?![fnxy]_?[0-9]+$)[A-Za-z][A-Za-z0-9_]{1,39}")


def format_equations(model: Model, notation: TextNotation) -> str:
    """Return remarks, a legend, each node's equation and each function's, in `notation`."""
    genome = to_genome(model)
    plan = build_plan(genome)
    legend = [
        notation.format_legend_entry(notation.format_symbol(letter, index), label)
        for letter, labels in (("x", genome.input_labels), ("y", genome.output_labels))
        for index, label in enumerate(labels)
        if label
    ]
    formula_names = _name_formulas(plan)
    _write_node_equations(plan, notation, formula_names)
    exact_notation = type(notation)(digits=None)
    shapes = [item.node.activation.shape for item in plan.computations]
    shapes += re.findall(r"(\w+)\(", " ".join(formula_names))  # Formulas can call shapes.
    for name in dict.fromkeys(shapes):
        if name in ACTIVATION_FUNCTIONS and name not in ("identity", *PRIMITIVES):
            _write_function_definition(name, exact_notation)
    for formula, name in formula_names.items():
        _write_formula_definition(name, formula, exact_notation)
    remarks = _list_remarks(plan, notation.digits)
    return notation.format_document(remarks, legend, notation.lines, exact_notation.lines)


def _name_formulas(plan: ExecutionPlan) -> dict[str, str]:
    """Return a unique function name for each formula: its own if that is usable, or else `f1`."""
    names: dict[str, str] = {}
    used_names, numbers = set(_RESERVED_NAMES), count(1)
    for computation in plan.computations:
        formula, name = computation.node.activation.formula, computation.node.activation.name or ""
        if formula and formula not in names:
            is_usable = _FUNCTION_NAME.fullmatch(name) and name not in used_names
            names[formula] = name if is_usable else f"f{next(numbers)}"
            used_names.add(name)
    return names


def _write_node_equations(
    plan: ExecutionPlan, notation: TextNotation, formula_names: dict[str, str]
) -> None:
    def make_variable(symbol: str, step: str = "t") -> Expression:
        return Expression(f"{symbol}[{step}]" if plan.has_state else symbol)

    symbols = _assign_symbols(plan.genome, notation).items()
    inputs = [make_variable(notation.format_symbol("x", i)) for i in range(plan.genome.input_count)]
    current_values = {node_id: make_variable(symbol) for node_id, symbol in symbols}
    previous_values = {node_id: make_variable(symbol, "t-1") for node_id, symbol in symbols}
    for computation in plan.computations:
        node = computation.node
        if computation.input_index is not None and _is_pass_through(node):
            continue
        x = translate_preactivation(notation, computation, inputs, current_values, previous_values)
        name = formula_names.get(node.activation.formula or "", node.activation.shape)
        value = _translate_named_activation(node.activation, name, x, notation)
        if node.start:
            value = notation.apply_start_step(node.start, value)
        notation.assign_variable(current_values[node.id].text, value)


def _assign_symbols(genome: Genome, notation: TextNotation) -> dict[int, str]:
    symbols = {node.id: notation.format_symbol("n", node.id) for node in genome.nodes}
    for index, node_id in enumerate(genome.inputs):
        if _is_pass_through(genome.node_by_id[node_id]):
            symbols[node_id] = notation.format_symbol("x", index)
    for index, node_id in enumerate(genome.outputs):
        symbols[node_id] = notation.format_symbol("y", index)
    return symbols


def _is_pass_through(node: Node) -> bool:
    return (node.activation, node.bias, node.response, node.start) == (IDENTITY, 0, 1, 0)


def _translate_named_activation(
    activation: Activation, name: str, x: Expression, notation: TextNotation
) -> Expression:
    """Return `activation` of `x` as a call of `name`, where `translate_formula` would inline it."""
    input_transform = Activation("identity", activation.in_scale, activation.in_shift)
    x = input_transform.translate_formula(notation, x)
    for function, bound in (("min", activation.high), ("max", activation.low)):
        if bound is not None:
            x = notation.make_call(function, x, notation.make_constant(bound))
    if activation.function.parameter is not None:
        parameter = notation.make_constant(activation.parameter_value)
        x = notation.make_call(name, x, parameter)
    elif activation.shape != "identity":
        x = notation.make_call(name, x)
    output_transform = Activation("identity", activation.out_scale, activation.out_shift)
    return output_transform.translate_formula(notation, x)


def _write_function_definition(name: str, notation: TextNotation) -> None:
    function, x, p = ACTIVATION_FUNCTIONS[name], Expression("x"), Expression("p")
    signature = notation.make_call(name, *([x] if function.parameter is None else [x, p]))
    notation.assign_variable(signature.text, function.translate_formula(notation, x, lambda: p))


def _write_formula_definition(name: str, formula: str, notation: TextNotation) -> None:
    signature = notation.make_call(name, Expression("x")).text
    if isinstance(notation, LatexNotation):
        write_latex_definition(notation, signature, formula)
    else:
        *assignments, result = formula.split("; ")
        bindings = "".join(f"let {assignment} in " for assignment in assignments)
        notation.assign_variable(signature, Expression(bindings + result))


def _list_remarks(plan: ExecutionPlan, digits: int | None) -> list[str]:
    remarks = ["The inputs are x and the outputs y, counted from 0."]
    if plan.has_state:
        remarks.append("Steps t count from 0, and everything before step 0 is 0.")
    if (first_call_steps := plan.step_count + plan.warmup_count) > 1:
        warmup = f"; the first call takes {first_call_steps}" if plan.warmup_count else ""
        remarks.append(f"Each call takes {plan.step_count} steps with its inputs held{warmup}.")
    if digits:
        remarks.append(f"Weights are rounded to {digits} significant digits.")
    return remarks
