"""Configs and random genomes made with the real neat-python."""

import inspect
import random

import neat

ACTIVATIONS = sorted(neat.activations.ActivationFunctionSet().functions)
AGGREGATIONS = sorted(neat.aggregations.AggregationFunctionSet().functions)


def make_config_text(inputs=3, outputs=2, feed_forward=True, section="DefaultGenome"):
    attribute_settings = {"init_mean": 0, "init_stdev": 1, "min_value": -3, "max_value": 3}
    attribute_settings |= {"mutate_power": 0.5, "mutate_rate": 0.7, "replace_rate": 0.1}
    genome = {
        "num_inputs": inputs,
        "num_outputs": outputs,
        "feed_forward": feed_forward,
        "num_hidden": 0,
        "initial_connection": "full_direct",
        "compatibility_disjoint_coefficient": 1,
        "compatibility_weight_coefficient": 0.5,
        "enabled_default": True,
        "enabled_mutate_rate": 0.05,
    }
    for gene in "conn", "node":
        genome |= {f"{gene}_add_prob": 0.3, f"{gene}_delete_prob": 0.3}
    for attribute in "bias", "response", "weight":
        genome |= {f"{attribute}_{key}": value for key, value in attribute_settings.items()}
    for role, name in ("activation", "tanh"), ("aggregation", "sum"):
        genome |= {f"{role}_default": name, f"{role}_options": name, f"{role}_mutate_rate": 0}
    sections = {
        "NEAT": {
            "fitness_criterion": "max",
            "fitness_threshold": 1e9,
            "pop_size": 12,
            "reset_on_extinction": False,
            "no_fitness_termination": False,
        },
        section: genome,
        "DefaultSpeciesSet": {"compatibility_threshold": 30},
        "DefaultStagnation": {
            "species_fitness_func": "max",
            "max_stagnation": 9,
            "species_elitism": 1,
        },
        "DefaultReproduction": {"elitism": 2, "survival_threshold": 0.3, "min_species_size": 2},
    }
    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())
        for name, keys in sections.items()
    )


def load_neat_config(path, genome_type=neat.DefaultGenome):
    component_types = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    return neat.Config(genome_type, *component_types, str(path))


def make_neat_genome(nodes, connections, key=7, fitness=1.5):
    """Make a genome from attribute overrides by node id and weights by (source, target)."""
    genome = neat.DefaultGenome(key)
    genome.fitness = fitness
    has_innovation = "innovation" in inspect.signature(neat.genes.DefaultConnectionGene).parameters
    for node, overrides in nodes.items():
        gene = genome.nodes[node] = neat.genes.DefaultNodeGene(node)
        defaults = {"bias": 0.5, "response": 1.0, "activation": "identity", "aggregation": "sum"}
        values = defaults | {"time_constant": 1.0} | overrides
        vars(gene).update(
            {attribute.name: values[attribute.name] for attribute in gene._gene_attributes}
        )
    for innovation, (pair, weight) in enumerate(connections.items()):
        gene = neat.genes.DefaultConnectionGene(pair, *[innovation] * has_innovation)
        gene.weight, gene.enabled = weight, True
        genome.connections[pair] = gene
    return genome


def make_random_neat_genome(seed, cyclic=False):
    """Make a genome with 3 inputs, 2 outputs, sourceless and dead nodes, and disabled genes."""
    rng = random.Random(seed)
    order = [0, 1, *rng.sample(range(2, 40), rng.randint(0, 6))]
    rng.shuffle(order)
    unbounded_names = ("exp", "cube", "square", "inv") if cyclic else ()
    nodes = {
        node: {
            "bias": rng.uniform(-1, 1),
            "response": rng.uniform(-1.2, 1.2),
            "activation": rng.choice([name for name in ACTIVATIONS if name not in unbounded_names]),
            "aggregation": rng.choice(AGGREGATIONS),
            "time_constant": rng.uniform(0.1, 2),
        }
        for node in order
    }
    connections = {}
    for index, target in enumerate(order):
        for _ in range(rng.choice([0, 1, 2, 3, 4])):
            source = rng.choice([-1, -2, -3, *(order if cyclic else order[:index] * 2)])
            connections[source, target] = rng.uniform(-1, 1)
    genome = make_neat_genome(nodes, connections, key=seed)
    for gene in genome.connections.values():
        gene.enabled = rng.random() < 0.85
    return genome


def make_chain_genome(last_input=-3):
    """Make the paths -1 -> 5 -> 0 and `last_input` -> 1."""
    connections = {(-1, 5): 2.0, (5, 0): 3.0, (last_input, 1): 1.0}
    return make_neat_genome({0: {}, 1: {}, 5: {}}, connections)


def downgrade_genome(genome, release):
    """Delete the gene attributes that `release`, "0.92" or "1.0.0", lacks, and return `genome`."""
    for gene in genome.nodes.values():
        del gene.time_constant
    for gene in genome.connections.values() if release == "0.92" else ():
        del gene.innovation
    return genome


def evolve_population(config, generations=3):
    def assign_fitness(genomes, _):
        for key, genome in genomes:
            genome.fitness = key * 7 % 13 + key / 1000

    state = random.getstate()
    random.seed(1)
    population = neat.Population(config)
    population.add_reporter(neat.StatisticsReporter())
    population.run(assign_fitness, generations)
    random.setstate(state)
    return population
