"""Applies keyboard and mouse input to a pendulum episode. Has no GUI dependency."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genomekit.errors import UsageError
from genomekit.model import Model
from genomekit.render.animation.panels.cart import ARROW_SECONDS
from genomekit.render.animation.scenes.common import build_labelled_subgraph
from genomekit.runtime.network import Network
from genomekit.tasks.task import PulsedTask, Task


class ControlSettings(NamedTuple):
    """How the user's input acts on the cart and the tip, in the window and in the page."""

    push_impulse: float = 2.0
    """In m/s."""
    grab_radius: float = 0.35
    """A click within this many metres of the tip starts a drag instead of a push."""
    key_speed: float = 0.5
    key_smoothing: float = 0.2
    pointer_gain: float = 14.0
    drag_stiffness: float = 18.0
    max_drag_acceleration: float = 25.0


CONTROLS = ControlSettings()


class GameSnapshot(NamedTuple):
    """The data needed to draw one step."""

    step_count: int
    state: Sequence[float]
    score: float
    node_values: list[float]
    impulse: float
    drag_position: complex | None
    is_manual: bool
    done: bool


class Game:
    """An episode of `task` that the user or `model` controls. Positions are complex, in metres.

    `snapshots` has every step if `is_recording`, and otherwise the last `history_length`.
    Raises `UsageError` unless `task` is a `PulsedTask` with a cart.
    """

    def __init__(self, task: Task, model: Model | None, *, is_recording: bool = False) -> None:
        if not isinstance(task, PulsedTask) or task.cart_geometry is None:
            raise UsageError(f"play requires a pendulum task, not {task.name}")
        self.task, self.geometry = task, task.cart_geometry
        self.subgraph = None if model is None else build_labelled_subgraph(model, task)
        self._network = None if model is None else Network(model)
        self.history_length = round(ARROW_SECONDS / task.step_seconds)
        self.snapshots = deque[GameSnapshot](maxlen=None if is_recording else self.history_length)
        self.is_manual = model is None
        self.restart_episode()

    def restart_episode(self) -> None:
        self.episode = self.task.start()
        if self._network:
            self._network.reset()
        self._held_directions: set[int] = set()
        self._pointer: complex | None = None
        self._is_dragging = False
        self._key_speed = self._push_impulse = 0.0
        self._record_snapshot([0.0] * len(self.subgraph.node_ids) if self.subgraph else [])

    def toggle_control(self) -> None:
        """Switch between manual control and the network, if there is one."""
        if self._network:
            self.is_manual = not self.is_manual
            self._pointer, self._is_dragging = None, False

    def press_key(self, direction: int) -> None:
        """Steer towards `direction`, -1 or 1, or push the tip if the network has control."""
        if not self.is_manual and direction not in self._held_directions:
            self._push_tip(direction)
        self._held_directions.add(direction)
        self._pointer, self._is_dragging = None, False

    def release_key(self, direction: int) -> None:
        self._held_directions.discard(direction)

    def move_pointer(self, position: complex) -> None:
        self._pointer = position

    def press_button(self, position: complex) -> None:
        """If the network has control, grab the tip at `position` or push it away from there."""
        self._pointer = position
        if not self.is_manual:
            self._is_dragging = abs(position - self._tip) < CONTROLS.grab_radius
            if not self._is_dragging:
                self._push_tip(math.copysign(1, (self._tip - position).real))

    def release_button(self) -> None:
        self._is_dragging = False

    def advance_step(self) -> None:
        """Simulate one step and record its snapshot."""
        episode, node_values = self.episode, self.snapshots[-1].node_values
        if not episode.done:
            if self._is_dragging and self._pointer is not None:
                pull = CONTROLS.drag_stiffness * (self._pointer - self._tip).real
                pull = min(
                    max(pull, -CONTROLS.max_drag_acceleration), CONTROLS.max_drag_acceleration
                )
                episode.apply_impulse(pull * self.task.step_seconds)
            action = self._compute_manual_action()
            if self._network and self.subgraph:
                # The network also runs under manual control, so that its state stays current.
                values = self._network.trace(episode.observe())
                node_values = [values.get(node_id, 0.0) for node_id in self.subgraph.node_ids]
                action = action if self.is_manual else values[self.subgraph.output_ids[0]]
            episode.step([action])
        self._record_snapshot(node_values)

    @property
    def _tip(self) -> complex:
        return complex(self.geometry.compute_tip_positions(np.array(self.episode.state)))

    def _push_tip(self, direction: float) -> None:
        if not self.episode.done:
            self.episode.apply_impulse(direction * CONTROLS.push_impulse)
            self._push_impulse += direction * CONTROLS.push_impulse

    def _compute_manual_action(self) -> float:
        target_speed = sum(self._held_directions) * CONTROLS.key_speed
        self._key_speed += (target_speed - self._key_speed) * CONTROLS.key_smoothing
        if self._pointer is None:
            return self._key_speed
        distance = self._pointer.real - self.episode.state[0]
        return distance * CONTROLS.pointer_gain / self.geometry.max_speed

    def _record_snapshot(self, node_values: list[float]) -> None:
        episode, drag_position = self.episode, self._pointer if self._is_dragging else None
        impulse = 0.0 if episode.done else self.task.pulses.get(episode.step_count, 0.0)
        simulation = episode.step_count, tuple(episode.state), episode.score, node_values
        controls = impulse + self._push_impulse, drag_position, self.is_manual
        self.snapshots.append(GameSnapshot(*simulation, *controls, episode.done))
        self._push_impulse = 0.0
