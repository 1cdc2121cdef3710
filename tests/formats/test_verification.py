"""Export verification detects real mismatches, and tolerates rounding error."""

from dataclasses import replace

import numpy as np
import pytest

import genomekit as gk
from genomekit import Activation, Connection, Genome, Node
from genomekit.errors import ExportError
from genomekit.formats import registry
from genomekit.formats.plugin import Export, Format
from genomekit.formats.verification.agreement import verify_outputs
from tests.formats.writers.runtimes import needs_compiler
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome


def make_perturbed_network(genome, factor):
    connections = [replace(c, weight=c.weight * factor) for c in genome.connections]
    return gk.Network(genome.replace(connections=connections))


CHAOTIC_GENOME = Genome(
    inputs=[0],
    outputs=[1],
    nodes=[Node(0), Node(1, None, "sin")],
    connections=[Connection(0, 1, 1.0), Connection(1, 1, 9.0, delayed=True)],
)


def test_mismatch_names_node_and_preserves_existing_file(tmp_path, monkeypatch):
    faulty_format = Format(
        "faulty_format",
        "",
        write=lambda model, _: Export(b"new", run=make_perturbed_network(model, 1.001)),
    )
    monkeypatch.setitem(registry.get_formats(), "faulty_format", faulty_format)
    path = tmp_path / "net"
    path.write_bytes(b"old")
    with pytest.raises(ExportError, match=r"at node 3 \(a xor b\)"):
        gk.save(make_xor_genome(), path, format="faulty_format")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("seed", range(8))
def test_verification_detects_float32_weight_error(seed):
    genome = make_random_genome(seed, output_count=5, recurrent=seed % 2 == 1)
    with pytest.raises(ExportError):
        verify_outputs(genome, make_perturbed_network(genome, 1 + 6e-8), "the export")


def test_verification_detects_layered_model_error():
    model = make_random_layered_model(0, softmax=True)
    with pytest.raises(ExportError, match="out 0"):
        verify_outputs(model, lambda rows: gk.Network(model)(rows) + 1e-8, "the export")


def test_chaotic_network_tolerates_only_rounding_error():
    agreement = verify_outputs(
        CHAOTIC_GENOME, make_perturbed_network(CHAOTIC_GENOME, 1 + 2e-16), "the export"
    )
    assert 0 < agreement.inconclusive_row_count < agreement.row_count
    assert "rounding or overflow" in str(agreement)
    with pytest.raises(ExportError, match="node 1"):
        verify_outputs(
            CHAOTIC_GENOME, make_perturbed_network(CHAOTIC_GENOME, 1 + 1e-11), "the export"
        )


def test_step_function_tolerates_rounding_but_not_wrong_value_at_zero():
    def make_step_genome(weights, activation="step"):
        connections = [Connection(0, 1, weight) for weight in weights]
        return Genome(
            inputs=[0],
            outputs=[1],
            nodes=[Node(0), Node(1, None, activation)],
            connections=connections,
        )

    reordered = gk.Network(make_step_genome([-0.3, 0.1, 0.2]))
    assert verify_outputs(
        make_step_genome([0.1, 0.2, -0.3]), reordered, "the export"
    ).inconclusive_row_count
    from_zero = Activation("step", in_scale=-1.0, out_scale=-1.0, out_shift=1.0)
    with pytest.raises(ExportError):
        verify_outputs(
            make_step_genome([1.0]), gk.Network(make_step_genome([1.0], from_zero)), "the export"
        )


@pytest.mark.parametrize(
    "suffix", [".py", ".onnx", pytest.param(".c", marks=needs_compiler), ".pkl"]
)
def test_overflow_is_not_a_mismatch(suffix, tmp_path):
    genome = Genome(
        inputs=[0],
        outputs=[1, 2],
        nodes=[Node(0), Node(1, None, "cube", 1.0), Node(2, aggregation="max")],
        connections=[
            Connection(0, 1, 1.0),
            Connection(1, 1, 2.0, delayed=True),
            Connection(0, 2, 1.0),
            Connection(1, 2, 0.0, delayed=True),
        ],
    )
    assert gk.save(genome, tmp_path / f"net{suffix}").agreement.row_count == 100
    assert (tmp_path / f"net{suffix}").exists()


def test_float32_export_rejects_out_of_range_weight(tmp_path):
    connections = [Connection(0, 1, 1e300)]
    genome = Genome(inputs=[0], outputs=[1], nodes=[Node(0), Node(1)], connections=connections)
    with pytest.raises(ExportError, match="too coarse for node 1"):
        gk.save(genome, tmp_path / "net.onnx", precision="float32")


def test_verification_detects_unexpected_nan():
    with pytest.raises(ExportError, match="nan"):
        verify_outputs(
            make_xor_genome(), lambda rows: np.full((len(rows), 1), np.nan), "the export"
        )


def test_save_lists_dropped_fields(tmp_path):
    xor = make_xor_genome()
    genome = xor.replace(
        nodes=[*xor.nodes, Node(9)],
        connections=[*xor.connections, Connection(0, 9, 1.0, enabled=False)],
        fitness=3.5,
    )
    assert gk.save(genome, tmp_path / "net.py").dropped == (
        "dead node 9",
        "1 disabled connection",
        "its fitness",
    )
    assert gk.save(genome, tmp_path / "net.json").dropped == ()
