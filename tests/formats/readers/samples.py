"""Generate small files in the formats of the NEAT tools other than neat-python."""

import io
import json
import math
import random
import struct
import zipfile

import numpy as np


def compute_sigmoid(x):
    return 1 / (1 + math.exp(-x))


def make_random_connections(rng, sources, targets, count, acyclic=False):
    edges = {(rng.choice(sources), rng.choice(targets)) for _ in range(count)}
    edges = sorted(edge for edge in edges if not acyclic or edge[0] < edge[1])
    return [(source, target, round(rng.uniform(-1, 1), 3)) for source, target in edges]


def make_pendulum_file(sizes, nodes, connections, real_format="d"):
    parts = [struct.pack("<III", *sizes)]
    parts += [
        struct.pack(f"<{real_format}B3sI", bias, code, b"\xcd" * 3, 0) for bias, code in nodes
    ]
    parts += [
        struct.pack("<Q", len(connections)),
        *(struct.pack(f"<II{real_format}", *x) for x in connections),
    ]
    return b"".join(parts)


def make_neataptic_network(seed, squashes=("TANH", "LOGISTIC", "IDENTITY")):
    rng = random.Random(seed)
    types = ["input"] * 2 + ["hidden"] * rng.randint(0, 5) + ["output"] * 2
    nodes = [
        {
            "bias": rng.uniform(-1, 1),
            "type": role,
            "squash": rng.choice(squashes),
            "mask": rng.choice([1, 0.8]),
        }
        for role in types
    ]
    node_ids = range(len(nodes))
    connections = [
        {
            "from": source,
            "to": target,
            "weight": weight,
            "gater": rng.choice([None, rng.choice(node_ids)]),
        }
        for source, target, weight in make_random_connections(rng, node_ids, node_ids[1:], 18)
    ]
    return {"nodes": nodes, "connections": connections, "input": 2, "output": 2}


def make_carrot_network(seed, squashes=("TANH", "LOGISTIC", "IDENTITY")):
    data = make_neataptic_network(seed, squashes)
    io_ids = random.Random(seed).sample(range(len(data["nodes"])), 4)
    data["connections"] += [
        connection for connection in data["connections"] if connection["from"] == connection["to"]
    ]
    return data | {
        "input_nodes": io_ids[:2],
        "output_nodes": io_ids[2:],
        "input_size": 2,
        "output_size": 2,
    }


def make_sharpneat_net(connections, scheme="acyclic", function="Logistic", sizes="2\t2"):
    lines = "".join(f"{source}\t{target}\t{weight}\n" for source, target, weight in connections)
    return f"# Input and output node counts.\n{sizes}\n\n{scheme}\n\n{lines}\n0\t{function}\n"


def make_sharpneat_xml(
    connections, function="PlainSigmoid", types=("bias", "in", "out", "hid"), extra=""
):
    nodes = "".join(f'<Node type="{role}" id="{i}" {extra}/>\n' for i, role in enumerate(types))
    connection_elements = "".join(
        f'<Con id="{9 + i}" src="{a}" tgt="{b}" wght="{w}"/>\n'
        for i, (a, b, w) in enumerate(connections)
    )
    genes = f"<Nodes>{nodes}</Nodes><Connections>{connection_elements}</Connections>"
    network = f'<Network id="5" fitness="2">{genes}</Network>'
    if function is None:
        return network
    functions = f'<ActivationFunctions><Fn id="0" name="{function}"/></ActivationFunctions>'
    return f"<Root>\n{functions}\n<Networks>{network}</Networks></Root>"


def make_zip(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def make_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def make_neat_text(roles, connections, function="", fitness=1):
    """`roles` maps each node to 0 for hidden, 1 for input, 2 for output or 3 for bias."""
    nodes = "".join(f"node {node} 1 {role % 2} {role} {function}\n" for node, role in roles.items())
    genes = "".join(f"gene 1 {a} {b} {w} 0 {i} 0 1\n" for i, (a, b, w) in enumerate(connections))
    comment = f"/* Organism #3 Fitness: {fitness} Error: 0 */"
    return f"{comment}\ngenomestart 3\ntrait 1 0 0 0 0 0 0 0 0\n{nodes}{genes}genomeend 3\n"


WANN_OPTIONS = {"num_inputs": 1, "num_outputs": 1, "shared_weight": "none"}


def make_wann_matrix(codes, connections):
    matrix = np.zeros((len(codes), len(codes) + 1))
    matrix[:, -1] = codes
    for source, target, weight in connections:
        matrix[source, target] = weight
    return "".join(",".join(f"{cell:1.2e}" for cell in row) + "\n" for row in matrix)


def make_tensorneat_file(nodes, conns):
    def pad_rows(rows):
        return make_npy(np.array([rows[0], [np.nan] * len(rows[0]), *rows[1:]], dtype=np.float32))

    return make_zip({"nodes.npy": pad_rows(nodes), "conns.npy": pad_rows(conns)})


def make_mario_pool(genomes, max_neuron):
    """Each genome is a list of connections, and has its index as its fitness."""
    lines = [3, 0, 1, 0, 0, len(genomes)]
    for index, connections in enumerate(genomes):
        lines += [index, max_neuron, "link", 2, "step", 0.1, "done", len(connections)]
        lines += [f"{source} {target} {weight} 9 1" for source, target, weight in connections]
    return "".join(f"{line}\n" for line in lines)


def make_multineat_genome(connections, parameters="11 1 0 0 0"):
    """Neurons 1 to 4 are an input, the bias, an output and a hidden one, by default linear."""
    lines = [f"Neuron {node} {role} 0 {parameters}" for node, role in enumerate((1, 2, 4, 3), 1)]
    lines += [f"Link {source} {target} 1 0 {weight}" for source, target, weight in connections]
    return "\n".join(["GenomeStart 5", *lines, "GenomeEnd\n"])


BOOST_STATE = (
    "22 serialization::archive 18 0 0 5 0 0 3 0 0 0 1 1 1.0 0.0 0.0 0.0 0 0 11 0.0 2 2 1.0 0.0 0.0 "
    "0.0 0 0 11 0.0 3 4 5.0e-01 2.5e-01 0.0 0.0 0 0 2 1.0 0 0 2 0 0 0 1 3 1 0 2.0 2 3 2 0 -7.5e-01 "
    "2 1 2.5 0.0 0 0.0 1"
)
"""A MultiNEAT genome with the key 5 and the fitness 2.5, which computes tanh(0.5 (2 x - 0.75))."""


def make_multineat_pickle(state, class_name="Genome"):
    return f"\x80\x02cMultiNEAT._MultiNEAT\n{class_name}\n)RV{state}\nb.".encode("latin-1")


NODE_LIST_OPTIONS = {
    "nodes_field": "nodes",
    "connections_field": "links",
    "activation": "identity",
    "update": "feed-forward",
}


def make_node_list(connections):
    roles = "input", "input", "hidden", "output"
    return {
        "nodes": [{"id": node, "role": role} for node, role in enumerate(roles)],
        "links": [{"source": a, "target": b, "weight": w} for a, b, w in connections],
    }


def make_sample_files():
    """Return a small valid file and its required options, by format name."""
    connections = [(0, 2, 0.5), (1, 3, -1.5), (3, 2, 2.0)]
    nodes = [(node, 0.25, 1, 0, 0) for node in range(4)]
    return {
        "pendulum-neat": (
            make_pendulum_file((2, 1, 1), [(0.1, 0), (0.2, 0), (0.3, 3), (0.4, 2)], connections),
            {},
        ),
        "neataptic": (
            json.dumps([make_neataptic_network(1), make_carrot_network(2)], indent=1),
            {"select": 1},
        ),
        "sharpneat-net": (make_sharpneat_net(connections, "cyclic\t2"), {}),
        "sharpneat-pop": (make_zip({"4.net": make_sharpneat_net(connections)}), {}),
        "sharpneat-xml": (
            make_sharpneat_xml(connections, "RbfGaussian", extra='aux="0.1,0.2"'),
            {},
        ),
        "neat-text": (
            make_neat_text({0: 3, 1: 1, 2: 2, 3: 0}, connections),
            {"steps": 1, "bias_value": 1},
        ),
        "wann": (
            make_wann_matrix([1, 1, 5, 3], [(0, 2, 0.5), (1, 2, 1.5), (2, 3, -1)]),
            WANN_OPTIONS,
        ),
        "mario-pool": (
            make_mario_pool([[(3, 4, 0.5), (4, 1_000_001, -1.5), (1, 4, 2)]] * 3, 4),
            {},
        ),
        "multineat": (
            make_multineat_genome([(1, 4, 0.5), (4, 3, -1.5), (3, 4, 2)], "6 1 0.5 0.2 0.1"),
            {"steps": 2, "flush": True, "dt": 0.1},
        ),
        "multineat-pickle": (make_multineat_pickle(BOOST_STATE), {}),
        "node-list": (json.dumps(make_node_list(connections[:2]), indent=1), NODE_LIST_OPTIONS),
        "weight-vector": (
            "".join(f"{index / 8}\n" for index in range(13)),
            {"sizes": "2,3,1", "layout": "torch", "activations": "tanh,sigmoid"},
        ),
        "tensorneat": (
            make_tensorneat_file(nodes, connections),
            {"num_inputs": 2, "num_outputs": 1},
        ),
    }
