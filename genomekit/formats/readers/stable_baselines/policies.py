"""Construction of a layered model from the part of a policy that selects the action."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genomekit.errors import InvalidError, UnsupportedError
from genomekit.formats.activations import CLIP
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.custom_functions import sanitize_name
from genomekit.formats.fields import Fields, parse_float
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.layered.chain import DenseChain, NotDenseError
from genomekit.formats.readers.layered.pickled_objects import (
    build_portable_provenance,
    is_enabled,
    parse_array,
)
from genomekit.formats.readers.stable_baselines.activations import resolve_activation
from genomekit.formats.readers.stable_baselines.archive import (
    SavedAgent,
    get_class_name,
    get_mapping,
)
from genomekit.formats.readers.stable_baselines.normalization import resolve_statistics
from genomekit.formats.readers.stable_baselines.spaces import read_observation_parts, read_space
from genomekit.model import Activation, LayeredModel
from genomekit.model.activation import get_default_activation
from genomekit.model.arrays import FloatArray
from genomekit.model.input_scale import make_scale_metadata

_MAX_LAYERS = 1000
_MAX_INTERVAL = 1e6
"""Rescaling a wider interval to [-1, 1] and back would lose digits."""
_UNBOUNDED_RADIUS = 2.0**60
"""A power of two, so that dividing a value by it to pass through a clamp is exact."""


class PolicyLayout(NamedTuple):
    """The modules that a policy class applies, by their names in its state_dict.

    An activation follows each `Linear` but the last.
    """

    modules: tuple[str, ...]
    default_activation: str = "relu"
    is_on_policy: bool = False


# Releases before 1.8 have `shared_net`.
_ACTOR_CRITIC = PolicyLayout(
    ("mlp_extractor.shared_net", "mlp_extractor.policy_net", "action_net"), "tanh", True
)
_SOFT_ACTOR = PolicyLayout(("actor.latent_pi", "actor.mu"))
_QUANTILE_NETWORK = PolicyLayout(("quantile_net.quantile_net",))
_LAYOUTS = {
    "stable_baselines3.common.policies": _ACTOR_CRITIC,
    "stable_baselines3.dqn.policies": PolicyLayout(("q_net.q_net",)),
    "stable_baselines3.sac.policies": _SOFT_ACTOR,
    "stable_baselines3.td3.policies": PolicyLayout(("actor.mu",)),
    "sb3_contrib.common.maskable.policies": _ACTOR_CRITIC,
    "sb3_contrib.qrdqn.policies": _QUANTILE_NETWORK,
    "sb3_contrib.tqc.policies": _SOFT_ACTOR,
}
_FLATTENING_EXTRACTORS = ("FlattenExtractor", "CombinedExtractor")
# Critics, target networks and exploration noise do not affect a deterministic action.
_UNUSED_TENSOR = re.compile(r"critic|value_net|_target\.|log_std|sde_features_extractor")
_HINT = "Only the built-in MlpPolicy and MultiInputPolicy are read. Export others to ONNX."


@np.errstate(all="ignore")
def build_model(agent: SavedAgent, context: ImportContext) -> LayeredModel:
    """Return the network from a flattened observation to logits, Q values or the action.

    Raises `UnsupportedError` that names a part of the policy that is not dense.
    """
    keywords = get_mapping(agent.read_value("policy_kwargs"))
    layout = _find_layout(agent.read_value("policy_class"), keywords)
    parts = read_observation_parts(agent.read_value("observation_space"))
    actions = read_space(agent.read_value("action_space"), None, "data, action_space")
    input_labels = [label for part in parts.values() for label in part.labels]
    activation = get_default_activation(layout.default_activation)
    if "activation_fn" in keywords:
        activation = resolve_activation(keywords["activation_fn"], context)
    chain, metadata = DenseChain.from_layers((), len(input_labels)), {}
    try:
        if statistics := resolve_statistics(agent, parts, layout.is_on_policy, context):
            means, deviations, limits = statistics
            chain = _apply_clip(
                chain.apply_scale(1 / deviations, -means / deviations), -limits, limits
            )
            metadata = make_scale_metadata(means, deviations)
        chain = _apply_modules(chain, agent.tensors, layout, activation, len(actions.labels))
        if actions.bounds is not None:
            chain = _apply_action_bounds(chain, actions.bounds, agent, layout, keywords)
        layers = chain.build_layers()
    except NotDenseError as error:
        raise UnsupportedError.from_problem(
            "unsupported", "$", f"the policy {error}", _HINT
        ) from None
    return LayeredModel(
        layers=layers,
        input_labels=tuple(input_labels) if any(input_labels) else (),
        output_labels=tuple(actions.labels) if any(actions.labels) else (),
        metadata=metadata,
        provenance=build_portable_provenance(context, "Stable-Baselines3", agent.release),
    )


def _find_layout(policy_class: object, keywords: Fields) -> PolicyLayout:
    """Return the layout of a built-in class. A subclass may override any method."""
    name = get_class_name(policy_class) or "policy_class"
    module = policy_class.module if isinstance(policy_class, PickleStub) else ""
    if module not in _LAYOUTS or "Cnn" in name:
        message = f"the policy class {name} is not supported"
        raise UnsupportedError.from_problem("unsupported", "data, policy_class", message, _HINT)
    match keywords.get("features_extractor_class"):
        case None:
            pass
        case PickleStub(module="stable_baselines3.common.torch_layers", name=name) if (
            name in _FLATTENING_EXTRACTORS
        ):
            pass
        case extractor:
            message = f"the features extractor {get_class_name(extractor)} is not supported"
            raise UnsupportedError.from_problem(
                "unsupported", "data, policy_kwargs", message, _HINT
            )
    return _LAYOUTS[module]


def _list_linear_modules(tensors: dict[str, np.ndarray], layout: PolicyLayout) -> list[str]:
    """Return the names of the `Linear` modules in order. In a `Sequential` they alternate."""
    names = []
    for module in layout.modules:
        names += [module] * (f"{module}.weight" in tensors)
        for index in range(0, 2 * _MAX_LAYERS, 2):
            if f"{module}.{index}.weight" not in tensors:
                break
            names.append(f"{module}.{index}")
    if not names or not names[-1].startswith(layout.modules[-1]):
        message = f"there are no weights for {layout.modules[-1]}"
        raise InvalidError.from_problem("missing-field", "policy.pth", message, _HINT)
    return names


def _apply_modules(
    chain: DenseChain,
    tensors: dict[str, np.ndarray],
    layout: PolicyLayout,
    activation: Activation,
    output_count: int,
) -> DenseChain:
    """Return `chain` followed by the modules of `layout`, up to the last `Linear`."""
    remaining = {name: value for name, value in tensors.items() if not _UNUSED_TENSOR.search(name)}

    def take_tensor(name: str, *shape: int | None) -> FloatArray:
        return parse_array(remaining.pop(name, None), f"policy.pth, {name}", shape)

    *hidden_names, last_name = _list_linear_modules(tensors, layout)
    for name in hidden_names:
        weights = take_tensor(f"{name}.weight", None, chain.width)
        chain = chain.apply_matrix(weights.T).apply_scale(
            1.0, take_tensor(f"{name}.bias", len(weights))
        )
        if activation.name == "PReLU" and not activation.formula:
            next_name = re.sub("[0-9]+$", lambda match: str(int(match[0]) + 1), name)
            activation = replace(activation, parameter=take_tensor(f"{next_name}.weight", 1).item())
        chain = chain.apply_activation(activation)
    has_quantiles = layout is _QUANTILE_NETWORK
    weights = take_tensor(
        f"{last_name}.weight", None if has_quantiles else output_count, chain.width
    )
    biases = take_tensor(f"{last_name}.bias", len(weights))
    if len(weights) % output_count:
        raise NotDenseError(f"has {len(weights)} quantiles for {output_count} actions")
    if remaining:
        raise NotDenseError(
            f"has the tensor {sanitize_name(next(iter(remaining)))} of no dense layer"
        )
    # A Q value is the mean of its quantiles. Other policies have one row for each output.
    weights = weights.reshape(-1, output_count, chain.width).mean(axis=0)
    return chain.apply_matrix(weights.T).apply_scale(
        1.0, biases.reshape(-1, output_count).mean(axis=0)
    )


def _apply_action_bounds(
    chain: DenseChain, bounds: FloatArray, agent: SavedAgent, layout: PolicyLayout, keywords: Fields
) -> DenseChain:
    """Return `chain` followed by what `predict` does to the mean of a continuous action."""
    low, high = bounds
    if layout.is_on_policy and not is_enabled(keywords.get("squash_output")):
        return _apply_clip(chain, low, high)
    centres, radii = (high + low) / 2, (high - low) / 2
    if not np.isfinite([centres, radii]).all():
        raise NotDenseError("rescales its actions to bounds that are not finite")
    uses_sde = is_enabled(agent.data.get("use_sde"))
    if layout.is_on_policy and not uses_sde:
        return chain.apply_scale(radii, centres)  # Only old releases allow this: no tanh.
    squash = get_default_activation("tanh")
    limit = parse_float(keywords.get("clip_mean", 2.0)) or 0.0
    if layout is _SOFT_ACTOR and uses_sde and 0 < limit < np.inf:
        squash = replace(squash, low=-limit, high=limit)
    if _is_uniform(low, high):
        scale, shift = float(radii[0]), float(centres[0])
        return chain.apply_activation(replace(squash, out_scale=scale, out_shift=shift))
    return chain.apply_activation(squash).apply_scale(radii, centres)


def _apply_clip(chain: DenseChain, low: FloatArray, high: FloatArray) -> DenseChain:
    """Return `clip(chain, low, high)`. A layer has one clamp, so unequal bounds are rescaled."""
    if _is_uniform(low, high):
        lower, upper = (float(bound[0]) if np.isfinite(bound[0]) else None for bound in (low, high))
        if lower is None and upper is None:
            return chain
        return chain.apply_activation(Activation("identity", low=lower, high=upper))
    is_unbounded = (low <= -_UNBOUNDED_RADIUS) & (high >= _UNBOUNDED_RADIUS)
    if not (is_unbounded | ((low <= high) & (high - low <= _MAX_INTERVAL))).all():
        raise NotDenseError(f"clips to unequal intervals, one of them over {_MAX_INTERVAL:g} wide")
    centres = np.where(is_unbounded, 0.0, (high + low) / 2)
    radii = np.where(is_unbounded, _UNBOUNDED_RADIUS, (high - low) / 2)
    divisors = np.where(radii == 0, 1.0, radii)
    chain = chain.apply_scale(1 / divisors, -centres / divisors)
    return chain.apply_activation(CLIP).apply_scale(radii, centres)


def _is_uniform(low: FloatArray, high: FloatArray) -> bool:
    return bool((low == low[0]).all() and (high == high[0]).all())
