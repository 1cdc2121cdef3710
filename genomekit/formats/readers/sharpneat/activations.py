"""SharpNEAT's activation functions, by name, and its cyclic and acyclic activation schemes."""

from genomekit.formats.activations import (
    CLIP,
    SELU,
    STEP_FROM_ZERO,
    ZERO,
    build_activation_table,
    make_bipolar,
)
from genomekit.formats.builder import GenomeBuilder
from genomekit.model import Activation

_STEEP_SIGMOID = Activation("sigmoid", in_scale=4.9)
_STEEP_SOFTSIGN = Activation("softsign", in_scale=5.0, out_scale=0.5, out_shift=0.5)
_HALF_ASINH = 1.2567348023993685 / 2

V4_ACTIVATIONS = build_activation_table(
    Logistic="sigmoid",
    LogisticSteep=_STEEP_SIGMOID,
    TanH="tanh",
    ArcTan="atan",
    ArcSinH=Activation("asinh", out_scale=_HALF_ASINH, out_shift=_HALF_ASINH),
    SoftSignSteep=_STEEP_SOFTSIGN,
    ScaledELU=SELU,
    NullFn=ZERO,
    ReLU="relu",
    MaxMinusOne=Activation("identity", low=-1.0),
    LeakyReLU=Activation("leaky_relu", parameter=0.001),
    LeakyReLUShifted=Activation("leaky_relu", in_shift=0.5, parameter=0.001),
    SReLU="srelu",
    SReLUShifted=Activation("srelu", in_shift=0.5),
    PolynomialApproximantSteep=Activation("polynomial_sigmoid", in_scale=4.9),
    QuadraticSigmoid="quadratic_sigmoid",
    LogisticApproximantSteep=Activation("schraudolph_sigmoid", in_scale=4.9),
    Linear=CLIP,
    BipolarSigmoid=make_bipolar("sigmoid", 4.9),
    Sine=Activation("sin", in_scale=2.0),
    Gaussian=Activation("gaussian", in_scale=2.5),
    BipolarGaussian=make_bipolar("gaussian", 2.5),
)

PRE_2_4_ACTIVATIONS = build_activation_table(
    SteepenedSigmoid=_STEEP_SIGMOID,
    PlainSigmoid="sigmoid",
    ReducedSigmoid=Activation("sigmoid", in_scale=0.5),
    InverseAbsoluteSigmoid=_STEEP_SOFTSIGN,
    SteepenedSigmoidApproximation="quad",
    StepFunction=STEP_FROM_ZERO,
    Absolute=Activation("abs", low=-1.0, high=1.0),
    AbsoluteRoot=Activation("sqrt_abs", low=-1.0, high=1.0),
    RbfGaussian="gaussian",  # Each node has its own centre and radius.
)

V2_ACTIVATIONS = (
    V4_ACTIVATIONS
    | PRE_2_4_ACTIVATIONS
    | build_activation_table(
        LogisticFunction="sigmoid",
        LogisticFunctionSteep=_STEEP_SIGMOID,
        QuadraticSigmoid=Activation("quadratic_sigmoid", parameter=0.0),
    )
)


def apply_scheme(builder: GenomeBuilder, sensor_ids: set[int], step_count: int | None) -> None:
    """Apply the cyclic scheme with `step_count` steps per call, or the acyclic one for None."""
    if step_count is not None:
        builder.make_synchronous(sensor_ids)
        builder.steps = step_count
        return
    builder.check_acyclic("The acyclic scheme allows no cycle. Check the network's scheme.")
    reachable_ids = builder.find_reachable_nodes(sensor_ids)
    builder.disable_outgoing_connections(builder.nodes.keys() - reachable_ids)
    if reachable_ids == sensor_ids:  # With no layer to evaluate, the outputs are 0 and not f(0).
        builder.zero_nodes(builder.outputs)
