import pytest

from genomekit.errors import UsageError
from genomekit.model.labels import apply_labels, get_input_names, get_output_names
from tests.networks import make_random_genome, make_random_layered_model

MODELS = [make_random_genome(0), make_random_layered_model(0)]


@pytest.mark.parametrize("model", MODELS)
def test_names_are_labels_or_else_indexes(model):
    model = apply_labels(model, inputs=["a", "", "c"])
    assert get_input_names(model) == ["a", "in 1", "c"]
    assert get_output_names(model) == ["out 0", "out 1"]


@pytest.mark.parametrize("model", MODELS)
def test_apply_labels_rejects_a_string_and_a_wrong_count(model):
    with pytest.raises(UsageError, match="input_names must be a list of names in order, got 'abc'"):
        apply_labels(model, inputs="abc")
    with pytest.raises(UsageError, match="expected 2 output names, got 1"):
        apply_labels(model, outputs=["a"])
