"""Parse the output of `print(genome)`, alone or inside a log."""

import re
from dataclasses import dataclass, field
from typing import Any

from genomekit.formats.containers.pickles import has_pickle_signature
from genomekit.formats.containers.source import Source
from genomekit.formats.fields import FieldValidator, parse_fitness, parse_integer, parse_token
from genomekit.formats.readers.neat_python.records import GeneRecord, GenomeRecord

# These match anywhere in a line, so that a prefix such as `#` or a timestamp is ignored.
_GENE = re.compile(r"\(key=(?:\( ?(-?\d{1,18})L?, ?(-?\d{1,18})L?\)|(-?\d{1,18})L?),")
_NODE_GENE = r"\(key=-?\d{1,18}L?,\s{1,20}(?:\w{1,50}=\S{1,50} )?bias="
_HEADER = re.compile(r"\b(Key|Fitness|Nodes|Connections): ?(\S*)$")
_ANSI_COLOUR = re.compile(r"\x1b\[[\d;]{0,30}m")
_NODE_ID = re.compile(r"(-?\d{1,18}) \w{1,100}$")
_GENE_FRAGMENT = re.compile(r"\wGene\(|\b(?:weight|enabled|bias|aggregation)=|^\W*Default\w*$")


@dataclass
class _PrintedGenome:
    path: str
    header: dict[str, Any]
    nodes: list[GeneRecord] = field(default_factory=list)
    connections: list[GeneRecord] = field(default_factory=list)
    has_connection_section: bool = False
    is_closed: bool = False
    """Whether other text has followed the connection section."""


def is_printout(source: Source) -> bool:
    """Return whether `source` is plain text that contains a printed node gene."""
    if not source.head or source.json is not None or "<html" in source.head.lower():
        return False
    # A protocol 0 pickle is text too, and one of its strings may be a printout.
    return not has_pickle_signature(source.data) and bool(re.search(_NODE_GENE, source.text))


def parse_printout(source: Source) -> list[GenomeRecord]:
    """Return each genome in `source`. Raises `InvalidError` if one is truncated or interrupted."""
    validator = FieldValidator()
    genomes: list[_PrintedGenome] = []
    header: dict[str, Any] = {}
    for line_number, raw_line in enumerate(_ANSI_COLOUR.sub("", source.text).splitlines(), 1):
        line, path = " ".join(raw_line.split()), f"line {line_number}"
        genome = genomes[-1] if genomes else None
        if gene := _parse_gene(line, path):
            is_node = not isinstance(gene.dict_key, tuple)
            if is_node and (not genome or (genome.has_connection_section and not genome.is_closed)):
                genome = _PrintedGenome(path, header)
                genomes.append(genome)
            if genome and not genome.is_closed:
                genome.has_connection_section |= not is_node
                (genome.nodes if is_node else genome.connections).append(gene)
            elif genome and not is_node:
                _check_repeated_connection(validator, genome, gene)
        elif (match := _HEADER.search(line[-200:])) and match[1] in ("Key", "Fitness"):
            header = {**header, match[1]: parse_token(match[2])}
            if genome and genome.has_connection_section:
                genome.is_closed = True
        elif match and match[1] == "Nodes" and not match[2]:
            genomes.append(_PrintedGenome(path, header))
            header = {}
        elif match and not match[2] and genome:
            genome.has_connection_section = True
        elif line.strip("#>*`/ "):
            header = {}
            if not (genome and genome.is_closed):
                _handle_other_text(validator, genome, line, path)
    records = [_make_record(validator, genome) for genome in genomes if genome.nodes]
    validator.raise_problems()
    return records


def _parse_gene(line: str, path: str) -> GeneRecord | None:
    match = _GENE.search(line)
    end = line.rfind(")")
    if not match or end < match.end():
        return None
    key: Any = int(match[3]) if match[3] else (int(match[1]), int(match[2]))
    assignments = (text.partition("=") for text in line[match.end() : end].split(","))
    fields = {name.strip(): parse_token(value.strip()) for name, _, value in assignments}
    id_match = _NODE_ID.search(line[: match.start()][-200:]) if match[3] else None
    return GeneRecord(int(id_match[1]) if id_match else key, {**fields, "key": key}, path)


def _handle_other_text(
    validator: FieldValidator, genome: _PrintedGenome | None, line: str, path: str
) -> None:
    """Report `line` if it is part of a gene. Otherwise it closes a complete `genome`."""
    if (_GENE_FRAGMENT if genome and genome.nodes else _GENE).search(line[:1000]):
        hint = "Paste the genome again, with each gene on one line."
        validator.add_error("damaged", path, "this gene is truncated or wrapped", hint)
    elif genome and genome.nodes:
        genome.is_closed = genome.has_connection_section


def _check_repeated_connection(
    validator: FieldValidator, genome: _PrintedGenome, gene: GeneRecord
) -> None:
    """Scripts often print connections again. They are sorted, so a higher key is no repeat."""
    if genome.connections and gene.dict_key > genome.connections[-1].dict_key:
        message = "other text interrupts the connections of the preceding genome"
        validator.add_error("damaged", gene.path, message, "Remove that text, or this line.")


def _make_record(validator: FieldValidator, genome: _PrintedGenome) -> GenomeRecord:
    if not genome.has_connection_section:
        message = "this genome is truncated: it has no `Connections:` line"
        validator.add_error("damaged", genome.path, message, "Paste the whole genome.")
    key = parse_integer(genome.header.get("Key"))
    fitness = parse_fitness(genome.header.get("Fitness"))
    return GenomeRecord(key, fitness, genome.nodes, genome.connections, genome.path)
