"""Agents that real releases saved, with the outputs that they computed. See `make_fixtures`."""

import base64
import json
import pickle
import random
import shlex
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from gymnasium import spaces

import genomekit as gk
from genomekit.errors import UnsettledError, UnsupportedError, UsageError
from genomekit.model.input_scale import get_input_scale
from tests.corpus import FIXTURE_INPUTS_DIRECTORY, CorpusCase
from tests.formats.readers.mutations import replace_nested_value
from tests.formats.readers.samples import make_zip
from tests.formats.readers.test_corrupt_files import corrupt_data, try_load

RELEASES_DIRECTORY = FIXTURE_INPUTS_DIRECTORY.parent / "stable-baselines3"
LATEST = RELEASES_DIRECTORY / "2.9.2"
EXPECTED = {
    file.with_name(f"{name}.zip"): case
    for file in sorted(RELEASES_DIRECTORY.glob("*/expected.json"))
    for name, case in json.loads(file.read_text()).items()
}


def assert_outputs_match(model, path):
    outputs = gk.Network(model)(np.array(EXPECTED[path]["inputs"], dtype=float))
    np.testing.assert_allclose(
        outputs, EXPECTED[path]["outputs"], atol=2e-6
    )  # The policies use float32.


def read_members(name):
    with zipfile.ZipFile(LATEST / name) as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def replace_attributes(name, **pickles):
    """Return the agent `name` with other pickled attributes in its member `data`."""
    members = read_members(name)
    data = json.loads(members["data"])
    data |= {key: {":serialized:": base64.b64encode(x).decode()} for key, x in pickles.items()}
    return make_zip(members | {"data": json.dumps(data)})


def pickle_keyword(keyword, module, name):
    return f"(dV{keyword}\nc{module}\n{name}\ns.".encode()


@pytest.mark.parametrize("name", ["sb3-ppo", "sb3-sac"])
def test_saved_case_matches(name, get_notices):
    case = CorpusCase(FIXTURE_INPUTS_DIRECTORY / name)
    case.assert_outputs_match(case.load())
    assert not get_notices()


@pytest.mark.parametrize(
    "path",
    [path for path in EXPECTED if not path.stem.startswith("custom")],
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_outputs_match_stable_baselines(path):
    statistics_path = path.with_suffix(".pkl")
    model = gk.load(path, vec_normalize=statistics_path.exists() and statistics_path)
    assert_outputs_match(model, path)
    assert model.provenance.release == path.parent.name


def test_one_hot_values_and_dict_keys_are_labelled():
    model = gk.load(LATEST / "a2c-one-hot.zip", vec_normalize="none")
    assert model.input_labels == ("observation=0", "observation=1", "observation=2")
    assert model.output_labels[1:3] == ("action 0=1", "action 1=0")
    model = gk.load(LATEST / "ppo-dict.zip", vec_normalize="none")
    assert model.input_labels[2:6] == ("body 2", "goal 0", "goal 1", "mode=0")


@pytest.mark.parametrize("statistics_name", ["stats", "CartPole-v1/vecnormalize.pkl"])
def test_adjacent_statistics_are_asked_for(statistics_name, tmp_path, cli):
    source = LATEST / "td3-normalize.zip"
    path = shutil.copy(source, tmp_path / "agent.zip")
    (tmp_path / statistics_name).parent.mkdir(exist_ok=True)
    shutil.copy(source.with_suffix(".pkl"), tmp_path / statistics_name)
    result = cli("convert", path, "-o", tmp_path / "agent.json")
    assert result.exit_code == 1
    assert cli(*shlex.split(result.stderr.splitlines()[-1])[1:]).exit_code == 0
    model = gk.load(tmp_path / "agent.json")
    assert_outputs_match(model, source)
    assert get_input_scale(model)[2] == pytest.approx([20, 11.5], abs=6)
    assert tmp_path.name not in (tmp_path / "agent.json").read_text()
    assert not gk.load(path, structure_only=True).is_runnable


def test_checkpoint_is_proposed_the_statistics_of_its_step(tmp_path):
    path = shutil.copy(LATEST / "ppo-normalize.zip", tmp_path / "rl_model_200_steps.zip")
    for step in 100, 200, 2000:
        name = f"rl_model_vecnormalize_{step}_steps.pkl"
        shutil.copy(LATEST / "ppo-normalize.pkl", tmp_path / name)
    with pytest.raises(UnsettledError) as raised:
        gk.load(path)
    assert raised.value.arguments[1].endswith("_200_steps.pkl")


def test_statistics_that_cannot_change_outputs_are_not_asked_for(tmp_path):
    for name in "ppo-normalize-reward.zip", "ppo-normalize-reward.pkl", "ppo-dict.pkl":
        shutil.copy(LATEST / name, tmp_path)
    (tmp_path / "train.py").write_text("from stable_baselines3.common.vec_env import VecNormalize")
    name = "ppo-normalize-reward.zip"
    assert_outputs_match(gk.load(tmp_path / name), LATEST / name)


def test_missing_statistics_are_asked_for_if_the_file_shows_their_use(tmp_path):
    with pytest.raises(UnsettledError, match="trained in a VecNormalize"):
        gk.load(shutil.copy(LATEST / "ppo-normalize.zip", tmp_path))


@pytest.mark.parametrize("name", ["ppo-dict.pkl", "dqn.zip"])
def test_wrong_statistics_file_is_rejected(name):
    with pytest.raises(UsageError, match=f"vec_normalize=.*{name}.* is invalid"):
        gk.load(LATEST / "dqn.zip", vec_normalize=LATEST / name)


@pytest.mark.parametrize("path", [path for path in EXPECTED if path.stem == "custom-activation"])
def test_custom_activation_needs_formula_despite_builtin_name(path):
    with pytest.raises(UnsupportedError, match="--function Tanh="):
        gk.load(path, vec_normalize="none")
    assert_outputs_match(gk.load(path, vec_normalize="none", functions={"Tanh": "abs(x)"}), path)


@pytest.mark.parametrize(
    ("pickles", "name"),
    [
        ({"policy_class": b"cstable_baselines3.dqn.policies\nCnnPolicy\n."}, "CnnPolicy"),
        ({"policy_class": b"cmy_policies\nDQNPolicy\n."}, "policy class DQNPolicy"),
        (
            {
                "policy_kwargs": pickle_keyword(
                    "activation_fn", "torch.nn.modules.activation", "GLU"
                )
            },
            "GLU",
        ),
        ({"observation_space": pickle.dumps(spaces.Text(3))}, "Text"),
        ({"observation_space": pickle.dumps(spaces.Box(0, 255, (1, 1, 3), np.uint8))}, "image"),
    ],
)
def test_unsupported_parts_are_refused_by_name(pickles, name, write_file):
    with pytest.raises(UnsupportedError, match=name):
        gk.load(write_file(replace_attributes("dqn.zip", **pickles)))


def test_custom_extractor_and_extra_tensors_are_refused(write_file):
    with pytest.raises(UnsupportedError, match="features extractor Doubler"):
        gk.load(LATEST / "custom-extractor.zip")
    with pytest.raises(UnsupportedError, match=r"tensor mlp_extractor\.policy_net\.1\.weight"):
        gk.load(write_file(replace_attributes("a2c-binary.zip", policy_kwargs=b"}.")))


def test_stable_baselines_2_is_diagnosed(write_file):
    data = make_zip({"data": "{}", "parameter_list": "[]", "parameters": ""})
    with pytest.raises(UnsupportedError, match="Stable Baselines 2"):
        gk.load(write_file(data))


def test_archive_of_extracted_directory_is_read(write_file):
    members = {f"dqn/{name}": content for name, content in read_members("dqn.zip").items()}
    assert_outputs_match(gk.load(write_file(make_zip(members))), LATEST / "dqn.zip")


def test_pickled_calls_are_not_run(write_file, tmp_path):
    call = f"cos\nmkdir\n(V{tmp_path / 'made'}\ntR.".encode()
    data = replace_attributes("dqn.zip", lr_schedule=call, policy_kwargs=call, action_space=call)
    assert gk.validate(write_file(data)).errors
    assert not (tmp_path / "made").exists()


def test_huge_space_is_limited(write_file):
    data = replace_attributes("dqn.zip", observation_space=pickle.dumps(spaces.Discrete(10**12)))
    assert "1 to 250,000 values" in str(gk.validate(write_file(data)))


def test_files_are_read_without_importing_their_tools():
    paths = [
        FIXTURE_INPUTS_DIRECTORY / x for x in ("sb3-ppo/ppo.zip", "sklearn-pipeline/model.pkl")
    ]
    code = "import sys, genomekit; [genomekit.load(x) for x in sys.argv[1:]]; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, *paths], text=True).split()
    assert not {"torch", "gymnasium", "cloudpickle", "sklearn", "joblib"}.intersection(modules)


def test_agent_runs_in_its_environment(cli):
    path = FIXTURE_INPUTS_DIRECTORY / "sb3-ppo" / "ppo.zip"
    result = cli("score", path, "--task", "gym:CartPole-v1", "--task-option", "episodes=1")
    assert result.exit_code == 0, result.stderr


def load_corrupt_file(rng, write_file):
    name = rng.choice(["ppo-clip-unequal.zip", "sac-sde.zip", "a2c-binary.zip", "ppo-dict.zip"])
    members = read_members(name)
    data, statistics = json.loads(members["data"]), (LATEST / "ppo-dict.pkl").read_bytes()
    key = rng.choice(["observation_space", "action_space"])
    holder = [pickle.loads(base64.b64decode(data[key][":serialized:"]))]
    replace_nested_value(holder, rng)
    replace_nested_value(data, rng)
    member = rng.choice(list(members))
    content = rng.choice([
        replace_attributes(name, **{key: pickle.dumps(holder[0])}),
        make_zip(members | {"data": json.dumps(data, default=str)}),
        make_zip(members | {member: corrupt_data(members[member], rng)}),
    ])  # fmt: skip
    statistics_path = write_file(corrupt_data(statistics, rng), "statistics")
    options = rng.choice([{}, {"vec_normalize": statistics_path}])
    return try_load(write_file(content), options)


def test_corrupt_file_loads_or_raises_genomekit_error(write_file):
    outcomes = {load_corrupt_file(random.Random(seed), write_file) for seed in range(60)}
    assert outcomes == {"read", "rejected"}
    assert "truncated" in str(gk.validate(write_file((LATEST / "dqn.zip").read_bytes()[:-100])))
