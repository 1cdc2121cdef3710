"""A network as JavaScript that returns the values of its nodes, for `network_call.js`."""

from collections.abc import Sequence

from genomekit.codegen.javascript import JavaScriptBackend, generate_class_expression
from genomekit.codegen.plan import build_plan
from genomekit.model import Genome, LayeredModel
from genomekit.model.arrays import FloatArray, IntArray

_SCRIPT = """\
const network = new ({class_expression})();
const [NETWORK_STEP_COUNT, NETWORK_WARMUP_COUNT] = [{step_count}, {warmup_count}];
"""
_LAYERED_CLASS = """\
(() => {{
{definitions}
return class {{
state = new Float64Array(0);
call(inputs) {{
{body}
}}
}};
}})()"""


def generate_genome_script(genome: Genome, node_ids: Sequence[int]) -> str:
    """Return the script whose calls of `genome` yield the values of `node_ids`.

    Raises `UnsettledError` if `genome` was loaded for its structure only.
    """
    plan = build_plan(genome, node_ids)
    if plan.step_count + plan.warmup_count > 1:
        # The page loops over the steps itself, to see the values that delayed connections read.
        genome = genome.replace(steps=1, warmup=0)
    return _SCRIPT.format(
        class_expression=generate_class_expression(genome, node_ids),
        step_count=plan.step_count,
        warmup_count=plan.warmup_count,
    )


def generate_layered_script(model: LayeredModel) -> str:
    """Return the script whose calls yield all neurons of `model`, inputs first.

    The page must have `list_layer_parameters(model)` as `pageData.layers`.
    """
    backend = _PageTableBackend()
    backend.write_model(model, range(sum(model.sizes)))
    definitions, body = "\n".join(backend.list_definitions()), "\n".join(backend.lines)
    class_expression = _LAYERED_CLASS.format(definitions=definitions, body=body)
    return _SCRIPT.format(class_expression=class_expression, step_count=1, warmup_count=0)


def list_layer_parameters(model: LayeredModel) -> list[dict[str, object]]:
    """Return the biases and weights of each layer of `model`, with a row for each target."""
    return [
        {"weights": layer.weights.T.tolist(), "biases": layer.biases.tolist()}
        for layer in model.layers
    ]


class _PageTableBackend(JavaScriptBackend):
    """Refers to the parameters that the page has for display: a copy would double its size."""

    _layer_index = -1

    def define_table(self, name: str, values: FloatArray | IntArray) -> str:
        is_weight_table = values.ndim == 2  # It precedes the biases of its layer.
        self._layer_index += is_weight_table
        return f"pageData.layers[{self._layer_index}].{'weights' if is_weight_table else 'biases'}"
