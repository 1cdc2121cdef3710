"""Nothing that could affect a layered model's outputs is dropped without an option."""

import json
import pickle

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UnsupportedError, UsageError
from tests.corpus import FIXTURE_INPUTS_DIRECTORY, CorpusCase

WEIGHTS = np.random.default_rng(0).normal(size=(3, 3)).astype(np.float32)
STATE_DICT = {"fc.weight": np.ones((2, 3)), "fc.bias": np.zeros(2)}


@pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")
@pytest.mark.parametrize(
    "name", ["torch-layer-named-history", "tensorneat-recurrent-input-transform"]
)
def test_outputs_match_saving_tool(name):
    case = CorpusCase(FIXTURE_INPUTS_DIRECTORY / name)
    case.assert_outputs_match(case.load())


def test_scalar_buffer_requires_ignore_option():
    case = CorpusCase(FIXTURE_INPUTS_DIRECTORY / "torch-scalar-buffer")
    with pytest.raises(UnsettledError, match=r"--option ignore=max_action$"):
        case.load()
    assert case.load(ignore="max_action").layers == case.load(layers="fc,out").layers
    with pytest.raises(InvalidError, match="Did you mean 'max_action'"):
        case.load(ignore="max_acton")


@pytest.mark.parametrize(
    "extra",
    [{"history_mean": np.ones(3)}, {"step_scale": np.array(2.0)}, {"order": np.arange(3)}],
    ids=lambda extra: next(iter(extra)),
)
def test_unused_state_dict_tensor_raises_unsettled(extra, tmp_path):
    save_file(STATE_DICT | extra, tmp_path / "model.safetensors")
    with pytest.raises(UnsettledError, match=next(iter(extra))):
        gk.load(tmp_path / "model.safetensors", activations="tanh")


@pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")
def test_training_state_is_dropped_but_unknown_scalars_are_not(tmp_path):
    training_state = {
        "optimizer": {"m": STATE_DICT, "lr": 0.1},
        "history": [{"loss": 0.5}] * 3,
        "loss_history": [0.5, 0.25],
        "epoch": 7,
        "hidden_size": 3,
        "mean_reward": 1.5,
        "best_val_acc": 0.9,
    }
    path = tmp_path / "checkpoint.pkl"
    path.write_bytes(pickle.dumps({"model": STATE_DICT, **training_state}))
    assert gk.load(path, activations="tanh").sizes == (3, 2)
    for name, value in ("k", 2.5), ("action_scale", 2), ("train_mean", 3.5), ("obs_mean", [1, 2]):
        path.write_text(json.dumps({"W1": WEIGHTS[:2].tolist(), "b1": [0, 0, 0], name: value}))
        with pytest.raises(UnsettledError, match=f"ignore={name}$"):
            gk.load(path, activations="tanh")


def test_onnx_with_two_outputs_requires_output_option():
    case = CorpusCase(FIXTURE_INPUTS_DIRECTORY / "onnx-action-and-value")
    with pytest.raises(UnsettledError, match=r"--option output=32$"):
        case.load()
    case.assert_outputs_match(case.load(output="32"))
    assert case.load(output="23").output_count == 1
    with pytest.raises(UsageError, match="no output 'action'"):
        case.load(output="action")


@pytest.mark.parametrize(
    ("shape", "operator", "attributes", "opset", "is_dense"),
    [
        ((1, 3), "Softmax", {"axis": 1}, 17, True),
        ((1, 1, 3), "Softmax", {"axis": 2}, 17, True),
        ((1, 1, 3), "Softmax", {}, 11, True),
        ((3,), "Softmax", {"axis": 0}, 17, True),
        ((1, 1, 3), "Softmax", {"axis": 1}, 17, False),
        ((3, 3), "Softmax", {"axis": 0}, 17, False),
        ((1, 3), "Reshape", {}, 17, False),
    ],
)
def test_onnx_operator_must_act_along_feature_axis(
    shape, operator, attributes, opset, is_dense, tmp_path
):
    nodes = [helper.make_node("MatMul", ["x", "W"], ["a"])]
    if operator == "Reshape":
        nodes += [
            helper.make_node("Reshape", ["a", "column"], ["b"]),
            helper.make_node("Softmax", ["b"], ["y"]),
        ]
    else:
        nodes.append(helper.make_node(operator, ["a"], ["y"], **attributes))
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(WEIGHTS, "W"),
            numpy_helper.from_array(np.array([3, -1]), "column"),
        ],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)])
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    if not is_dense:
        with pytest.raises(UnsupportedError, match="acts along axis"):
            gk.load(path)
        return
    row = np.array([0.5, -1, 2], np.float32)
    (expected,) = onnxruntime.InferenceSession(path).run(None, {"x": row.reshape(shape)})
    np.testing.assert_allclose(gk.Network(gk.load(path))(row), expected.ravel(), atol=1e-6)
