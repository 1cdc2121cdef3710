"""Parse the blocks from `GenomeStart` to `GenomeEnd`, and from `NNstart` to `NNend`."""

from genomekit.errors import InvalidError
from genomekit.formats.containers.source import Source
from genomekit.formats.fields import (
    FieldValidator,
    parse_integer,
    parse_token,
)
from genomekit.formats.plugin import Contents, ImportContext
from genomekit.formats.readers.multineat.genomes import GeneBlock, list_entries


def read_text_file(source: Source, context: ImportContext) -> Contents:
    """List the genomes and networks in `source`. A population's other sections are skipped."""
    validator, blocks, block = FieldValidator(), [], None
    # Before 0.6, numbers have the decimal separator of the locale.
    for line_number, line in enumerate(source.text.replace(",", ".").splitlines(), 1):
        tokens, path = line.split(), f"line {line_number}"
        keyword = tokens[0].lower() if tokens else ""
        if keyword in ("genomestart", "nnstart"):
            _check_block_closed(validator, block)
            key = parse_integer(parse_token("".join(tokens[1:2])))
            blocks.append(block := GeneBlock(keyword == "genomestart", key, path))
        elif block is None and keyword in ("genomeend", "nnend"):
            hint = "Restore the GenomeStart or NNstart line above it."
            validator.add_error("damaged", path, f"{tokens[0]} closes no block", hint)
        elif keyword in ("genomeend", "nnend"):
            block = None
        elif block and tokens and not keyword.startswith(("#", "//")):
            block.lines.append((tokens, path))
    _check_block_closed(validator, block)
    validator.raise_problems()
    if not blocks:
        message = "the file has no GenomeStart: it stores only parameters, or it is truncated"
        hint = "Pass the file that Genome.Save or Population.Save wrote."
        raise InvalidError.from_problem("no-network", "$", message, hint)
    return list_entries(blocks)


def _check_block_closed(validator: FieldValidator, open_block: GeneBlock | None) -> None:
    if open_block:
        keyword = "GenomeEnd" if open_block.is_genome else "NNend"
        message = f"this block is truncated: it has no {keyword}"
        validator.add_error("damaged", open_block.path, message, "Copy the file again.")
