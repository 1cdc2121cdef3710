"""The names of the observations and actions of Gymnasium's standard environments.

Gymnasium's spaces have no names, so these follow the tables in its documentation.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

_PACKAGE_PREFIX = "gymnasium.envs."
_INPUT_PREFIX, _OUTPUT_PREFIX = "observation", "action"
_XYZ = "x", "y", "z"
_SPATIAL_VELOCITY = [*(f"angular vel {a}" for a in _XYZ), *(f"vel {a}" for a in _XYZ)]
_WRENCH = [*(f"torque {a}" for a in _XYZ), *(f"force {a}" for a in _XYZ)]
_INERTIA = [
    *(f"inertia {axes}" for axes in ("xx", "yy", "zz", "xy", "xz", "yz")),
    *(f"mass moment {a}" for a in _XYZ),
    "mass",
]


class _SpaceNames(NamedTuple):
    """The names for each documented size of the two spaces, which versions and keywords change."""

    inputs: Sequence[Sequence[str]]
    outputs: Sequence[Sequence[str]]


def get_space_names(
    environment: Any, input_count: int, output_count: int
) -> tuple[Sequence[str] | None, Sequence[str] | None]:
    """Return the input and the output names of the unwrapped `environment`.

    Each is None unless the class is Gymnasium's own and the count is a documented one.
    """
    class_ = type(environment)
    if not class_.__module__.startswith(_PACKAGE_PREFIX) or class_.__name__ not in _BUILDERS:
        return None, None
    inputs, outputs = _BUILDERS[class_.__name__]()
    return (
        next((names for names in inputs if len(names) == input_count), None),
        next((names for names in outputs if len(names) == output_count), None),
    )


def make_numbered_names(input_count: int, output_count: int) -> tuple[list[str], list[str]]:
    """Return the input and the output names of an environment whose meanings are unknown."""
    return (
        [f"{_INPUT_PREFIX} {index}" for index in range(input_count)],
        [f"{_OUTPUT_PREFIX} {index}" for index in range(output_count)],
    )


def _combine_names(subjects: Iterable[str], *quantities: str) -> list[str]:
    return [f"{subject} {quantity}" for subject, quantity in product(subjects, quantities)]


def _name_cart_pole() -> _SpaceNames:
    return _SpaceNames([("position", "speed", "angle", "spin")], [("left", "right")])


def _name_mountain_car() -> _SpaceNames:
    return _SpaceNames([("position", "speed")], [("left", "coast", "right"), ("force",)])


def _name_pendulum() -> _SpaceNames:
    return _SpaceNames([("cos angle", "sin angle", "angular vel")], [("torque",)])


def _name_acrobot() -> _SpaceNames:
    angles = "cos angle 1", "sin angle 1", "cos angle 2", "sin angle 2"
    inputs = *angles, "angular vel 1", "angular vel 2"
    return _SpaceNames([inputs], [("torque -1", "torque 0", "torque +1")])


def _name_lunar_lander() -> _SpaceNames:
    inputs = "x", "y", "x speed", "y speed", "angle", "spin", "left leg", "right leg"
    actions = "idle", "left engine", "main engine", "right engine"
    return _SpaceNames([inputs], [actions, ("main engine", "side engines")])


def _name_bipedal_walker() -> _SpaceNames:
    inputs, joints = ["hull angle", "hull angular vel", "x vel", "y vel"], []
    for leg in (1, 2):
        joints += [f"hip {leg}", f"knee {leg}"]
        inputs += [*_combine_names(joints[-2:], "angle", "vel"), f"leg {leg} contact"]
    return _SpaceNames([[*inputs, *(f"lidar {number}" for number in range(1, 11))]], [joints])


def _name_car_racing() -> _SpaceNames:
    pixels = [f"row {row} column {column}" for row, column in product(range(96), repeat=2)]
    actions = "idle", "steer right", "steer left", "gas", "brake"
    inputs = _combine_names(pixels, "red", "green", "blue")
    return _SpaceNames([inputs], [("steering", "gas", "brake"), actions])


def _name_inverted_pendulum() -> _SpaceNames:
    return _SpaceNames([("position", "angle", "velocity", "angular vel")], [("force",)])


def _name_inverted_double_pendulum() -> _SpaceNames:
    inputs = [
        *("position", "sin angle 1", "sin angle 2", "cos angle 1", "cos angle 2"),
        *("velocity", "angular vel 1", "angular vel 2", "cart constraint"),
    ]
    version_4_inputs = [*inputs, "hinge 1 constraint", "hinge 2 constraint"]
    return _SpaceNames([inputs, version_4_inputs], [("force",)])


def _name_reacher() -> _SpaceNames:
    inputs = [
        *("cos angle 1", "cos angle 2", "sin angle 1", "sin angle 2", "target x", "target y"),
        *("angular vel 1", "angular vel 2", "tip offset x", "tip offset y"),
    ]
    return _SpaceNames([inputs, [*inputs, "tip offset z"]], [("torque 1", "torque 2")])


def _name_pusher() -> _SpaceNames:
    joints = [
        *("shoulder pan", "shoulder lift", "upper arm roll", "elbow flex"),
        *("forearm roll", "wrist flex", "wrist roll"),
    ]
    positions = _combine_names(("fingertip", "object", "goal"), *_XYZ)
    return _SpaceNames([[*joints, *_combine_names(joints, "vel"), *positions]], [joints])


def _name_swimmer() -> _SpaceNames:
    joints = "rotor 1", "rotor 2"
    inputs = [
        *_combine_names(("tip", *joints), "angle"),
        *("x vel", "y vel", "tip angular vel"),
        *_combine_names(joints, "vel"),
    ]
    return _SpaceNames([inputs, ["x", "y", *inputs]], [joints])


def _name_planar_robot(*limbs: str, segments: Sequence[str]) -> _SpaceNames:
    joints = _combine_names(limbs, *segments) if limbs else segments
    inputs = [
        *("height", "torso angle", *_combine_names(joints, "angle")),
        *("x vel", "z vel", "angular vel", *_combine_names(joints, "vel")),
    ]
    return _SpaceNames([inputs, ["x", *inputs]], [joints])


def _name_free_body_state(joints: Sequence[str]) -> list[str]:
    """Return the names of `qpos` without x and y, and of `qvel`, for a torso with `joints`."""
    return [
        *("height", *_combine_names(["quaternion"], "w", *_XYZ), *_combine_names(joints, "angle")),
        *_combine_names(_XYZ, "vel"),
        *_combine_names(_XYZ, "angular vel"),
        *_combine_names(joints, "vel"),
    ]


def _name_ant() -> _SpaceNames:
    legs = "FL", "FR", "BL", "BR"
    joints = _combine_names(legs, "hip", "ankle")
    bodies = ["torso", *_combine_names(legs, "base", "thigh", "shin")]
    inputs = [
        [*position, *_name_free_body_state(joints), *_combine_names(contact_bodies, *_WRENCH)]
        for position, contact_bodies in product([(), ("x", "y")], [(), bodies, ["world", *bodies]])
    ]
    return _SpaceNames(
        inputs, [joints[-2:] + joints[:-2]]
    )  # The back right leg's motors are first.


def _name_humanoid() -> _SpaceNames:
    sides = "right", "left"
    limb_joints = [
        *_combine_names(sides, "hip x", "hip z", "hip y", "knee"),
        *_combine_names(sides, "shoulder 1", "shoulder 2", "elbow"),
    ]
    joints = ["abdomen z", "abdomen y", "abdomen x", *limb_joints]
    bodies = [
        *("torso", "waist", "pelvis", *_combine_names(sides, "thigh", "shin", "foot")),
        *_combine_names(sides, "upper arm", "lower arm"),
    ]
    # Version 4 also observes the world body and the motors of the free joint, which are all 0.
    free_axes = [*_combine_names(["root"], *_XYZ), *_combine_names(["root rotation"], *_XYZ)]
    versions = (bodies, joints), (["world", *bodies], [*free_axes, *joints])
    inputs = [
        [
            *position,
            *_name_free_body_state(joints),
            *_combine_names(observed_bodies, *_INERTIA),
            *_combine_names(observed_bodies, *_SPATIAL_VELOCITY),
            *_combine_names(motors, "motor"),
            *_combine_names(observed_bodies, *_WRENCH),
        ]
        for position, (observed_bodies, motors) in product([(), ("x", "y")], versions)
    ]
    return _SpaceNames(inputs, [["abdomen y", "abdomen z", "abdomen x", *limb_joints]])


_BUILDERS: dict[str, Callable[[], _SpaceNames]] = {
    "CartPoleEnv": _name_cart_pole,
    "CartPoleJaxEnv": _name_cart_pole,
    "MountainCarEnv": _name_mountain_car,
    "Continuous_MountainCarEnv": _name_mountain_car,
    "PendulumEnv": _name_pendulum,
    "PendulumJaxEnv": _name_pendulum,
    "AcrobotEnv": _name_acrobot,
    "LunarLander": _name_lunar_lander,
    "BipedalWalker": _name_bipedal_walker,
    "CarRacing": _name_car_racing,
    "InvertedPendulumEnv": _name_inverted_pendulum,
    "InvertedDoublePendulumEnv": _name_inverted_double_pendulum,
    "ReacherEnv": _name_reacher,
    "PusherEnv": _name_pusher,
    "SwimmerEnv": _name_swimmer,
    "HopperEnv": lambda: _name_planar_robot(segments=("thigh", "leg", "foot")),
    "Walker2dEnv": lambda: _name_planar_robot("right", "left", segments=("thigh", "leg", "foot")),
    "HalfCheetahEnv": lambda: _name_planar_robot(
        "back", "front", segments=("thigh", "shin", "foot")
    ),
    "AntEnv": _name_ant,
    "HumanoidEnv": _name_humanoid,
    "HumanoidStandupEnv": _name_humanoid,
}
