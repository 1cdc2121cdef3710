"""The JavaScript backend, for the exported module and for generated pages."""

import json
import textwrap
from collections.abc import Sequence
from string import Template
from typing import ClassVar

from genomekit.codegen.imperative import INDENT
from genomekit.codegen.source import Expression, join_expressions
from genomekit.codegen.statements import BraceStatementGenerator
from genomekit.model import Model
from genomekit.model.labels import get_input_names, get_output_names

_FILE = Template("""\
// A neural network, written by genomekit. An ES module with no dependencies.
//
//     const net = new Network();
//     net.call(inputs); // one call: an array of outputs, in the order of OUTPUT_NAMES
//     net.reset();      // clear the state of earlier calls

export const INPUT_NAMES = $input_names;
export const OUTPUT_NAMES = $output_names;

export $code

export default Network;
""")

_CLASS = Template("""\
class Network {
    state = new Float64Array($state_size);

    reset() {
        this.state.fill(0);
    }

    call(row) {
        if (row?.length !== $input_count)
            throw new RangeError(`expected $input_count inputs, got $${row?.length ?? "no array"}`);
        for (let i = 0; i < $input_count; i++) {
            const type = typeof row[i];
            if (type !== "number" && type !== "boolean")
                throw new TypeError(`input $${i} must be a number, got the type $${type}`);
            inputs[i] = row[i];
        }
$body
    }
}""")

_DOT = """\
function computeDot(weights, values) {
    let total = 0;
    for (let i = 0; i < weights.length; i++) total += weights[i] * values[i];
    return total;
}"""

_GATHER = """\
function sumConnections(weightOffset, sourceOffset, count) {
    let total = 0;
    for (let i = 0; i < count; i++)
        total += network_weights[weightOffset + i] * values[network_sources[sourceOffset + i]];
    return total;
}"""

_POWER = """\
// IEEE 754 defines these two cases as 1, where JavaScript returns NaN.
function computePower(base, exponent) {
    return base === 1 || (base === -1 && Math.abs(exponent) === Infinity) ? 1 : base ** exponent;
}"""

_OPERATORS = {"==": "===", "!=": "!=="}


class JavaScriptBackend(BraceStatementGenerator):
    """Writes the body of `Network.call`. A function's name is that of a member of `Math`."""

    SPELLINGS: ClassVar = {
        "inf": "Infinity",
        "-inf": "-Infinity",
        "nan": "NaN",
        "pow": "computePower",
    }
    DECLARATION = "let {name} = {value};"
    LOOP = "for (let {index} = 0; {index} < {count}; {index}++) {{"
    STATE_ELEMENT = "this.state[{index}]"
    BRACKETS = "[]"
    ARRAY = "const {name} = new Float64Array({literal});"
    EMPTY_ARRAY, HOISTS_ARRAYS = "const {name} = new Float64Array({size});", True
    TABLE = INDEX_TABLE = "const {name} = {literal};"
    DOT = "computeDot({weights}[i], {name})"
    GATHER = "sumConnections({weight_offset}, {source_offset}, {count})"
    SORT = "{name}.sort();"
    HELPERS: ClassVar = {
        "computeDot": _DOT,
        "sumConnections": _GATHER,
        "computePower": _POWER,
    }

    def apply_operation(self, operation: str, *operands: Expression) -> Expression:
        return super().apply_operation(_OPERATORS.get(operation, operation), *operands)

    def make_call(self, function: str, *arguments: Expression) -> Expression:
        name = function if function in self.SPELLINGS else f"Math.{function}"
        return super().make_call(name, *arguments)

    def write_outputs(self, values: list[Expression]) -> None:
        self.lines.append(f"return [{join_expressions(values)}];")


def generate_javascript_file(model: Model) -> str:
    """Return the source of an ES module that exports `model` as the class `Network`."""
    return _FILE.substitute(
        input_names=_format_labels(get_input_names(model)),
        output_names=_format_labels(get_output_names(model)),
        code=_generate_declarations(model, None),
    )


def generate_class_expression(model: Model, node_ids: Sequence[int] | None = None) -> str:
    """Return an expression whose value is the class `Network`. It has no text from `model`.

    If `node_ids` is given, `call` returns the values of those nodes instead of the outputs.
    """
    return f"(() => {{\n{_generate_declarations(model, node_ids)}\nreturn Network;\n}})()"


def _generate_declarations(model: Model, node_ids: Sequence[int] | None) -> str:
    backend = JavaScriptBackend()
    backend.declare_array("inputs", model.input_count)
    state_size = backend.write_model(model, node_ids)
    body = textwrap.indent("\n".join(backend.lines), 2 * INDENT)
    source = _CLASS.substitute(state_size=state_size, input_count=model.input_count, body=body)
    return "\n\n".join([source, *backend.list_definitions()])


def _format_labels(labels: list[str]) -> str:
    """Return an array literal that cannot end a `<script>` element."""
    return json.dumps(labels).replace("<", "\\u003c")
