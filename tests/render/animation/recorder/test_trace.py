import numpy as np

from genomekit.render.animation.recorder.trace import TraceHistory, format_compact_number


def test_history_keeps_extremes_in_bounded_bins():
    values, history = np.random.default_rng(0).normal(size=4096), TraceHistory()
    for index, value in enumerate(values.tolist()):
        history.add_value(index, value)
    bins = values.reshape(512, 8)
    assert np.array_equal(history.extremes, np.column_stack([bins.min(axis=1), bins.max(axis=1)]))
    assert history.value_range == (values.min(), values.max())


def test_none_holds_value_and_nan_leaves_gap():
    history = TraceHistory()
    for index, value in enumerate([None, 2.0, None, np.nan, 3.0]):
        history.add_value(index, value)
    assert np.array_equal(history.extremes[:5, 0], [np.nan, 2, 2, np.nan, 3], equal_nan=True)


def test_large_numbers_have_suffix():
    labels = map(format_compact_number, [0, 0.05, 500, 999.9, 1000, -20_000, 5e6, 1e12])
    assert list(labels) == ["0", "0.05", "500", "1k", "1k", "−20k", "5M", "1e12"]
