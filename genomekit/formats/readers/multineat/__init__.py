"""Read MultiNEAT's genomes, populations and networks.

`text_file` parses what `Save` writes, and `serialized` pickled genomes. `genomes` builds either,
with the functions in `activations`, and `evaluation` applies the way in which the script ran it.
"""

import re
from typing import Annotated, Literal

from pydantic import Field

from genomekit.formats.containers.source import Source
from genomekit.formats.plugin import Format, StepCount
from genomekit.formats.readers.multineat.serialized import is_serialized, read_serialized
from genomekit.formats.readers.multineat.text_file import read_text_file
from genomekit.options import CaseInsensitive, Number, Options, make_choice_validator

# Stanley's NEAT also writes `genomestart`, but follows it with `trait` or `node`.
_FIRST_LINES = re.compile(
    r"(?im)(?:^|\r)[ \t]{0,80}(?:GenomeStart[ \t]+\S+\s+Neuron\s|NNstart\s+\d+\s+\d)"
)
_METHODS = "Activate", "ActivateFast", "ActivateUseInternalBias", "ActivateLeaky"


class MultiNeatOptions(Options):
    """How the script ran the network."""

    steps: StepCount | Annotated[Literal["depth"], CaseInsensitive] | None = Field(
        None, description="Activations per call, or depth for one feed-forward pass."
    )
    flush: bool | None = Field(None, description="Whether the script calls Flush before each call.")
    method: Annotated[str, make_choice_validator(_METHODS)] | None = Field(
        None, description=f"The method that the script calls: {', '.join(_METHODS)}."
    )
    dt: Annotated[Number, Field(gt=0)] | None = Field(
        None, description="The argument of ActivateLeaky. It implies that method."
    )
    bias_value: Number | Annotated[Literal["input"], CaseInsensitive] | None = Field(
        None, description="The value of the bias neuron, 1 by default; input keeps it as an input."
    )


def _is_multineat_text(source: Source) -> bool:
    if not source.head or source.head.startswith(("<", "{")):
        return False
    # In a population, the parameters and all innovations precede the first genome.
    is_population = "NEAT_ParametersStart" in source.head
    return _FIRST_LINES.search(source.text if is_population else source.head) is not None


FORMATS = [
    Format(
        name="multineat",
        summary="a MultiNEAT genome, population or network, as text from Save",
        detect=_is_multineat_text,
        resembles=lambda source: "NEAT_ParametersStart" in source.head,
        read=read_text_file,
        read_options=MultiNeatOptions,
    ),
    Format(
        name="multineat-pickle",
        summary="MultiNEAT genomes in a pickle, or the JSON of Genome.Serialize",
        detect=is_serialized,
        read=read_serialized,
        read_options=MultiNeatOptions,
    ),
]
