"""The mapping from a genome's nodes to visible nodes."""

import pytest

from genomekit import Genome, Node
from genomekit.render.network.view import build_view


@pytest.mark.parametrize(
    ("part_of", "expected"),
    [
        pytest.param({2: 3, 3: 4}, [0, 1, 4, 4, 4], id="chain"),
        pytest.param({2: 4, 3: 4, 4: 3}, [0, 1, 4, 4, 4], id="cycle"),
        pytest.param({1: 2, 3: 2}, [0, 1, 1, 1, 4], id="output-owns-its-group"),
        pytest.param({0: 2, 1: 2}, [0, 1, 0, 3, 4], id="second-endpoint-leaves-the-group"),
        pytest.param({0: 1, 2: 0}, [0, 1, 1, 3, 4], id="input-leaves-an-output-group"),
    ],
)
def test_build_view_groups_nodes_by_part_of(part_of, expected):
    nodes = [Node(node_id, part_of=part_of.get(node_id)) for node_id in range(5)]
    genome = Genome(inputs=[0], outputs=[1], nodes=nodes, connections=[])
    view_nodes = build_view(genome).nodes.values()
    owner_ids = {member_id: node.id for node in view_nodes for member_id in node.member_ids}
    assert owner_ids == dict(enumerate(expected))
