"""Diagrams that are coloured by a number."""

import math

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import UsageError
from genomekit.graph.conversion import to_genome
from tests.networks import make_random_layered_model
from tests.render.diagram.helpers import SVG_NAMESPACE, ParsedSvg, make_labelled_genome


def test_numbers_set_colour_width_and_rank():
    genome = make_labelled_genome(["a", "b", "c"])  # The weights are 1, 2 and 3.
    colouring = gk.Colouring("loss", inputs=[0, 4, -1], connections=[0.8, 0.1, math.nan])
    svg = ParsedSvg(gk.draw(genome, colouring=colouring))
    lines = [svg.get_line_attributes(source, 3) for source in range(3)]
    widths = [float(line["stroke-width"]) for line in lines]
    assert widths[0] > widths[1] > widths[2]
    fills = [svg.nodes[n].find(f"{SVG_NAMESPACE}rect").get("fill") for n in range(3)]
    assert fills == [lines[2]["stroke"], lines[0]["stroke"], lines[2]["stroke"]]
    assert "loss: inputs 0 4 connections 0 0.8" in svg.full_text
    assert ParsedSvg(gk.draw(genome, colouring=colouring, strongest=1)).endpoints == [(0, 3)]


@pytest.mark.parametrize("is_genome", [False, True])
def test_heat_maps_have_each_number_in_the_cell_of_its_connection(is_genome):
    model = make_random_layered_model(0, (40, 40, 3), softmax=not is_genome)
    genome = to_genome(model)
    magnitudes = [abs(connection.weight) for connection in genome.connections]
    colouring = gk.Colouring("size", np.arange(40), magnitudes)
    diagram = gk.draw(genome if is_genome else model, colouring=colouring)
    for drawn, layer in zip(diagram.subject.layers, model.layers, strict=True):
        assert np.array_equal(drawn.weights, abs(layer.weights))
    assert "The first bar shows the inputs' size, from 0 to 39." in diagram.notes


def test_a_wrong_count_is_rejected():
    with pytest.raises(UsageError, match=r"colouring.inputs must have shape \(2,\), got \(3,\)"):
        gk.draw(make_labelled_genome(["a", "b"]), colouring=gk.Colouring("loss", [1, 2, 3]))
