"""Converting scikit-learn and Stable-Baselines3 files, against loading them with their tools.

GENOMEKIT_SB3_PYTHON names a Python with Stable-Baselines3, if this one lacks it.
"""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import genomekit as gk
from benchmarks.files import COMMAND
from benchmarks.harness import BenchmarkResult, compare_times, measure_best_times

SAVE_PIPELINE = """
import joblib
from sklearn import datasets, neural_network, pipeline, preprocessing
model = pipeline.make_pipeline(preprocessing.StandardScaler(), neural_network.MLPClassifier())
joblib.dump(model.fit(*datasets.load_digits(return_X_y=True)), "model.joblib")
"""
SAVE_AGENT = "from stable_baselines3 import PPO; PPO('MlpPolicy', 'CartPole-v1').save('ppo.zip')"
WORKLOADS = [
    (
        "a scikit-learn pipeline with a 64-100-10 MLP",
        "model.joblib",
        sys.executable,
        SAVE_PIPELINE,
        "import joblib; joblib.load('model.joblib')",
    ),
    (
        "a Stable-Baselines3 PPO agent, 4-64-64-2",
        "ppo.zip",
        os.environ.get("GENOMEKIT_SB3_PYTHON", sys.executable),
        SAVE_AGENT,
        "from stable_baselines3 import PPO; PPO.load('ppo.zip')",
    ),
]


def run_benchmarks() -> Iterator[BenchmarkResult]:
    compileall.compile_dir(Path(gk.__file__).parent, quiet=1)  # As installing a wheel does.
    with tempfile.TemporaryDirectory() as directory:
        run_process = partial(subprocess.run, cwd=directory, check=True, capture_output=True)
        for description, name, python, save_code, load_code in WORKLOADS:
            result = run_process([python, "-c", save_code], check=False, text=True)
            if "ModuleNotFoundError" in result.stderr:
                print(f"Skipped {description}: {result.stderr.splitlines()[-1]}", file=sys.stderr)
                continue
            result.check_returncode()
            times = measure_best_times(
                partial(run_process, [COMMAND, "convert", name, "-o", "out.json", "--overwrite"]),
                partial(run_process, [python, "-c", load_code]),
            )
            yield compare_times(f"`genomekit convert`, {description}", f"`{load_code}`", *times)
