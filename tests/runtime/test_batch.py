import copy
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numba.core import event

import genomekit as gk
from genomekit.errors import InputError, UnsettledError, UsageError
from genomekit.graph.table import GenomeTable
from tests.formulas import RIPPLE, SWISH, make_mixed_genome
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome


def make_mixed_models():
    shared_model = make_random_layered_model(0, (3, 7, 2), "relu")
    models = [
        *(make_random_genome(seed, hidden_count=seed % 9) for seed in range(40)),
        *(make_random_genome(seed, hidden_count=seed % 7, recurrent=True) for seed in range(120)),
        *(make_mixed_genome(seed, recurrent=bool(seed % 2)) for seed in range(10)),
        *(make_random_layered_model(seed, softmax=seed > 2) for seed in range(6)),
        *(make_random_layered_model(1, activation=formula) for formula in (SWISH, RIPPLE)),
        *(make_random_layered_model(seed, (3, 230, 230, 2)) for seed in range(2)),
        *[shared_model] * 3,
    ]
    return [models[index] for index in np.random.default_rng(0).permutation(len(models))]


def make_counter_genome(**fields):
    """Return a genome whose output is the sum of its inputs so far."""
    connections = [gk.Connection(0, 1, 1.0), gk.Connection(1, 1, 1.0, delayed=True)]
    nodes = [gk.Node(0), gk.Node(1)]
    return gk.Genome(inputs=[0], outputs=[1], nodes=nodes, connections=connections, **fields)


@pytest.fixture(scope="module")
def models():
    return make_mixed_models()


@pytest.mark.parametrize("active_fraction", [1.0, 0.7, 0.05])
def test_mixed_batch_equals_networks_under_masks_and_resets(models, active_fraction):
    batch, networks = gk.NetworkBatch(models), list(map(gk.Network, models))
    assert (len(batch), batch.input_count, batch.output_count) == (len(models), 3, 2)
    rng = np.random.default_rng(1)
    for step in range(16):
        if step % 3 == 2:
            is_reset = rng.random(len(models)) < (1 if step == 11 else 0.3)
            batch.reset(None if is_reset.all() else is_reset)
            for index in np.flatnonzero(is_reset):
                networks[index].reset()
        observations = rng.uniform(-1.5, 1.5, (len(models), 3))
        mask = rng.random(len(models)) < active_fraction
        observations[~mask] = np.nan
        expected = np.zeros((len(models), 2))
        for index in np.flatnonzero(mask):
            expected[index] = networks[index](observations[index])
        actual = batch(observations, mask=None if mask.all() else mask)
        np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-9)
        assert not actual[~mask].any()


def test_outputs_are_independent_of_other_members(models):
    genomes = [model for model in models if isinstance(model, gk.Genome)]
    observations = np.random.default_rng(2).normal(size=(len(genomes), 3))
    whole, part = gk.NetworkBatch(genomes), gk.NetworkBatch(genomes[5:30:3])
    for _ in range(3):
        np.testing.assert_array_equal(whole(observations)[5:30:3], part(observations[5:30:3]))


def test_non_finite_observation_affects_only_its_network(models):
    observations = np.random.default_rng(3).normal(size=(len(models), 3))
    expected = gk.NetworkBatch(models)(observations)
    observations[::4], observations[2::4] = np.inf, np.nan
    np.testing.assert_array_equal(gk.NetworkBatch(models)(observations)[1::2], expected[1::2])


def test_warmup_runs_in_each_networks_first_call():
    batch = gk.NetworkBatch([make_counter_genome(warmup=2)] * 3)
    ones = np.ones((3, 1))
    assert batch(ones, mask=[True, False, True]).ravel().tolist() == [3, 0, 3]
    assert batch(ones).ravel().tolist() == [4, 3, 4]
    batch.reset([False, False, True])
    assert batch(ones).ravel().tolist() == [5, 4, 3]
    assert not batch(ones, mask=[False] * 3).any()


def test_reset_clears_nan_state():
    batch = gk.NetworkBatch([make_counter_genome()] * 2)
    batch([[np.nan], [1.0]])
    batch.reset([True, False])
    assert batch([[1.0], [1.0]]).tolist() == [[1.0], [2.0]]


def test_each_call_returns_new_array():
    batch = gk.NetworkBatch([make_counter_genome()])
    first, second = batch([[1]]), batch([[1]])
    assert (first.tolist(), second.tolist(), first.dtype) == ([[1.0]], [[2.0]], np.float64)


@pytest.mark.parametrize("container", [iter, GenomeTable.from_models, "population"])
def test_models_may_be_in_any_container(container):
    models = [make_xor_genome()] * 2
    models = gk.Population(members=models) if container == "population" else container(models)
    assert gk.NetworkBatch(models)([[1, 0], [1, 1]]).tolist() == [[1.0], [0.0]]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_copy_has_equal_and_independent_state(models, clone):
    batch, observations = gk.NetworkBatch(models), np.full((len(models), 3), 0.3)
    batch(observations)
    duplicate = clone(batch)
    expected = batch(observations)
    np.testing.assert_allclose(duplicate(observations), expected, rtol=1e-12)


def test_new_populations_and_array_layouts_need_no_compilation(models):
    batch = gk.NetworkBatch([make_xor_genome()])
    batch.reset()
    batch([[0.0, 1.0]])
    rows = np.random.default_rng(4).integers(-1, 2, (len(models), 3))
    read_only = np.broadcast_to(rows.astype(float), rows.shape)
    layouts = rows.tolist(), rows.astype("f4"), rows.astype(">f8"), np.asfortranarray(rows, float)
    # numba takes this lock to compile, and also to load from its cache.
    with event.install_recorder("numba:compiler_lock") as recorder:
        batch = gk.NetworkBatch(models)
        expected = batch(rows.astype(float))
        for observations in (*layouts, read_only):
            batch.reset(np.broadcast_to(True, len(models)))
            np.testing.assert_array_equal(batch(observations), expected)
    assert not recorder.buffer


def test_large_layered_models_are_not_copied():
    models = [make_random_layered_model(seed, (300, 400, 2)) for seed in range(3)] * 20
    gk.NetworkBatch(models[:1])
    tracemalloc.start()
    try:
        batch = gk.NetworkBatch(models)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < models[0].layers[0].weights.nbytes
    observations = np.random.default_rng(5).normal(size=(60, 300))
    expected = [gk.Network(model)(row) for model, row in zip(models, observations, strict=True)]
    np.testing.assert_allclose(batch(observations), expected, atol=1e-9)


def test_import_does_not_load_numba():
    code = "import sys, genomekit; genomekit.NetworkBatch; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("observations", "mask", "message"),
    [
        ([1.0, 2.0], None, r"observations must have the shape .* = \(2, 1\), got \(2,\)"),
        ([[1.0]], None, r"\(network_count, input_count\) = \(2, 1\), got \(1, 1\)"),
        ([[1.0], [1.0, 2.0]], None, "got ragged rows"),
        ([["1"], ["2"]], None, "observations must contain real numbers"),
        ([[1.0], [None]], None, "real numbers, got the dtype object"),
        ([[1.0], [1j]], None, "real numbers, got the dtype complex128"),
        ([[1.0], [1.0]], [True], r"mask must have the shape .* = \(2,\), got \(1,\)"),
        ([[1.0], [1.0]], True, r"mask must have the shape .*, got \(\)"),
        ([[1.0], [1.0]], [0, 1], "mask must contain booleans, got the dtype int64"),
    ],
)
def test_invalid_call_is_rejected_and_keeps_state(observations, mask, message):
    batch = gk.NetworkBatch([make_counter_genome()] * 2)
    with pytest.raises(InputError, match=message):
        batch(observations, mask=mask)
    assert batch([[1.0], [1.0]]).tolist() == [[1.0], [1.0]]


def test_invalid_reset_mask_is_rejected():
    with pytest.raises(InputError, match="mask must have the shape"):
        gk.NetworkBatch([make_counter_genome()]).reset([True, True])


@pytest.mark.parametrize(
    ("models", "error_type", "message"),
    [
        ([], UsageError, "at least one network"),
        (make_xor_genome(), UsageError, "a list of networks, got Genome"),
        ("winner.json", UsageError, "a list of networks, got str"),
        ([gk.Network(make_xor_genome())], UsageError, "LayeredModel, got Network"),
        (
            [make_xor_genome(), make_random_layered_model(0)],
            InputError,
            r"2 inputs and 1 outputs of models\[0\], but models\[1\] has 3 and 2",
        ),
    ],
)
def test_invalid_models_are_rejected(models, error_type, message):
    with pytest.raises(error_type, match=message):
        gk.NetworkBatch(models)


@pytest.mark.parametrize("model", [make_xor_genome(), make_random_layered_model(0)])
def test_structure_only_model_is_rejected(model):
    model = model.replace(provenance={"tool": "test", "unresolved": ["the activation is a guess"]})
    with pytest.raises(UnsettledError):
        gk.NetworkBatch([model])
