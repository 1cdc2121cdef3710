"""Assertions that the readers' tests share."""

import numpy as np

import genomekit as gk
from tests.networks import make_random_rows


def assert_same_outputs(genome, reference, tolerance=1e-9):
    """Assert that `genome` matches `reference`, called on consecutive rows from a reset state."""
    rows = make_random_rows(0, 8, genome.input_count)
    expected = [reference(row) for row in rows.tolist()]
    np.testing.assert_allclose(gk.Network(genome)(rows), expected, rtol=tolerance, atol=tolerance)


def collect_errors(path, **arguments):
    """Return the code and path of each error that `validate` reports for `path`."""
    return {(problem.code, problem.path) for problem in gk.validate(path, **arguments).errors}
