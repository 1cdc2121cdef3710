"""Which Gymnasium environment each of the dynamics models, and with which attribute values."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from genomekit.tasks.control.classic import (
    acrobot,
    cart_pole,
    continuous_mountain_car,
    mountain_car,
    pendulum,
)
from genomekit.tasks.episodes.dynamics import Dynamics


class ClassicEnvironment(NamedTuple):
    """The model of one registered environment."""

    dynamics: Dynamics
    entry_point: str
    """Relative to `gymnasium.envs.classic_control`."""
    step_limit: int
    attributes: Mapping[str, Any]
    """The attributes of the environment that `dynamics` treats as constants."""
    state_bounds: tuple[Sequence[float], Sequence[float]]
    """The lowest and the highest of the states on which the two are compared before use."""


_CART_POLE = ClassicEnvironment(
    cart_pole.DYNAMICS,
    "cartpole:CartPoleEnv",
    500,
    {
        "gravity": cart_pole.GRAVITY,
        "masspole": cart_pole.POLE_MASS,
        "total_mass": cart_pole.TOTAL_MASS,
        "length": cart_pole.HALF_LENGTH,
        "polemass_length": cart_pole.POLE_MOMENT,
        "force_mag": cart_pole.FORCE,
        "tau": cart_pole.STEP_SECONDS,
        "x_threshold": cart_pole.MAX_POSITION,
        "theta_threshold_radians": cart_pole.MAX_ANGLE,
        "kinematics_integrator": "euler",
        "_sutton_barto_reward": False,
    },
    ((-2.6, -2, -0.25, -2), (2.6, 2, 0.25, 2)),
)
_MOUNTAIN_ATTRIBUTES = {
    "min_position": mountain_car.MIN_POSITION,
    "max_position": mountain_car.MAX_POSITION,
    "max_speed": mountain_car.MAX_SPEED,
    "goal_velocity": 0,
}
_MOUNTAIN_BOUNDS = (-1.2, -0.07), (0.6, 0.07)

CLASSIC_ENVIRONMENTS = {
    "CartPole-v0": _CART_POLE._replace(step_limit=200),
    "CartPole-v1": _CART_POLE,
    "Pendulum-v1": ClassicEnvironment(
        pendulum.DYNAMICS,
        "pendulum:PendulumEnv",
        200,
        {
            "g": pendulum.GRAVITY,
            "dt": pendulum.STEP_SECONDS,
            "max_torque": pendulum.MAX_TORQUE,
            "max_speed": pendulum.MAX_ANGULAR_VELOCITY,
            "m": 1,
            "l": 1,
        },
        ((-10, -8), (10, 8)),
    ),
    "MountainCar-v0": ClassicEnvironment(
        mountain_car.DYNAMICS,
        "mountain_car:MountainCarEnv",
        200,
        {
            **_MOUNTAIN_ATTRIBUTES,
            "goal_position": mountain_car.GOAL_POSITION,
            "force": mountain_car.FORCE,
            "gravity": mountain_car.GRAVITY,
        },
        _MOUNTAIN_BOUNDS,
    ),
    "MountainCarContinuous-v0": ClassicEnvironment(
        continuous_mountain_car.DYNAMICS,
        "continuous_mountain_car:Continuous_MountainCarEnv",
        999,
        {
            **_MOUNTAIN_ATTRIBUTES,
            "goal_position": continuous_mountain_car.GOAL_POSITION,
            "power": continuous_mountain_car.POWER,
            "min_action": -1,
            "max_action": 1,
        },
        _MOUNTAIN_BOUNDS,
    ),
    "Acrobot-v1": ClassicEnvironment(
        acrobot.DYNAMICS,
        "acrobot:AcrobotEnv",
        500,
        {
            "dt": acrobot.STEP_SECONDS,
            "MAX_VEL_1": acrobot.MAX_ANGULAR_VELOCITY_1,
            "MAX_VEL_2": acrobot.MAX_ANGULAR_VELOCITY_2,
            **dict.fromkeys(["LINK_LENGTH_1", "LINK_MASS_1", "LINK_MASS_2", "LINK_MOI"], 1),
            **dict.fromkeys(["LINK_COM_POS_1", "LINK_COM_POS_2"], 0.5),
            "AVAIL_TORQUE": [-1, 0, 1],
            "torque_noise_max": 0,
            "book_or_nips": "book",
        },
        ((-3, -3, -12, -28), (3, 3, 12, 28)),
    ),
}
