"""Where a `GymTask` gets its environments: Gymnasium's registry, a factory, or one object."""

import inspect
import re
import sys
from abc import ABC, abstractmethod
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from genomekit.errors import MissingDependencyError, UsageError, import_extra
from genomekit.tasks.custom import IoOptions, call_constructor

GYM_PREFIX = "gym:"
ENVIRONMENT_PREFIX = "env:"
"""Starts the name of a user's environment, which is `env:ID+Wrapper+Wrapper` and never rebuilt."""
RENDER_MODE = "rgb_array"
DEFAULT_MAX_STEPS = 10_000

_BOX2D_HINT = (
    "Box2D has no wheel for this Python. To build it, run `make box2d` in the genomekit checkout, "
    "or: pip install swig setuptools && pip install --no-build-isolation box2d-py==2.3.8"
)
_NETWORK_PARAMETER = re.compile(r"net|model|genome|agent|brain|policy|control|player|^(ai|nn)$")


class EnvironmentSource(ABC):
    """Provides environments that behave alike.

    Attributes:
        name: The name of the task.
        options: The keywords that a factory is called with.
        is_deterministic: Whether the seed and the actions are known to determine an episode.
        is_shared: Whether there is only one environment, which belongs to the user.
        spec: The `EnvSpec` from which environments are made, if they come from the registry.
    """

    name: str
    options: Mapping[str, Any] = {}
    is_deterministic = False
    is_shared = False
    spec: Any = None

    @abstractmethod
    def create_environment(self, max_step_count: int | None, is_rendered: bool = False) -> Any:
        """Return an environment, in the mode `RENDER_MODE` if `is_rendered` and it can be."""

    @abstractmethod
    def can_render(self, environment: Any) -> bool:
        """Return whether frames are available, given any `environment` of this source."""

    @abstractmethod
    def get_step_limit(self, environment: Any) -> int:
        """Return the step count at which an episode of `environment` is cut if it has not ended."""

    def select_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return the `options` with which this source can create environments."""
        return {}

    def release_environment(self, environment: Any) -> None:
        """Close `environment`, unless it belongs to the user."""
        if not self.is_shared:
            environment.close()

    @contextmanager
    def open_environment(self, max_step_count: int | None) -> Iterator[Any]:
        """Yield an environment, and then release it."""
        environment = self.create_environment(max_step_count)
        try:
            yield environment
        finally:
            self.release_environment(environment)


class RegisteredSource(EnvironmentSource):
    """Calls `gymnasium.make` with `environment_id`."""

    def __init__(self, environment_id: str) -> None:
        self.name = GYM_PREFIX + environment_id
        if environment_id.startswith("genomekit/"):
            import genomekit.tasks.envs  # noqa: F401

        with self._make_environment(environment_id) as environment:
            # The spec is sent to worker processes, whose registry may lack the id.
            self.spec = environment.spec
        self.is_deterministic = str(self.spec.entry_point).startswith("gymnasium.")
        self._module_name = environment_id.rpartition(":")[0]

    def create_environment(self, max_step_count: int | None, is_rendered: bool = False) -> Any:
        if self._module_name:
            import_module(self._module_name)  # A worker process also needs its side effects.
        keywords = {"render_mode": RENDER_MODE} if is_rendered else {}
        return self._make_environment(
            self.spec, max_episode_steps=max_step_count, disable_env_checker=True, **keywords
        )

    def can_render(self, environment: Any) -> bool:
        return RENDER_MODE in environment.metadata.get("render_modes", ())

    def get_step_limit(self, environment: Any) -> int:
        return environment.spec.max_episode_steps or DEFAULT_MAX_STEPS

    def _make_environment(self, id_or_spec: Any, **keywords: Any) -> Any:
        gymnasium = import_extra("gymnasium", "gym")
        try:
            return gymnasium.make(id_or_spec, **keywords)
        except gymnasium.error.DependencyNotInstalled as error:
            cause = _BOX2D_HINT if "box2d" in str(error).lower() else error
            raise MissingDependencyError(f"{self.name}: {cause}") from error
        except (gymnasium.error.Error, ImportError) as error:
            raise UsageError(f"{self.name}: {error}") from error


class FactorySource(EnvironmentSource):
    """Calls `factory` with `options`, and with `render_mode` for frames if it takes that.

    A factory that returns the same environment on each call does not own it, so it stays open.

    Raises:
        UsageError: `factory`, which errors call `label`, raises or returns no environment.
    """

    def __init__(self, factory: Callable[..., Any], label: str, options: dict[str, Any]) -> None:
        self._factory, self._label, self.options = factory, label, options
        self._takes_render_mode = accepts_keyword(factory, "render_mode")
        first, second = self.create_environment(None), self.create_environment(None)
        self.is_shared = first.unwrapped is second.unwrapped
        wrapper_names = [type(wrapper).__name__ for wrapper in list_wrappers(first)]
        self.name = ENVIRONMENT_PREFIX + "+".join([get_environment_id(first), *wrapper_names])
        self.release_environment(first)
        self.release_environment(second)

    def create_environment(self, max_step_count: int | None, is_rendered: bool = False) -> Any:
        keywords = _get_required_render_mode(self._factory) | dict(self.options)
        if is_rendered and self._takes_render_mode:
            keywords["render_mode"] = RENDER_MODE
        environment = call_constructor(self._factory, self._label, keywords)
        if not is_environment(environment):
            raise UsageError(
                f"the task {self._label} takes no network, so it must return a gymnasium.Env, "
                f"but it returned a {type(environment).__name__}"
            )
        return environment

    def can_render(self, environment: Any) -> bool:
        if self._takes_render_mode and not self.is_shared:
            return RENDER_MODE in environment.metadata.get("render_modes", ()) or (
                environment.render_mode == RENDER_MODE
            )
        return bool(environment.render_mode == RENDER_MODE)

    def get_step_limit(self, environment: Any) -> int:
        # The spec cannot tell: it is None unless the innermost environment is registered.
        time_limit = import_extra("gymnasium", "gym").wrappers.TimeLimit
        limits = [
            w._max_episode_steps
            for w in list_all_wrappers(environment)
            if isinstance(w, time_limit)
        ]
        return int(max([DEFAULT_MAX_STEPS, *limits]))

    def select_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return select_factory_options(self._factory, options)


def is_environment(target: Any) -> bool:
    """Return whether `target` is a `gymnasium.Env`, without importing Gymnasium."""
    gymnasium = sys.modules.get("gymnasium")
    return gymnasium is not None and isinstance(target, gymnasium.Env)


def find_environment_factory(target: Any, options: dict[str, Any]) -> Callable[..., Any] | None:
    """Return a factory if `target` is an environment, its class, or a function that returns one.

    A fitness function requires one argument, and a factory none beyond `options`. If both calls
    are valid, the name and default of the first parameter decide, and else a call with none.
    """
    if is_environment(target):
        return lambda: target
    if isinstance(target, type):
        gymnasium = sys.modules.get("gymnasium")
        return target if gymnasium and issubclass(target, gymnasium.Env) else None
    if hasattr(target, "score") or not callable(target):
        return None
    keywords = _get_required_render_mode(target) | select_factory_options(target, options)
    if not _can_bind(target, **keywords):
        return None
    factory: Callable[..., Any] = target
    if not _can_bind(target, None):
        return factory
    first = next(iter(_get_parameters(target).values()))
    has_io = any(name in options or hasattr(target, name) for name in IoOptions.model_fields)
    if has_io or _NETWORK_PARAMETER.search(first.name.lower()):
        return None
    if first.name in ("render_mode", *keywords) or isinstance(first.default, str | int | float):
        return factory
    with suppress(UsageError):
        FactorySource(factory, "", select_factory_options(target, options))
        return factory
    return None


def select_factory_options(factory: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `options` that `factory` takes as keywords."""
    return {name: value for name, value in options.items() if accepts_keyword(factory, name)}


def accepts_keyword(function: Any, name: str) -> bool:
    """Return whether `function` can be called with the keyword `name`."""
    return any(
        parameter.kind is parameter.VAR_KEYWORD
        or (parameter.name == name and parameter.kind is not parameter.POSITIONAL_ONLY)
        for parameter in _get_parameters(function).values()
    )


def get_environment_id(environment: Any) -> str:
    """Return the registered id of the innermost environment, or else the name of its class."""
    base = environment.unwrapped
    return str(base.spec.id) if base.spec else type(base).__name__


def parse_environment_id(task_name: str) -> str | None:
    """Return the id of the innermost environment, if `task_name` is that of a `GymTask`."""
    match = re.match(rf"(?:{GYM_PREFIX}|{ENVIRONMENT_PREFIX})([^+]+)", task_name)
    return match[1] if match else None


def list_wrappers(environment: Any) -> list[Any]:
    """Return the wrappers of `environment`, innermost first, except those of `gymnasium.make`."""
    wrappers = import_extra("gymnasium", "gym").wrappers
    remaining = list_all_wrappers(environment)[::-1]
    for default_type in (wrappers.PassiveEnvChecker, wrappers.OrderEnforcing, wrappers.TimeLimit):
        if environment.unwrapped.spec and remaining and type(remaining[0]) is default_type:
            del remaining[0]
    return remaining


def list_all_wrappers(environment: Any) -> list[Any]:
    """Return every wrapper of `environment`, outermost first."""
    wrappers = []
    while isinstance(environment, import_extra("gymnasium", "gym").Wrapper):
        wrappers.append(environment)
        environment = environment.env
    return wrappers


def _get_parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return _get_signature(function).parameters
    except ValueError:  # Some compiled functions have no signature.
        return {}


def _get_signature(function: Any) -> inspect.Signature:
    # An annotation may name a type that is imported only for type checking.
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def _can_bind(function: Any, /, *arguments: Any, **keywords: Any) -> bool:
    try:
        _get_signature(function).bind(*arguments, **keywords)
    except TypeError, ValueError:
        return False
    return True


def _get_required_render_mode(factory: Any) -> dict[str, Any]:
    """Return the keywords that ask `factory` for no frames, if its `render_mode` is required."""
    parameter = _get_parameters(factory).get("render_mode")
    return {"render_mode": None} if parameter and parameter.default is parameter.empty else {}
