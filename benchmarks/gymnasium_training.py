"""Whether `train` with no options solves Gymnasium environments, and at what cost.

    python -m benchmarks.gymnasium_training [ID ...] [--first-seed N] [--seed-count N] [--workers N]

Each champion is scored in a plain Gymnasium loop, on episodes that its run never saw. No setting
was tuned on the default seeds. The first run includes compilation. This takes minutes and has no
peer, so it is not part of the table that `python -m benchmarks` prints.
"""

import argparse
import statistics
import time

import gymnasium
import numpy as np

import genomekit as gk

GOALS = {
    "CartPole-v1": 475,
    "Acrobot-v1": -100,
    "Pendulum-v1": -200,
    "MountainCarContinuous-v0": 90,
    "LunarLander-v3": 200,
}
"""Any other environment has its own reward threshold as the goal."""
EVALUATION_SEEDS = range(500_000, 500_100)


def compute_mean_return(model, environment_id: str) -> float:
    network, total = gk.Network(model), 0.0
    with gymnasium.make(environment_id) as environment:
        is_discrete = isinstance(environment.action_space, gymnasium.spaces.Discrete)
        for seed in EVALUATION_SEEDS:
            network.reset()
            (observation, _), is_done = environment.reset(seed=seed), False
            while not is_done:
                outputs = network(observation.tolist())
                action = int(np.argmax(outputs)) if is_discrete else np.float32(outputs)
                observation, reward, is_terminated, is_truncated, _ = environment.step(action)
                total, is_done = total + float(reward), is_terminated or is_truncated
    return total / len(EVALUATION_SEEDS)


def report_environment(environment_id: str, seeds: range, workers: int | None) -> None:
    goal = GOALS.get(environment_id, gymnasium.spec(environment_id).reward_threshold)
    scores = []
    for seed in seeds:
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        run = gk.train(f"gym:{environment_id}", seed=seed, workers=workers)
        seconds, cpu_seconds = (
            time.perf_counter() - start_time,
            time.process_time() - start_cpu_time,
        )
        scores.append(compute_mean_return(run.best, environment_id))
        # The CPU time of worker processes is not part of `process_time`.
        cpu_text = "" if workers else f", {cpu_seconds:.1f} s of CPU"
        print(
            f"{environment_id} seed {seed}: {scores[-1]:.1f} after {len(run.history)} generations "
            f"(stopped by {run.stopped_by}), {seconds:.1f} s{cpu_text}",
            flush=True,
        )
    summary = f"{environment_id}: median {statistics.median(scores):.1f}, minimum {min(scores):.1f}"
    if goal is not None:
        summary += f", {sum(score >= goal for score in scores)} of {len(scores)} reach {goal:g}"
    print(summary, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("environment_ids", nargs="*", default=list(GOALS), metavar="ID")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seed-count", type=int, default=10)
    parser.add_argument(
        "--workers", type=int, help="processes, for environments that run in Python"
    )
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seed_count)
    for environment_id in arguments.environment_ids:
        report_environment(environment_id, seeds, arguments.workers)


if __name__ == "__main__":
    main()
