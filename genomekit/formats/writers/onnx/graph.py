"""Assembly of the ONNX model, and its verification in onnxruntime."""

import json
from contextlib import suppress
from functools import partial

import numpy as np
from onnx import ValueInfoProto, checker, helper

from genomekit.codegen.layers import apply_layers, bind_layers
from genomekit.codegen.plan import ExecutionPlan, build_plan
from genomekit.codegen.steps import translate_step, translate_unrolled_call
from genomekit.errors import ExportError, import_extra
from genomekit.formats.dropped_fields import list_dropped_fields
from genomekit.formats.plugin import Export
from genomekit.formats.verification.agreement import TOLERANCES
from genomekit.formats.writers.onnx.backend import OnnxBackend, Operand, OperatorCounter
from genomekit.graph.conversion import to_layered
from genomekit.model import LayeredModel, Model
from genomekit.model.arrays import FloatArray

_MAX_OPERATORS = 1_000_000

# Old enough for every current runtime, and new enough for Where and Relu on doubles.
_OPSET, _IR_VERSION = 17, 8


def export_graph(model: Model, precision: str) -> Export:
    """Return `model` in ONNX, with tensors of the dtype `precision`. Raises `ExportError`."""
    backend = OnnxBackend(precision)
    state_size, output_tensors = _translate_model(model, backend)
    for name, tensor in output_tensors.items():
        backend.nodes.append(helper.make_node("Identity", [tensor], [name], name))

    def declare_tensors(**widths: int) -> list[ValueInfoProto]:
        element_type = helper.np_dtype_to_tensor_dtype(backend.dtype)
        return [
            helper.make_tensor_value_info(name, element_type, ["batch", width])
            for name, width in widths.items()
            if width
        ]

    inputs = declare_tensors(inputs=model.input_count, state=state_size)
    outputs = declare_tensors(outputs=model.output_count, next_state=state_size)
    proto = helper.make_model(
        helper.make_graph(backend.nodes, "network", inputs, outputs, backend.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="genomekit",
        doc_string="Start with a state of zeros, and feed next_state back." if state_size else "",
    )
    labels = {"input_labels": model.input_labels, "output_labels": model.output_labels}
    helper.set_model_props(proto, {key: json.dumps(x) for key, x in labels.items() if any(x)})
    data = proto.SerializeToString()
    try:
        checker.check_model(data, full_check=True)
    except checker.ValidationError as error:
        raise ExportError(f"the ONNX checker rejects the export: {error}") from None
    return Export(
        data,
        dropped=list_dropped_fields(model, {"labels"}),
        run=partial(_run_session, data, precision, state_size),
        tolerance=TOLERANCES[precision],
    )


def _translate_model(model: Model, backend: OnnxBackend) -> tuple[int, dict[str, str]]:
    """Return the size of the state, and the tensor for each of the graph's outputs."""
    with suppress(ExportError):
        model = to_layered(model)
    if isinstance(model, LayeredModel):
        layers = bind_layers(
            model, lambda activation: partial(backend.apply_activation, activation)
        )
        return 0, {"outputs": backend.convert_to_tensor(apply_layers(backend, layers, "inputs"))}
    plan = build_plan(model)
    _check_operator_count(plan, backend.dtype.name)
    inputs = backend.split_columns("inputs", model.input_count)
    state = backend.split_columns("state", plan.state_size) if plan.has_state else []
    outputs, next_state = translate_unrolled_call(backend, plan, inputs, state)
    tensors = {"outputs": backend.concatenate_columns(outputs)}
    if next_state:
        tensors["next_state"] = backend.concatenate_columns(next_state)
    return plan.state_size, tensors


def _check_operator_count(plan: ExecutionPlan, precision: str) -> None:
    """Raise `ExportError` if the unrolled steps need too many operators, by counting one step."""
    counter = OperatorCounter(precision)
    inputs: list[Operand] = ["input"] * plan.genome.input_count
    state: list[Operand] = ["state"] * plan.state_size
    translate_step(counter, plan, inputs, state)
    operator_count = counter.operator_count * (plan.step_count + plan.warmup_count)
    if operator_count > _MAX_OPERATORS:
        raise ExportError(
            f"with its steps unrolled, the network needs {operator_count:,} ONNX operators, "
            f"and the limit is {_MAX_OPERATORS:,}"
        )


def _run_session(data: bytes, precision: str, state_size: int, rows: FloatArray) -> FloatArray:
    runtime = import_extra("onnxruntime", "onnx")
    options = runtime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    try:
        session = runtime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base class.
        raise ExportError(f"onnxruntime cannot load the export: {error}") from error
    with np.errstate(over="ignore"):
        rows = rows.astype(precision)
    if not state_size:
        return np.array(session.run(None, {"inputs": rows})[0])
    output_rows, state = [], np.zeros((1, state_size), precision)
    for row in rows:
        outputs, state = session.run(None, {"inputs": row[None], "state": state})
        output_rows.append(outputs)
    return np.vstack(output_rows)
