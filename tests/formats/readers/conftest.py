import warnings

import pytest

import genomekit as gk


@pytest.fixture(autouse=True)
def get_notices():
    """A function that returns the text of each `GenomekitWarning` so far. Other warnings raise."""
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", module="neat")
        warnings.simplefilter("always", gk.GenomekitWarning)
        yield lambda: " | ".join(str(record.message) for record in records)
