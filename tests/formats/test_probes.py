"""Exports are verified within the network's input range."""

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import ExportError
from genomekit.formats.verification.agreement import attach_examples, verify_outputs
from genomekit.formats.writers.onnx import backend
from genomekit.tasks.data.dataset import Dataset
from tests.formats.writers.runtimes import run_onnx
from tests.networks import make_random_genome, make_random_layered_model

TIMESTAMPS = 1.7e9 + np.arange(300.0)[:, None]


@pytest.mark.parametrize("algorithm", ["backprop", "simple"])
def test_float32_export_rejects_timestamp_inputs(algorithm, tmp_path):
    task = Dataset(TIMESTAMPS, np.arange(300) / 100)
    trained = gk.train(task, algorithm=algorithm, generations=5).best
    assert trained.metadata == {
        "input_range": [[TIMESTAMPS.min(), TIMESTAMPS.max()]],
        "input_scale": [pytest.approx([TIMESTAMPS.mean(), TIMESTAMPS.std()])],
    }
    without_range = trained.replace(metadata={})
    for model in trained, without_range, attach_examples(without_range, TIMESTAMPS):
        with pytest.raises(ExportError, match="float32 is too coarse"):
            gk.save(model, tmp_path / "model.onnx", precision="float32")
    gk.save(trained, tmp_path / "model.onnx")
    actual = run_onnx(tmp_path / "model.onnx", TIMESTAMPS)
    np.testing.assert_allclose(actual, gk.Network(trained)(TIMESTAMPS), atol=1e-6)


def test_float32_export_accepts_moderate_input_scales(tmp_path):
    rows = np.random.default_rng(0).normal(size=(300, 2)) * [300, 0.5] + [750, 13]
    model = gk.train(Dataset(rows, rows @ [20, -3000]), generations=20).best
    assert gk.save(model, tmp_path / "model.onnx", precision="float32").agreement.row_count > 100


def test_probe_rows_cover_recorded_input_range():
    model = make_random_layered_model(0, (1, 1), "identity")

    def run_faulty_export(rows):
        return gk.Network(model)(rows) + ((rows > 5000) & (rows < 5010))

    verify_outputs(model, run_faulty_export, "the export")
    with pytest.raises(ExportError, match="probe row 1"):
        verify_outputs(
            model.replace(metadata={"input_range": [[5001, 5002]]}), run_faulty_export, "the export"
        )
    verify_outputs(
        model.replace(metadata={"input_range": "free text"}), run_faulty_export, "the export"
    )


def test_training_records_input_range_of_episodes_and_custom_fitness():
    def compute_fitness(network):
        return network([3.0, -1.0])[0] + network(np.array([[5.0, -2.0]])).sum()

    custom = gk.train(compute_fitness, inputs=2, outputs=1, population=4, generations=1).best
    assert custom.metadata == {
        "input_range": [[3, 5], [-2, -1]],
        "input_scale": [[4, 1], [-1.5, 0.5]],
    }
    pendulum = gk.train("pendulum", population=4, generations=1, steps=50).best
    inputs = gk.rollout(pendulum).inputs[:-1]
    assert pendulum.metadata["input_range"] == np.transpose([inputs.min(0), inputs.max(0)]).tolist()


def test_onnx_operator_limit_is_checked_before_building_graph(tmp_path, monkeypatch):
    monkeypatch.delattr(backend.helper, "make_node")
    genome = make_random_genome(1, hidden_count=40, recurrent=True).replace(steps=10_000)
    with pytest.raises(ExportError, match="the limit is 1,000,000"):
        gk.save(genome, tmp_path / "model.onnx")
