"""Generate the files in `saved/` with the real tools, and record each tool's outputs.

Each argument names one tool to run, since they need different environments: `multineat` (the PyPI
package, on Python 3.10), `pygad` (with torch) and `pytorch_neat` (a checkout, with neat-python).
PyGAD pickles the path of this script, so run it in its directory as `python - pygad < SCRIPT`.
"""

import gzip
import json
import pickle
import random
import sys
from pathlib import Path

import numpy as np

OUTPUT_DIRECTORY = Path(__file__).parent / "saved"
ROWS = np.random.default_rng(0).normal(size=(4, 3)).round(3).tolist()


def make_case(name, outputs, **options):
    return {"file": name, "options": options, "outputs": np.asarray(outputs).tolist()}


def evolve_multineat_population(has_recurrence):
    import multineat

    parameters = multineat.Parameters()
    settings = {
        "PopulationSize": 4,
        "MutateAddNeuronProb": 0.3,
        "MutateAddLinkProb": 0.5,
        "MutateNeuronActivationTypeProb": 0.5,
        "RecurrentProb": 0.5 * has_recurrence,
        "AllowLoops": has_recurrence,
        "OverallMutationRate": 1.0,
        "MaxWeight": 2.0,
        "MinActivationA": 0.5,
        "MaxActivationA": 1.5,
        "MinActivationB": -0.5,
        "MaxActivationB": 0.5,
        "MinNeuronBias": -1.0 * has_recurrence,
        "MaxNeuronBias": 1.0 * has_recurrence,
        "MinNeuronTimeConstant": 0.05 * has_recurrence,
        "MaxNeuronTimeConstant": 0.5 * has_recurrence,
        "ActivationFunction_Tanh_Prob": 1.0,
        "ActivationFunction_SignedSine_Prob": 1.0,
    }
    for name, value in settings.items():
        setattr(parameters, name, value)
    tanh = multineat.ActivationFunction.TANH
    seed_genome = multineat.Genome(0, 4, 0, 2, False, tanh, tanh, 0, parameters, 0)
    population = multineat.Population(seed_genome, parameters, True, 1.0, 1)
    for _ in range(25):
        for species in population.Species:
            for genome in species.Individuals:
                genome.SetFitness(genome.NumLinks())
                genome.SetEvaluated()
        population.Epoch()
    return population


def run_multineat(genome_path, steps, flush=False, method="Activate", dt=None, bias_value=1):
    import multineat

    network, outputs = multineat.NeuralNetwork(), []
    multineat.Genome(str(genome_path)).BuildPhenotype(network)
    for row in ROWS:
        if flush:
            network.Flush()
        network.Input([*row, bias_value])
        for _ in range(steps):
            getattr(network, method)(*[dt] * (dt is not None))
        outputs.append(list(network.Output()))
    return outputs


def save_multineat_files():
    import multineat

    population = evolve_multineat_population(has_recurrence=False)
    population.Save(str(OUTPUT_DIRECTORY / "multineat-population.txt"))
    path = OUTPUT_DIRECTORY / "multineat-feed-forward.txt"
    population.Species[0].Individuals[0].Save(str(path))
    outputs = run_multineat(path, 20, flush=True)
    yield make_case(path.name, outputs, steps="depth", method="Activate")
    yield make_case("multineat-population.txt", outputs, steps="depth", method="Activate", select=0)
    genomes = [multineat.Genome(str(path)), population.Species[-1].Individuals[-1]]
    for genome, fitness in zip(genomes, (2.0, 1.0), strict=True):
        genome.SetFitness(fitness)
    (OUTPUT_DIRECTORY / "multineat.pkl.gz").write_bytes(
        gzip.compress(pickle.dumps(genomes), mtime=0)
    )
    yield make_case("multineat.pkl.gz", outputs, steps="depth", method="Activate")
    serialized = "".join(genomes[0].Serialize().split())
    (OUTPUT_DIRECTORY / "multineat-serialized.json").write_text(serialized)
    yield make_case("multineat-serialized.json", outputs, steps="depth", method="Activate")
    network = multineat.NeuralNetwork()
    multineat.Genome(str(path)).BuildPhenotype(network)
    network.Save(str(OUTPUT_DIRECTORY / "multineat-network.txt"))
    yield make_case("multineat-network.txt", outputs, steps="depth", method="Activate")
    for options in {"steps": 2, "flush": True}, {"steps": 1, "flush": False, "bias_value": 0.5}:
        yield make_case(path.name, run_multineat(path, **options), method="Activate", **options)

    path = OUTPUT_DIRECTORY / "multineat-recurrent.txt"
    evolve_multineat_population(has_recurrence=True).Species[0].Individuals[0].Save(str(path))
    for method in "Activate", "ActivateFast", "ActivateUseInternalBias", "ActivateLeaky":
        for flush in False, True:
            options = {"steps": 3, "flush": flush, "method": method}
            options |= {"dt": 0.1} if method == "ActivateLeaky" else {}
            yield make_case(path.name, run_multineat(path, **options), **options)

    path, codes = OUTPUT_DIRECTORY / "multineat-activations.txt", range(14)
    lines = [f"Neuron {node} {1 + (node == 4)} 0 1 0 0 0 0" for node in range(1, 5)]
    for node, (code, a) in enumerate([(code, a) for code in codes for a in (1.3, -0.2)], 5):
        lines.append(f"Neuron {node} 4 1 {code} {a} 0.25 0 0")
        lines.append(f"Link {node % 3 + 1} {node} {node} 0 1.5")
    path.write_text("\n".join(["GenomeStart 1", *lines, "GenomeEnd\n"]))
    multineat.Genome(str(path)).Save(str(path))
    yield make_case(path.name, run_multineat(path, 1))


def save_pygad_files():
    import pygad
    import pygad.gann
    import pygad.nn
    import pygad.torchga
    import torch
    from torch import nn

    np.random.seed(0)
    torch.manual_seed(0)
    gann = pygad.gann.GANN(4, 3, 2, [4], "softmax", "relu")

    def predict_gann(solution):
        networks = gann.population_networks
        matrices = pygad.gann.population_as_matrices(networks, np.array([solution] * 4))
        gann.update_population_trained_weights(matrices)
        return pygad.nn.predict(networks[0], np.array(ROWS), "regression")

    def evolve_solution(population, predict, name):
        instance = pygad.GA(
            num_generations=3,
            num_parents_mating=2,
            initial_population=population,
            fitness_func=lambda _, solution, index: float(predict(solution)[0][0]),
            random_seed=0,
            suppress_warnings=True,
        )
        instance.run()
        if name:
            instance.save(str(OUTPUT_DIRECTORY / name))
        return instance.best_solution()[0]

    vectors = pygad.gann.population_as_vectors(gann.population_networks)
    solution = evolve_solution(vectors, predict_gann, "pygad-gann")
    options = {"sizes": "3,4,2", "layout": "pygad-nn", "activations": "relu,softmax"}
    yield make_case("pygad-gann.pkl", predict_gann(solution), **options)

    model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2)).double()

    def predict_torch(solution):
        rows = torch.tensor(ROWS, dtype=torch.float64)
        return pygad.torchga.predict(model, solution, rows).detach().numpy()

    vectors = pygad.torchga.TorchGA(model, 4).population_weights
    solution = evolve_solution(vectors, predict_torch, None)
    np.save(OUTPUT_DIRECTORY / "pygad-torch.npy", solution)
    options = {"sizes": "3,4,2", "layout": "torch", "activations": "tanh,identity"}
    yield make_case("pygad-torch.npy", predict_torch(solution), **options)


def save_pytorch_neat_files():
    import tempfile

    import torch
    from pytorch_neat.activations import str_to_activation
    from pytorch_neat.cppn import create_cppn
    from pytorch_neat.recurrent_net import RecurrentNet

    from tests.formats.readers import real_neat

    torch.set_default_dtype(torch.float64)
    with tempfile.NamedTemporaryFile("w") as file:
        print(real_neat.make_config_text(), file=file, flush=True)
        config = real_neat.load_neat_config(file.name)
    genomes = [real_neat.make_random_neat_genome(seed, cyclic=seed < 4) for seed in range(8)]
    rng, name = random.Random(0), "pytorch-neat.pkl"
    for genome in genomes[4:]:
        for node in genome.nodes.values():
            node.activation = rng.choice(sorted(str_to_activation))
            node.aggregation = rng.choice(["sum", "prod"])
    (OUTPUT_DIRECTORY / name).write_bytes(pickle.dumps(genomes))
    for genome in genomes:
        common = {"select": genome.key, "num_inputs": 3, "num_outputs": 2}
        for options in (
            {},
            {"activation": "tanh", "n_internal_steps": 3, "prune_empty": True},
            {"activation": "sin", "n_internal_steps": 2, "use_current_activs": True},
        )[: 3 * (genome.key < 4)]:
            activation = str_to_activation[options.get("activation", "sigmoid")]
            network = RecurrentNet.create(genome, config, **options | {"activation": activation})
            outputs = [network.activate([row])[0].tolist() for row in ROWS]
            yield make_case(name, outputs, evaluator="pytorch-neat", **common, **options)
        for options in ({}, {"output_activation": "gauss"})[: 2 * (genome.key >= 4)]:
            activation = str_to_activation.get(options.get("output_activation"))
            nodes = create_cppn(genome, config, "xyz", "ab", activation)
            inputs = dict(zip("xyz", torch.tensor(ROWS).T, strict=True))
            outputs = np.transpose([node(**inputs).tolist() for node in nodes])
            yield make_case(name, outputs, evaluator="pytorch-neat-cppn", **common, **options)


if __name__ == "__main__":
    for tool in sys.argv[1:]:
        lines = ",\n".join(map(json.dumps, globals()[f"save_{tool}_files"]()))
        (OUTPUT_DIRECTORY / f"{tool}-cases.json").write_text(f"[\n{lines}\n]\n")
