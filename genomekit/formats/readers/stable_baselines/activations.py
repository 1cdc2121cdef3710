"""The function that `activation_fn` in `policy_kwargs` stands for."""

from dataclasses import replace

from genomekit.errors import Problem
from genomekit.formats.activations import find_activation
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.custom_functions import find_function, format_formula_hint
from genomekit.formats.fields import Fields, parse_float
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.stable_baselines.archive import get_class_name
from genomekit.model import Activation
from genomekit.model.activation import UnknownActivation

_PATH = "data, policy_kwargs, activation_fn"
_PARAMETER_NAMES = {"LeakyReLU": "negative_slope", "ELU": "alpha"}
_VECTOR_FUNCTIONS = ("GLU", "LogSoftmax", "Softmax", "Softmin")


def resolve_activation(value: object, context: ImportContext) -> Activation:
    """Return the function of the pickled class or `partial` in `value`, or record its absence.

    `nn.PReLU` gives a `leaky_relu` that is named so; its slope is among the tensors.
    """
    arguments: tuple[object, ...] = ()
    keywords: Fields = {}
    match value:
        case PickleStub(
            name="partial", state=(function, tuple() as arguments, dict() | None as stored, *_)
        ):
            value, keywords = function, stored or {}
    name = get_class_name(value) or "activation_fn"  # A lambda has no name.
    if custom := find_function(context.functions, name):
        return custom
    # A user's class is not identified by its name.
    if isinstance(value, PickleStub) and value.module.startswith("torch.nn.modules."):
        if name in _VECTOR_FUNCTIONS:
            message = f"the activation {name} is not applied to each value separately"
            context.report_unsupported(message, "Train with another activation_fn.", _PATH)
            return UnknownActivation("identity")
        if activation := _find_torch_activation(name, arguments, keywords):
            return activation
    message = f"the file has no formula for the activation {name!r}"
    message += " with these arguments" * bool(arguments or keywords)
    problem = Problem("unknown-function", _PATH, message, format_formula_hint(name))
    context.record_missing_function(name, problem)
    return UnknownActivation("identity")


def _find_torch_activation(
    name: str, arguments: tuple[object, ...], keywords: Fields
) -> Activation | None:
    keywords = {key: value for key, value in keywords.items() if key != "inplace"}
    activation = Activation("leaky_relu", name=name) if name == "PReLU" else find_activation(name)
    match [*arguments, *keywords.values()]:
        case []:
            return activation
        case [str("tanh" | "none" as approximation)] if name == "GELU":
            return find_activation("gelu_tanh") if approximation == "tanh" else activation
        case [value] if activation and name in _PARAMETER_NAMES:
            parameter = parse_float(value)
            if parameter is not None and keywords.keys() <= {_PARAMETER_NAMES[name]}:
                return replace(activation, parameter=parameter)
    return None
