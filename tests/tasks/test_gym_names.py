"""The names of Gymnasium's spaces, checked against the state of the real environments."""

import math

import gymnasium
import pytest

import genomekit as gk
from genomekit.tasks.gym_names import get_space_names
from genomekit.tasks.registry import get_task

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

PACKAGES = {"classic_control": "gymnasium", "box2d": "Box2D", "mujoco": "mujoco"}
STANDARD_ENVIRONMENTS = [
    (spec.id, module)
    for spec in gymnasium.registry.values()
    for package, module in PACKAGES.items()
    if str(spec.entry_point).startswith(f"gymnasium.envs.{package}.") and spec.id != "Pusher-v4"
]


@pytest.fixture(autouse=True)
def redirect_mujoco_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def get_names(environment):
    spaces = environment.observation_space, environment.action_space
    return get_space_names(environment.unwrapped, *map(gymnasium.spaces.flatdim, spaces))


def observe_by_name(environment):
    environment.reset(seed=0)
    environment.action_space.seed(0)
    for _ in range(20):
        action = environment.action_space.sample()
        observation = environment.step(action)[0]
    return dict(zip(get_names(environment)[0], observation, strict=True))


@pytest.mark.parametrize(("environment_id", "module"), STANDARD_ENVIRONMENTS)
def test_standard_environment_has_distinct_names(environment_id, module):
    pytest.importorskip(module)
    for names in get_names(gymnasium.make(environment_id)):
        assert len(set(names)) == len(names)


def test_acrobot_names_match_its_state():
    environment = gymnasium.make("Acrobot-v1").unwrapped
    values = observe_by_name(environment)
    actual = [values[name] for name in ("sin angle 1", "cos angle 2", "angular vel 2")]
    state = environment.state
    assert actual == pytest.approx([math.sin(state[0]), math.cos(state[1]), state[3]])


@pytest.mark.parametrize("version", [4, 5])
def test_humanoid_names_match_its_model(version):
    pytest.importorskip("mujoco")
    environment = gymnasium.make(f"Humanoid-v{version}").unwrapped
    values, data, model = observe_by_name(environment), environment.data, environment.model
    assert values["left knee angle"] == data.joint("left_knee").qpos[0]
    assert values["right hip z vel"] == data.joint("right_hip_z").qvel[0]
    assert values["abdomen y motor"] == data.joint("abdomen_y").qfrc_actuator[0]
    assert values["left shin mass"] == model.body("left_shin").mass[0]
    assert values["right foot vel z"] == data.body("right_foot").cvel[5]
    expected = [model.actuator(index).name.replace("_", "") for index in range(model.nu)]
    assert [name.replace(" ", "") for name in get_names(environment)[1]] == expected


def test_names_follow_the_size_that_keywords_give_a_space():
    pytest.importorskip("mujoco")
    hopper = gymnasium.make("Hopper-v5", exclude_current_positions_from_observation=False)
    assert observe_by_name(hopper)["x"] == hopper.unwrapped.data.joint("rootx").qpos[0]
    assert get_names(gymnasium.make("Humanoid-v5", include_cvel_in_observation=False))[0] is None


def test_subclass_has_numbered_names():
    class Variant(type(gymnasium.make("Pendulum-v1").unwrapped)):
        pass

    assert get_task(Variant()).output_names == ["action 0"]


def test_champion_and_rollout_have_the_names():
    champion = gk.train("gym:Pendulum-v1", steps=3, episodes=1, population=6, generations=1).best
    assert list(champion.input_labels) == ["cos angle", "sin angle", "angular vel"]
    assert {"input sin angle", "output torque"} < gk.rollout(champion).columns().keys()
