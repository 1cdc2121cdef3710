"""Save agents with the installed Stable-Baselines3, and the outputs that it computes for them.

Usage: python make_fixtures.py OUTPUT_DIRECTORY [NAME ...]

The result is tests/fixtures/stable-baselines3/RELEASE. Releases 1.0 and 1.7.0 ran with Gym 0.17,
and only for the names in their directories.
"""

import io
import json
import sys
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

RELEASE = tuple(map(int, sb3.__version__.split(".")[:2]))
IS_GYMNASIUM = RELEASE >= (2, 0)
gym = __import__("gymnasium" if IS_GYMNASIUM else "gym")
spaces = gym.spaces


def make_box(low, high):
    return spaces.Box(np.array(low, np.float32), np.array(high, np.float32))


VECTOR = make_box([-3, -1, 0], [3, 5, 40])
EQUAL_BOUNDS = make_box([-0.5, -0.5], [1, 1])
UNEQUAL_BOUNDS = make_box([-0.5, 0, 2], [0.25, 3, 2.5])
CHOICE = spaces.Discrete(3)


class RandomEnvironment(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space
        observation_space.seed(0)

    def reset(self, **_):
        observation = self.observation_space.sample()
        return (observation, {}) if IS_GYMNASIUM else observation

    def step(self, _):
        flags = [False] * (1 + IS_GYMNASIUM)
        return (self.observation_space.sample(), 1.0, *flags, {})


def make_class(name, base, forward):
    """Return a class that cloudpickle stores with its code, and without this file's path."""
    namespace = {"__name__": "__main__", "base": base}
    exec(f"class {name}(base):\n    def forward(self, x):\n        return {forward}", namespace)
    return namespace[name]


def make_case(
    algorithm, actions, observations=VECTOR, *, settings=None, normalize=None, **keywords
):
    return algorithm, observations, actions, settings or {}, normalize, keywords


def list_cases():
    sde = {"use_sde": True}
    branches = {"pi": [4], "vf": [6]}
    goal = spaces.Dict({"goal": make_box([0, 0], [9, 9]), "mode": CHOICE, "body": VECTOR})
    cases = {
        "ppo-logits": make_case(sb3.PPO, CHOICE, ortho_init=False),
        "ppo-clip": make_case(sb3.PPO, EQUAL_BOUNDS, activation_fn=nn.ReLU),
        "ppo-clip-unequal": make_case(sb3.PPO, UNEQUAL_BOUNDS, net_arch=[]),
        "ppo-sde-squash": make_case(sb3.PPO, UNEQUAL_BOUNDS, settings=sde, squash_output=True),
        "ppo-normalize": make_case(sb3.PPO, CHOICE, normalize={"clip_obs": 1.0}),
        "ppo-normalize-reward": make_case(sb3.PPO, CHOICE, normalize={"norm_obs": False}),
        "a2c-one-hot": make_case(sb3.A2C, spaces.MultiDiscrete([2, 3]), CHOICE),
        "a2c-binary": make_case(
            sb3.A2C, spaces.MultiBinary(2), spaces.MultiDiscrete([2, 3]), activation_fn=nn.PReLU
        ),
        "dqn": make_case(sb3.DQN, CHOICE, activation_fn=partial(nn.LeakyReLU, 0.2)),
        "sac": make_case(sb3.SAC, UNEQUAL_BOUNDS, activation_fn=nn.GELU),
        "sac-sde": make_case(sb3.SAC, EQUAL_BOUNDS, settings=sde, clip_mean=0.5),
        "td3-normalize": make_case(sb3.TD3, EQUAL_BOUNDS, normalize={}),
        "ddpg": make_case(sb3.DDPG, UNEQUAL_BOUNDS, activation_fn=nn.ELU),
        "custom-activation": make_case(
            sb3.PPO, CHOICE, activation_fn=make_class("Tanh", nn.Module, "abs(x)")
        ),
        "custom-extractor": make_case(
            sb3.PPO,
            CHOICE,
            features_extractor_class=make_class("Doubler", FlattenExtractor, "2 * x"),
        ),
    }
    if RELEASE < (1, 8):
        cases["ppo-shared"] = make_case(sb3.PPO, CHOICE, net_arch=[5, branches])
        cases["ppo-rescale"] = make_case(sb3.PPO, EQUAL_BOUNDS, squash_output=True)
    else:
        import sb3_contrib

        cases["ppo-branches"] = make_case(sb3.PPO, CHOICE, net_arch=branches)
        cases["ppo-dict"] = make_case(sb3.PPO, CHOICE, goal, normalize={"norm_obs_keys": ["goal"]})
        cases["qrdqn"] = make_case(sb3_contrib.QRDQN, CHOICE, n_quantiles=4)
        cases["tqc"] = make_case(sb3_contrib.TQC, EQUAL_BOUNDS, n_quantiles=4)
        cases["maskable-ppo"] = make_case(sb3_contrib.MaskablePPO, CHOICE)
    return cases


def compute_outputs(model, observation):
    """Return the action of `predict`, or the logits or Q values from which it was selected."""
    policy, outputs = model.policy, []
    if isinstance(model.action_space, spaces.Box):
        return model.predict(observation, deterministic=True)[0].tolist()
    modules = dict(policy.named_modules())
    name = next(x for x in ("action_net", "q_net.q_net", "quantile_net") if x in modules)
    hook = modules[name].register_forward_hook(lambda *call: outputs.append(call[2]))
    model.predict(observation, deterministic=True)
    hook.remove()
    return (outputs[0].mean(dim=1) if name == "quantile_net" else outputs[0])[0].tolist()


def save_case(path, algorithm, observation_space, action_space, settings, normalize, keywords):
    environment = DummyVecEnv([lambda: RandomEnvironment(observation_space, action_space)])
    if normalize is not None:
        environment = VecNormalize(environment, **normalize)
    policy = "MultiInputPolicy" if isinstance(observation_space, spaces.Dict) else "MlpPolicy"
    is_on_policy = algorithm.__name__.endswith(("PPO", "A2C"))
    settings = settings | (
        {"n_steps": 64} if is_on_policy else {"buffer_size": 99, "train_freq": 1}
    )
    model = algorithm(
        policy, environment, policy_kwargs={"net_arch": [5, 4]} | keywords, **settings
    )
    if normalize is not None:
        model.learn(20)
        environment.save(str(path.with_suffix(".pkl")))
    torch.manual_seed(0)
    for parameter in model.policy.parameters():
        nn.init.normal_(parameter, std=0.4)
    file = io.BytesIO()
    model.save(file, exclude=["lr_schedule", "clip_range", "exploration_schedule"])
    with zipfile.ZipFile(file) as saved, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in ("data", "policy.pth", "_stable_baselines3_version"):
            copy.writestr(name, saved.read(name))
    observations = [observation_space.sample() for _ in range(6)]
    inputs = [spaces.flatten(observation_space, item).tolist() for item in observations]
    if normalize is not None:
        observations = map(environment.normalize_obs, observations)
    return {"inputs": inputs, "outputs": [compute_outputs(model, item) for item in observations]}


def main():
    directory = Path(sys.argv[1]) / sb3.__version__
    directory.mkdir(parents=True, exist_ok=True)
    cases = list_cases()
    expected = {
        name: save_case(directory / f"{name}.zip", *cases[name]) for name in sys.argv[2:] or cases
    }
    (directory / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
