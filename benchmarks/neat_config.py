"""A neat-python population with the settings of that library's XOR example."""

import configparser
import tempfile
from pathlib import Path

import neat


def _make_float_settings(name, deviation, power, rate, replace_rate, mean=0.0):
    values = {"init_mean": mean, "init_stdev": deviation, "init_type": "gaussian"}
    values |= {"max_value": 30, "min_value": -30}
    values |= {"mutate_power": power, "mutate_rate": rate, "replace_rate": replace_rate}
    return {f"{name}_{key}": value for key, value in values.items()}


def _make_choice_settings(name, value):
    return {f"{name}_default": value, f"{name}_options": value, f"{name}_mutate_rate": 0}


def create_neat_population(inputs, size, seed, activation="sigmoid", **genome_settings):
    sections = {
        "NEAT": {
            "pop_size": size,
            "fitness_criterion": "max",
            "fitness_threshold": "inf",
            "no_fitness_termination": True,
            "reset_on_extinction": True,
            "seed": seed,
        },
        "DefaultGenome": {
            "num_inputs": inputs,
            "num_outputs": 1,
            "num_hidden": 0,
            "feed_forward": True,
            "initial_connection": "full_direct",
            "compatibility_disjoint_coefficient": 1.0,
            "compatibility_weight_coefficient": 0.5,
            "conn_add_prob": 0.5,
            "conn_delete_prob": 0.5,
            "node_add_prob": 0.2,
            "node_delete_prob": 0.2,
            "enabled_default": True,
            "enabled_mutate_rate": 0.01,
            **_make_choice_settings("activation", activation),
            **_make_choice_settings("aggregation", "sum"),
            **_make_float_settings("weight", 1.0, 0.5, 0.8, 0.1),
            **_make_float_settings("bias", 1.0, 0.5, 0.7, 0.1),
            **_make_float_settings("response", 0.0, 0.0, 0.0, 0.0, mean=1.0),
            **genome_settings,
        },
        "DefaultSpeciesSet": {"compatibility_threshold": 3.0},
        "DefaultStagnation": {
            "species_fitness_func": "max",
            "max_stagnation": 20,
            "species_elitism": 2,
        },
        "DefaultReproduction": {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 2},
    }
    parser = configparser.ConfigParser()
    parser.read_dict(sections)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "config.ini"
        with path.open("w") as file:
            parser.write(file)
        component_types = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
        return neat.Population(neat.Config(*component_types, neat.DefaultStagnation, str(path)))
