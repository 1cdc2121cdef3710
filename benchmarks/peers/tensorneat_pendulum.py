"""Time TensorNEAT's networks on the pendulum: `python tensorneat_pendulum.py GENES.npz`.

`benchmarks/gpu.py` runs this in another interpreter, so it does not import genomekit. The whole
episode is one compiled loop in float32. Compiling and copying to the device are not timed.
"""

import json
import sys
import timeit

import jax
import jax.numpy as jnp
import numpy as np
from tensorneat.common import ACT, AGG
from tensorneat.genome import DefaultGenome, DefaultNode

STEP_SECONDS = 1 / 60


def simulate_episode(compute_outputs, step_count):
    """Return the `centred` score, with the physics of `workloads.score_neat_network`."""

    def run_step(_, state):
        x, v, angle, spin, score = state
        sin, cos = jnp.sin(angle), jnp.cos(angle)
        (action,) = compute_outputs(jnp.stack([x / 2.5, sin, cos, spin / 10, v / 8]))
        next_x = jnp.clip(x + 8 * action * STEP_SECONDS, -2.5, 2.5)
        next_v = (next_x - x) / STEP_SECONDS
        spin += (9.81 * sin - 0.05 * spin) * STEP_SECONDS - (next_v - v) * cos
        spin = jnp.clip(spin, -30.0, 30.0)
        angle += spin * STEP_SECONDS
        reward = STEP_SECONDS / (1 + abs(spin)) * (1 - abs(next_x) / 2.5)
        return next_x, next_v, angle, spin, score + jnp.where(jnp.cos(angle) > 0.9, reward, 0.0)

    return jax.lax.fori_loop(0, step_count, run_step, (0.0, 0.0, jnp.pi, 0.0, 0.0))[-1]


def main():
    data = dict(np.load(sys.argv[1]))
    genes = data["nodes"], data["connections"]
    genome = DefaultGenome(
        num_inputs=5,
        num_outputs=1,
        max_nodes=genes[0].shape[1],
        max_conns=genes[1].shape[1],
        node_gene=DefaultNode(activation_options=ACT.relu, aggregation_options=AGG.sum),
        output_transform=ACT.tanh,
    )
    state = genome.setup()

    def build_network(nodes, connections):
        transformed = genome.transform(state, nodes, connections)
        return lambda inputs: genome.forward(state, transformed, inputs)

    def score_genome(nodes, connections):
        return simulate_episode(build_network(nodes, connections), int(data["step_count"]))

    def measure_scoring(copy_count):
        arrays = [jnp.tile(jnp.asarray(array), (copy_count, 1, 1)) for array in genes]
        score_population = jax.jit(jax.vmap(score_genome)).lower(*arrays).compile()
        means = []
        times = timeit.repeat(
            lambda: means.append(float(np.mean(score_population(*arrays)))), number=1, repeat=2
        )
        return min(times), means[0]

    seconds, means = zip(*map(measure_scoring, data["copy_counts"].tolist()), strict=True)
    probe_outputs = jax.jit(jax.vmap(lambda *arrays: build_network(*arrays)(data["probe"])))(*genes)
    report = {
        "device": jax.devices()[0].device_kind,
        "seconds": seconds,
        "mean_score": means[0],
        "probe_outputs": probe_outputs.tolist(),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
