"""The effect of each supported ONNX operator on constants and on chains of dense layers."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, numpy_helper

from genomekit.formats.activations import SELU, get_activation
from genomekit.formats.readers.layered.chain import DenseChain, NotDenseError
from genomekit.model import Activation
from genomekit.model.activation import IDENTITY, get_default_activation
from genomekit.model.arrays import FloatArray

FLOAT_TYPES = (TensorProto.FLOAT, TensorProto.DOUBLE)
_UNARY = ("Abs", "Atan", "Exp", "Relu", "Sigmoid", "Sign", "Sin", "Softplus", "Softsign", "Tanh")
_NOT_IN_CHAIN = "is unsupported, or has operands that are not a chain of dense layers"


def apply_operator(node: NodeProto, operands: list[Any], attributes: dict[str, Any]) -> Any:
    """Return the result of `node`, whose `operands` are arrays, `DenseChain`s or None.

    Raises `NotDenseError` if the result is neither a constant nor a chain.
    """
    match node.op_type, operands:
        case "Constant", [] if isinstance(attributes.get("value"), TensorProto):
            return read_tensor(attributes["value"])
        case "Constant", []:
            return np.array(next(iter(attributes.values()), None), dtype=float)
        case "Identity" | "ZipMap" | "Dropout", [x] | [x, _] | [x, _, None]:
            return x
        case "Cast", [x] if attributes.get("to") in FLOAT_TYPES:
            return x
        case "Transpose", [np.ndarray() as constant]:
            return constant.transpose(attributes.get("perm"))
        case "Reshape", [np.ndarray() as constant, np.ndarray() as shape]:
            return constant.reshape(shape.astype(int))
        case "Unsqueeze", [np.ndarray() as constant, *axes]:
            indexes = axes[0].astype(int).tolist() if axes else attributes["axes"]
            return np.expand_dims(constant, indexes)
        case "Sqrt", [np.ndarray() as constant]:
            return np.array(np.sqrt(constant))
        case "Add" | "Mul", [np.ndarray() as constant, DenseChain() as chain]:
            return _extend_chain(chain, node.op_type, [constant], attributes)
        case "Sub", [np.ndarray() as constant, DenseChain() as chain]:
            return chain.apply_scale(-1.0, constant)
        case op_type, [DenseChain() as chain, *arguments]:
            return _extend_chain(chain, op_type, arguments, attributes)
    raise NotDenseError(_NOT_IN_CHAIN)


def read_tensor(tensor: TensorProto) -> FloatArray:
    """Return `tensor` as floats. Its external data must have been embedded."""
    if tensor.data_type == TensorProto.STRING:
        return np.zeros(0)  # A classifier's class names.
    return np.asarray(numpy_helper.to_array(tensor), dtype=float)


def _extend_chain(
    chain: DenseChain, op_type: str, arguments: list[Any], attributes: dict[str, Any]
) -> DenseChain:
    get = attributes.get
    match op_type, arguments:
        case "Flatten" | "Reshape" | "Squeeze", _:
            return chain  # `infer_shape` checks how later operators use the new axes.
        case "MatMul", [np.ndarray() as matrix]:
            return chain.apply_matrix(matrix)
        case "Gemm", [np.ndarray() as matrix, *rest] if not get("transA"):
            biases = 0.0 if not rest or rest[0] is None else get("beta", 1.0) * rest[0]
            product = chain.apply_matrix(matrix.T if get("transB") else matrix)
            return product.apply_scale(get("alpha", 1.0), biases)
        case "Add", [np.ndarray() as constant]:
            return chain.apply_scale(1.0, constant)
        case "Sub", [np.ndarray() as constant]:
            return chain.apply_scale(1.0, -constant)
        case "Mul", [np.ndarray() as constant]:
            return chain.apply_scale(constant)
        case "Div", [np.ndarray() as constant]:
            return chain.apply_scale(1 / constant)
        case "Neg", []:
            return chain.apply_scale(-1.0)
        case "Scaler", []:
            offset, scale = np.array(get("offset", 0.0)), np.array(get("scale", 1.0))
            return chain.apply_scale(1.0, -offset).apply_scale(scale)
        case "BatchNormalization", [gain, shift, mean, variance] if not get("training_mode"):
            scale = gain / np.sqrt(variance + get("epsilon", 1e-5))
            return chain.apply_scale(scale, shift - scale * mean)
        case "Softmax", []:
            return chain.apply_activation(IDENTITY, softmax=True)
        case "LogSoftmax", []:
            return chain.apply_activation(IDENTITY, softmax="log")
        case "PRelu", [np.ndarray() as slopes]:
            return chain.apply_prelu(slopes)
        case "Concat", [DenseChain() as second]:
            return second.prepend_complement(chain)
    return chain.apply_activation(_convert_activation(op_type, arguments, attributes))


def _convert_activation(
    op_type: str, arguments: list[Any], attributes: dict[str, Any]
) -> Activation:
    get = attributes.get
    match op_type:
        case _ if op_type in _UNARY:
            return get_default_activation(op_type.lower())
        case "Gelu":
            return get_activation("gelu_tanh" if get("approximate") == b"tanh" else "gelu")
        case "Mish" | "HardSwish":
            return get_activation(op_type.lower())
        case "Swish" if get("alpha") != 0:
            alpha = get("alpha", 1.0)
            return replace(get_activation("silu"), in_scale=alpha, out_scale=1 / alpha)
        case "Celu" if get("alpha", 1.0) > 0:
            alpha = get("alpha", 1.0)
            return Activation("elu", in_scale=1 / alpha, out_scale=alpha)
        case "LeakyRelu":
            return Activation("leaky_relu", parameter=get("alpha", 0.01))
        case "Elu":
            return Activation("elu", parameter=get("alpha", 1.0))
        case "Selu":
            alpha, gamma = get("alpha", SELU.parameter), get("gamma", SELU.out_scale)
            return replace(SELU, parameter=alpha, out_scale=gamma)
        case "HardSigmoid":
            return Activation("identity", get("alpha", 0.2), get("beta", 0.5), 0.0, 1.0)
        case "Clip":
            bounds = [*(arguments or (get("min"), get("max"))), None][:2]
            low, high = (None if x is None else np.asarray(x, float).item() for x in bounds)
            return Activation(
                "identity",
                low=None if low == -math.inf else low,
                high=None if high == math.inf else high,
            )
    raise NotDenseError(_NOT_IN_CHAIN)
