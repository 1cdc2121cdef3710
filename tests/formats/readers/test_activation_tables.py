"""Test each tool's activation table against the tool's formulas."""

import json
import math
import struct

import numpy as np
import pytest

import genomekit as gk
from tests.formats.readers import samples
from tests.formats.readers.samples import compute_sigmoid


def clip_to_unit(x):
    return max(-1, min(1, x))


def compute_selu(x):
    return 1.0507009873554805 * (x if x > 0 else 1.6732632423543772 * math.expm1(x))


def compute_quad(x):
    return (clip_to_unit(x) + 1) ** 2 / 2 if x < 0 else 1 - (clip_to_unit(x) - 1) ** 2 / 2


def compute_srelu(x):
    clamped = max(0.001, min(0.999, x))
    return clamped + 0.00001 * (x - clamped)


def compute_polynomial(u):
    e = 1 + abs(u) + 0.555 * u**2 + 0.143 * u**4
    return e / (1 + e) if u > 0 else 1 / (1 + e)


def compute_quadratic(x):
    y = 0.999 - (abs(x) - 0.999) ** 2 if abs(x) < 0.999 else 0.999 + 0.00001 * (abs(x) - 0.999)
    return 0.5 + y / 2 if x >= 0 else 0.5 - y / 2


def compute_approximant(x):
    bits = int(1072632447 - 1512775 * (4.9 * x)) << 32
    return 1 / (1 + struct.unpack("<d", struct.pack("<q", bits))[0])


SLOPE, SHIFT = 4.924273, 2.4621365
FORMULAS = {
    "neataptic": {
        "STEP": lambda x: x > 0,
        "HLIM": lambda x: x > 0,
        "RELU": lambda x: max(0, x),
        "SOFTSIGN": lambda x: x / (1 + abs(x)),
        "SINUSOID": math.sin,
        "GAUSSIAN": lambda x: math.exp(-x * x),
        "BENT_IDENTITY": lambda x: (math.hypot(x, 1) - 1) / 2 + x,
        "BIPOLAR": lambda x: 1 if x > 0 else -1,
        "BIPOLAR_SIGMOID": lambda x: 2 * compute_sigmoid(x) - 1,
        "HARD_TANH": clip_to_unit,
        "ABSOLUTE": abs,
        "INVERSE": lambda x: 1 - x,
        "SELU": compute_selu,
        "SOFTPLUS": lambda x: math.log1p(math.exp(x)),
    },
    "net": {
        "LogisticSteep": lambda x: compute_sigmoid(4.9 * x),
        "TanH": math.tanh,
        "ArcTan": math.atan,
        "ArcSinH": lambda x: 1.2567348023993685 * (math.asinh(x) + 1) / 2,
        "SoftSignSteep": lambda x: 0.5 + x / (2 * (0.2 + abs(x))),
        "ScaledELU": compute_selu,
        "NullFn": lambda x: 0,
        "MaxMinusOne": lambda x: max(-1, x),
        "LeakyReLU": lambda x: max(x, 0.001 * x),
        "LeakyReLUShifted": lambda x: max(x + 0.5, 0.001 * (x + 0.5)),
        "SReLU": compute_srelu,
        "SReLUShifted": lambda x: compute_srelu(x + 0.5),
        "PolynomialApproximantSteep": lambda x: compute_polynomial(4.9 * x),
        "QuadraticSigmoid": compute_quadratic,
        "LogisticApproximantSteep": compute_approximant,
        "Linear": clip_to_unit,
        "BipolarSigmoid": lambda x: 2 * compute_sigmoid(4.9 * x) - 1,
        "Sine": lambda x: math.sin(2 * x),
        "Gaussian": lambda x: math.exp(-((2.5 * x) ** 2)),
        "BipolarGaussian": lambda x: 2 * math.exp(-((2.5 * x) ** 2)) - 1,
    },
    "xml": {
        "ReducedSigmoid": lambda x: compute_sigmoid(x / 2),
        "InverseAbsoluteSigmoid": lambda x: 0.5 + x / (2 * (0.2 + abs(x))),
        "SteepenedSigmoidApproximation": compute_quad,
        "StepFunction": lambda x: x >= 0,
        "Absolute": lambda x: abs(clip_to_unit(x)),
        "AbsoluteRoot": lambda x: abs(clip_to_unit(x)) ** 0.5,
        "RbfGaussian": lambda x: math.exp(-16 * 0.2 * (x - 0.1) ** 2),
        "LogisticFunction": compute_sigmoid,
        "LogisticFunctionSteep": lambda x: compute_sigmoid(4.9 * x),
        "QuadraticSigmoid": lambda x: compute_quadratic(x) if x else 0.5,
    },
    "goneat": {
        "SigmoidSteepened": lambda x: compute_sigmoid(SLOPE * x),
        "SigmoidPlain": compute_sigmoid,
        "SigmoidReduced": lambda x: compute_sigmoid(x / 2),
        "SigmoidBipolar": lambda x: 2 * compute_sigmoid(SLOPE * x) - 1,
        "SigmoidLeftShifted": lambda x: compute_sigmoid(x + SHIFT),
        "SigmoidLeftShiftedSteepened": lambda x: compute_sigmoid(SLOPE * x + SHIFT),
        "SigmoidRightShiftedSteepened": lambda x: compute_sigmoid(SLOPE * x - SHIFT),
        "SigmoidApproximation": lambda x: compute_quad(x / 4),
        "SigmoidSteepenedApproximation": compute_quad,
        "SigmoidInverseAbsolute": lambda x: 0.5 + x / (2 * (1 + abs(x))),
        "Tanh": lambda x: math.tanh(0.9 * x),
        "Gaussian": lambda x: math.exp(-x * x),
        "GaussianBipolar": lambda x: 2 * math.exp(-((2.5 * x) ** 2)) - 1,
        "Sine": lambda x: math.sin(2 * x),
        "LinearAbs": abs,
        "LinearClipped": clip_to_unit,
        "Null": lambda x: 0,
        "Sign": np.sign,
        "Step": lambda x: x >= 0,
    },
    "wann": {
        2: lambda x: x > 0,
        3: lambda x: math.sin(math.pi * x),
        4: lambda x: math.exp(-x * x / 2),
        6: compute_sigmoid,
        7: lambda x: -x,
        8: abs,
        9: lambda x: max(0, x),
        10: lambda x: math.cos(math.pi * x),
        11: lambda x: x * x,
    },
    "tensorneat": {
        "sigmoid": compute_sigmoid,
        "scaled_sigmoid": lambda x: 3 * compute_sigmoid(x),
        "scaled_tanh": lambda x: 3 * math.tanh(x),
        "relu": lambda x: max(0, x),
        "lelu": lambda x: max(x, 0.005 * x),
        "inv": lambda x: 1 / max(x, 1e-7) if x > 0 else 1 / min(x, -1e-7),
        "log": lambda x: math.log(max(x, 1e-7)),
        "exp": math.exp,
    },
}


def make_single_neuron_file(tool, name):
    """Return a file whose output is the activation `name` of its input, and its options."""
    connection = [(1, 2, 1)]
    match tool:
        case "neataptic":
            nodes = [{"type": role, "squash": name, "bias": 0} for role in ("input", "output")]
            connections = [{"from": "0", "to": "1", "weight": 1}]
            return json.dumps(
                {"nodes": nodes, "connections": connections, "input": 1, "output": 1}
            ), {}
        case "net":
            return samples.make_sharpneat_net([(0, 1, 1)], function=name, sizes="1 1"), {}
        case "xml":
            return samples.make_sharpneat_xml(connection, name, extra='aux="0.1,0.2"'), {}
        case "goneat":
            return samples.make_neat_text({1: 1, 2: 2}, connection, f"{name}Activation"), {}
        case "wann":
            return samples.make_wann_matrix([1, 1, name], connection), samples.WANN_OPTIONS
    data = samples.make_tensorneat_file(
        [(key, 0, 1, 0, 0) for key in range(3)], [(0, 2, 1), (2, 1, 1)]
    )
    return data, {"num_inputs": 1, "num_outputs": 1, "activations": name}


@pytest.mark.parametrize("tool", FORMULAS)
def test_activations_match_formulas(tool, write_file):
    for name, formula in FORMULAS[tool].items():
        content, options = make_single_neuron_file(tool, name)
        network = gk.Network(gk.load(write_file(content), **options))
        for x in (-6.0, -1.2, -0.7, -1e-9, 0.0, 1e-9, 0.3, 0.9995, 2.5, 6.0):
            assert network([x]) == pytest.approx([float(formula(x))], abs=1e-12), (name, x)
