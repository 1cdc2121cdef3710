from typing import Annotated, Literal

import pytest
from pydantic import Field

from genomekit.errors import UsageError
from genomekit.options import (
    CaseInsensitive,
    CommaSeparated,
    Number,
    Options,
    make_choice_validator,
)


class SampleOptions(Options):
    sizes: Annotated[tuple[int, ...], CommaSeparated] = Field((), description="Layer sizes.")
    weight: Number | Annotated[Literal["none"], CaseInsensitive] = 0.0
    scheme: Annotated[str, make_choice_validator(["CyclicRelax"])] = "CyclicRelax"
    steps: int = Field(1, ge=1)


def test_parse_converts_command_line_text():
    values = {"sizes": "8, 4", "weight": " None", "scheme": "cyclicrelax", "steps": "3"}
    expected = SampleOptions(sizes=(8, 4), weight="none", scheme="CyclicRelax", steps=3)
    assert SampleOptions.parse(values, "sample") == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"step": 1}, "sample has no option 'step'. Did you mean 'steps'"),
        ({"steps": "0"}, "steps='0' is invalid for sample: expected .* equal to 1"),
        ({"weight": "inf"}, "weight='inf' is invalid for sample: expected a finite .*, or 'none'"),
        ({"weight": True}, "weight=True is invalid for sample: expected a number"),
        ({"scheme": "x"}, "scheme='x' is invalid for sample: expected one of CyclicRelax"),
    ],
)
def test_error_names_option_expected_value_and_actual_value(values, message):
    with pytest.raises(UsageError, match=message):
        SampleOptions.parse(values, "sample")


def test_help_lists_only_described_options():
    assert SampleOptions.get_help() == {"sizes": "Layer sizes."}
