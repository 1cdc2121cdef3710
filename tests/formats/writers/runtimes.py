"""Runners for exported files, independent of genomekit's own verification."""

import ctypes
import pickle
import runpy
import shutil
import subprocess

import neat
import numpy as np
import onnx
import onnxruntime
import pytest

needs_compiler = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
STRICT_C_FLAGS = ["-std=c99", "-Wall", "-Wextra", "-Wshadow", "-Wvla", "-pedantic", "-Werror"]


def run_python(path, rows):
    network = runpy.run_path(str(path))["Network"]()
    network(rows[-1].tolist())
    network.reset()
    return np.array([network(row) for row in rows.tolist()])


def run_c(path, rows, output_count, prefix="network"):
    binary = path.with_suffix(".so")
    subprocess.run(
        ["gcc", *STRICT_C_FLAGS, "-shared", "-fPIC", path, "-o", binary, "-lm"], check=True
    )
    library = ctypes.CDLL(str(binary))
    state, results = np.full(10_000, np.nan), np.zeros((len(rows), output_count))
    library[f"{prefix}_reset"](state.ctypes)
    for row, result in zip(rows, results, strict=True):
        library[f"{prefix}_call"](state.ctypes, row.ctypes, result.ctypes)
    return results


def run_onnx(path, rows, dtype=np.float64):
    """Run `rows`; for a recurrent network, as the second of three sequences in one batch."""
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    rows = rows.astype(dtype)
    if len(session.get_inputs()) == 1:
        return session.run(["outputs"], {"inputs": rows})[0]
    state, results = np.zeros((3, session.get_inputs()[1].shape[1]), dtype), []
    for row in rows:
        feed = {"inputs": np.stack([-row, row, row / 2]), "state": state}
        outputs, state = session.run(["outputs", "next_state"], feed)
        results.append(outputs[1])
    return np.array(results)


def load_neat(path):
    classes = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
    config = neat.Config(*classes, neat.DefaultStagnation, str(path.with_suffix(".cfg")))
    return pickle.loads(path.read_bytes()), config


def create_neat_network(genome, config):
    is_feed_forward = config.genome_config.feed_forward
    network_class = neat.nn.FeedForwardNetwork if is_feed_forward else neat.nn.RecurrentNetwork
    return network_class.create(genome, config)


def run_neat(path, rows):
    network = create_neat_network(*load_neat(path))
    return np.array([network.activate(row) for row in rows.tolist()])


def run_export(path, rows, output_count):
    if path.suffix == ".c":
        return run_c(path, rows, output_count)
    return {".py": run_python, ".onnx": run_onnx, ".pkl": run_neat}[path.suffix](path, rows)
