"""Shape inference for the tensors that depend on an ONNX graph's input.

A dense layer acts on all the values of one sample. An operator that acts along another axis
computes something else, although its weights fit.
"""

import math
from typing import Any

import numpy as np

from genomekit.formats.readers.layered.chain import NotDenseError
from genomekit.formats.readers.onnx.elementwise import TracedTensor

type _TensorShape = tuple[int, ...]


def infer_shape(
    operator: str,
    attributes: dict[str, Any],
    operands: list[Any],
    shape: _TensorShape,
    result_width: int,
    opset: int,
) -> _TensorShape:
    """Return the shape of the result of `operator`, whose `TracedTensor` operand has `shape`.

    `result_width` is the number of values for each sample in the result. Raises `NotDenseError`
    if the operator acts along another axis than the one that holds all of a sample's values.
    """
    width = next(operand.root.width for operand in operands if isinstance(operand, TracedTensor))
    constants = [operand for operand in operands if isinstance(operand, np.ndarray)]

    def check_axis(axis: int, *, includes_later_axes: bool = False) -> None:
        axis = range(len(shape))[axis]
        size = math.prod(shape[axis:]) if includes_later_axes else shape[axis]
        is_batch_axis = axis == 0 and len(shape) > 1
        if size != width or is_batch_axis:
            raise NotDenseError(
                f"acts along axis {axis} of the shape {shape}, not on a sample's {width} values"
            )

    match operator:
        case "Flatten":
            axis = attributes.get("axis", 1)
            return math.prod(shape[:axis]), math.prod(shape[axis:])
        case "Reshape":
            sizes = constants[0].astype(int).tolist()
            sizes = [size or shape[axis] for axis, size in enumerate(sizes)]
            known_size = math.prod(size for size in sizes if size > 0)
            return tuple(size if size > 0 else math.prod(shape) // known_size for size in sizes)
        case "Squeeze":
            axes = constants[0].astype(int).tolist() if constants else attributes.get("axes")
            axes = axes or [axis for axis, size in enumerate(shape) if size == 1]
            removed = {range(len(shape))[axis] for axis in axes}
            return tuple(size for axis, size in enumerate(shape) if axis not in removed)
        case "Softmax" | "LogSoftmax":
            # Before opset 13, each flattens its input from `axis` on.
            flattens = opset < 13
            check_axis(attributes.get("axis", 1 if flattens else -1), includes_later_axes=flattens)
        case "Concat":
            check_axis(attributes["axis"])
            sizes = list(shape)
            sizes[attributes["axis"]] = result_width
            return tuple(sizes)
        case "BatchNormalization":
            check_axis(1)
        case "MatMul" | "Gemm" | "Scaler":
            check_axis(-1)
            return *shape[:-1], result_width
        case "Add" | "Sub" | "Mul" | "Div" | "Pow" | "Min" | "Max" | "Where" | "PRelu":
            if any(constant.size > 1 for constant in constants):
                check_axis(-1)
            rank = max((constant.ndim for constant in constants), default=0)
            return (1,) * (rank - len(shape)) + shape
    return shape
