"""Recognizing environments that run only Gymnasium's own code, whose behaviour is known."""

import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from genomekit.tasks.gym_sources import list_all_wrappers

_PREFIX = "gymnasium."
_MUJOCO_PACKAGE = "gymnasium.envs.mujoco."
# The other Box2D environments keep their world, and with it the order of contacts, across resets.
_REUSABLE_MODULES = _MUJOCO_PACKAGE, "gymnasium.envs.classic_control.", "gymnasium.envs.box2d.lunar"
# These carry nothing from one episode into the next, and call no function of the user's.
_STATELESS_WRAPPERS = frozenset(
    [
        *("PassiveEnvChecker", "OrderEnforcing", "TimeLimit", "RecordEpisodeStatistics"),
        *("ClipAction", "RescaleAction", "ClipReward", "DtypeObservation", "FlattenObservation"),
        *("FrameStackObservation", "RescaleObservation", "TimeAwareObservation"),
    ]
)


def is_unmodified(environment: Any) -> bool:
    """Return whether `environment` and its wrappers are Gymnasium's, with no function replaced.

    Instances of such an environment share no state, so their steps may be interleaved.
    """
    layers = [*list_all_wrappers(environment), environment.unwrapped]
    if environment.render_mode or not all(map(_is_gymnasium_instance, layers)):
        return False
    classes = {c for layer in layers for c in type(layer).__mro__ if _is_gymnasium_class(c)}
    values = [value for c in classes for value in vars(c).values()]
    values += _iterate_used_globals(type(environment.unwrapped))
    return not any(map(_is_foreign_function, values))


def is_reusable(environment: Any) -> bool:
    """Return whether the episodes of an unmodified `environment` are independent of each other."""
    wrapper_names = {type(wrapper).__name__ for wrapper in list_all_wrappers(environment)}
    module_name = type(environment.unwrapped).__module__
    return module_name.startswith(_REUSABLE_MODULES) and wrapper_names <= _STATELESS_WRAPPERS


def is_slow_to_create(environment: Any) -> bool:
    """Return whether creating `environment` takes milliseconds, because it compiles a model."""
    return type(environment.unwrapped).__module__.startswith(_MUJOCO_PACKAGE)


def _is_gymnasium_class(class_: type) -> bool:
    return class_.__module__.startswith(_PREFIX)


def _is_gymnasium_instance(layer: Any) -> bool:
    """Return whether `layer` has a class of Gymnasium's, and overrides none of its methods."""
    class_ = type(layer)
    return _is_gymnasium_class(class_) and not any(
        callable(value) and hasattr(class_, name) for name, value in vars(layer).items()
    )


def _iterate_used_globals(class_: type) -> Iterator[object]:
    namespace = vars(sys.modules[class_.__module__])
    for method in vars(class_).values():
        if isinstance(method, FunctionType):
            yield from map(namespace.get, method.__code__.co_names)


def _is_foreign_function(value: object) -> bool:
    if isinstance(value, FunctionType):
        # Unlike `__module__`, the globals are not copied by `functools.wraps`.
        return not value.__globals__.get("__name__", "").startswith(_PREFIX)
    return callable(value) and not isinstance(value, type | np.ufunc)
