"""What the gallery holds, and the commands that make each piece."""

from typing import NamedTuple


class Exhibit(NamedTuple):
    title: str
    text: str
    commands: list[str]
    pictures: list[str]
    genome: str | None = None
    """The name of its `.json` and of its diagram."""
    min_score: float = 0
    """The score below which its text would no longer be true."""
    task: str | None = None
    """Only for a genome that records none."""


def make_champion_exhibit(name, title, text, train_arguments, animate_arguments, min_score):
    """Return an exhibit that animates one champion on its task."""
    commands = [
        f"genomekit train {train_arguments} -o {name}.json",
        f"genomekit animate {name}.json {animate_arguments} -o {name}.gif",
    ]
    return Exhibit(title, text, commands, [f"{name}.gif"], name, min_score)


def make_run_exhibit(name, title, text, train_arguments, animate_arguments, min_score):
    """Return an exhibit that animates the run which produced a champion."""
    commands = [
        f"genomekit train {train_arguments} --checkpoint {name}-run.json -o {name}.json",
        f"genomekit animate {name}-run.json {animate_arguments} -o {name}.gif",
    ]
    return Exhibit(title, text, commands, [f"{name}.gif"], name, min_score)


SHORT_ANIMATION = "--seconds 4 --fps 25"

EXHIBITS = [
    Exhibit(
        "Your own game",
        "[A pygame game](../examples/canyon) trained by neat-python, and recorded with `Recorder` "
        "on a canyon that it was not trained on.",
        ["python canyon/train.py", "python canyon/watch.py run.json 6"],
        ["canyon.gif"],
    ),
    Exhibit(
        "A network grows",
        "The champions of that run, from the history that `NeatReporter` saved.",
        [
            "genomekit animate run.json --kind topology -o growth.gif --input-names "
            "'left wall,right wall,left ahead,right ahead,drift' --output-names left,coast,right"
        ],
        ["growth.gif"],
    ),
    make_champion_exhibit(
        "pendulum-centred",
        "The pendulum",
        "The default task and trainer. The network swings the pendulum up and brings the cart "
        "back to the middle. It was trained without pushes; the animation applies three.",
        "pendulum --fitness centred --seed 0",
        "--seconds 8 --task-option 'pulses=[[120,1.2],[240,-1.6],[360,2]]'",
        min_score=98,
    ),
    make_champion_exhibit(
        "double-pendulum",
        "The double pendulum",
        "CMA-ES finds the weights of a fixed network that swings up two chained rods.",
        "double-pendulum --seed 3",
        "--seconds 5",
        min_score=90,
    ),
    make_run_exhibit(
        "population",
        "A population at generation 10",
        "A thousand networks share one rail. Those in the scoring zone have green tips.",
        "pendulum --seed 0 --generations 10",
        "--kind population --seconds 3 --fps 20 --size 700",
        min_score=0,
    ),
    make_run_exhibit(
        "training",
        "A training run",
        "The run that found the first pendulum: the champions of six generations take turns. "
        "A node that is new has a green halo.",
        "pendulum --seed 0",
        "--kind training --seconds 12 --fps 25",
        min_score=98,
    ),
    make_champion_exhibit(
        "pendulum-pushed",
        "Trained with pushes",
        "Every generation met new random pulses on the tip.",
        "pendulum --seed 2 --pulse-strength 3",
        "--seconds 10 --fps 30 --pulse-seed 1",
        min_score=80,
    ),
    Exhibit(
        "What the pushes taught",
        "The first champion and the pushed one, on 20 pulse seeds that neither has met.",
        ["genomekit robustness pendulum-centred.json pendulum-pushed.json -o robustness.png"],
        ["robustness.png"],
    ),
    Exhibit(
        "What the network relies on",
        "The score that the pushed champion loses when one input or connection is fixed at its "
        "mean.",
        [
            "genomekit importance pendulum-pushed.json -o importance.png "
            "--diagram importance-network.png"
        ],
        ["importance-network.png", "importance.png"],
    ),
    Exhibit(
        "Push it yourself",
        "Download the page and open it. The network balances live, a click or a touch pushes the "
        "tip, and you can take over.",
        ["genomekit play pendulum-pushed.json -o pendulum-pushed.html"],
        ["pendulum-pushed.html"],
    ),
    make_champion_exhibit(
        "pendulum-upright",
        "The `upright` fitness",
        "Only the time in the scoring zone counts.",
        "pendulum --fitness upright --seed 0",
        SHORT_ANIMATION,
        min_score=99,
    ),
    make_champion_exhibit(
        "pendulum-steady",
        "The `steady` fitness",
        "Spin costs points, but the cart may go where it likes.",
        "pendulum --fitness steady --seed 6",
        SHORT_ANIMATION,
        min_score=99,
    ),
    Exhibit(
        "The three fitness functions side by side",
        "Each is scored by its own rule.",
        [
            "genomekit animate pendulum-upright.json pendulum-steady.json pendulum-centred.json "
            f"--labels upright,steady,centred {SHORT_ANIMATION} -o fitnesses.gif"
        ],
        ["fitnesses.gif"],
    ),
    make_champion_exhibit(
        "pendulum-second-seed",
        "A second seed",
        "The same settings as the first pendulum give another network.",
        "pendulum --fitness centred --seed 3",
        SHORT_ANIMATION,
        min_score=98,
    ),
    make_run_exhibit(
        "xor",
        "XOR",
        "NEAT grows the hidden nodes that XOR needs. A ring marks a row that it gets wrong.",
        "xor --seed 1",
        "--kind training",
        min_score=9,
    ),
    make_run_exhibit(
        "colours",
        "The colour classifier",
        "Backpropagation teaches a layered model to tell yellow from purple.",
        "colours --seed 1",
        "--kind training",
        min_score=1,
    ),
    make_champion_exhibit(
        "cartpole",
        "CartPole",
        "Gymnasium's own frames, beside the network. The ring marks the action taken.",
        "gym:CartPole-v1 --seed 2",
        SHORT_ANIMATION,
        min_score=475,
    ),
    Exhibit(
        "From neat-python",
        "[A run of neat-python](neat_python_run.py) on MountainCar, imported from its pickle.",
        [
            "python neat_python_run.py",
            "genomekit convert winner.pkl --config neat_python_run.cfg -o neat-python.json "
            "--input-names position,speed --output-names left,coast,right",
            "genomekit animate neat-python.json --task gym:MountainCar-v0 -o neat-python.gif",
        ],
        ["neat-python.gif"],
        "neat-python",
        min_score=-160,
        task="gym:MountainCar-v0",
    ),
]
