"""Converting Keras files, as a whole process, against importing Keras and loading them.

`GENOMEKIT_KERAS_PYTHON` names an interpreter that has Keras, if this one does not.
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
from benchmarks.harness import BenchmarkResult, compare_times, measure_best_times

SAVE_MODEL = """
import keras
from keras.layers import Dense, Flatten
layers = [keras.Input((28, 28)), Flatten(), Dense(128, "relu"), Dense(10, "softmax")]
model = keras.Sequential(layers)
model.save("model.keras")
model.save("model.h5")
print(f"Keras {keras.__version__} on {keras.backend.backend()}")
"""


def run_benchmarks() -> Iterator[BenchmarkResult]:
    peer_python = os.environ.get("GENOMEKIT_KERAS_PYTHON", sys.executable)
    compileall.compile_dir(Path(gk.__file__).parent, quiet=1)  # As installing a wheel does.
    with tempfile.TemporaryDirectory() as directory:
        run_process = partial(subprocess.run, cwd=directory, capture_output=True, text=True)
        saving = run_process([peer_python, "-c", SAVE_MODEL])
        if saving.returncode:
            print(
                f"skipped: {peer_python} cannot run Keras; set GENOMEKIT_KERAS_PYTHON",
                file=sys.stderr,
            )
            return
        for name in ("model.keras", "model.h5"):
            arguments = ["convert", name, "-o", "model.json", "--overwrite"]
            loading = f"import keras; keras.models.load_model({name!r}, compile=False)"
            our_time, peer_time = measure_best_times(
                partial(run_process, [sys.executable, "-m", "genomekit", *arguments], check=True),
                partial(run_process, [peer_python, "-c", loading], check=True),
                repeats=3,
            )
            workload = f"`genomekit convert {name}`, 784-128-10"
            peer = f"{saving.stdout.strip()}: import and `load_model`"
            yield compare_times(workload, peer, our_time, peer_time)
