"""`animate`: validates its arguments and selects the scene for its subject."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from genomekit.errors import UsageError, check_positive_number, suggest_name
from genomekit.files import StrPath
from genomekit.model import Genome, LayeredModel, Model, Population
from genomekit.render.animation.animation import (
    LAYOUT_WIDTH,
    Animation,
    ProgressCallback,
    Scene,
    parse_size,
)
from genomekit.render.animation.encoders import get_encoder
from genomekit.render.animation.scenes import (
    comparison,
    dataset,
    population,
    solution,
    topology,
    training,
)
from genomekit.render.animation.scenes.common import PANELS, SceneOptions
from genomekit.render.theme import Theme, get_theme
from genomekit.tasks.data.supervised import SupervisedTask
from genomekit.tasks.registry import TaskLike, resolve_task
from genomekit.training.run import Run

Subject = Model | Sequence[Model] | Population | Run

KINDS = ("solution", "comparison", "population", "training", "topology")
RUN_KINDS = ("training", "topology")
_DEFAULT_FPS = 50


def animate(
    subject: Subject,
    path: StrPath | None = None,
    *,
    task: TaskLike | None = None,
    kind: str | None = None,
    seconds: float | None = None,
    start: float = 0.0,
    speed: float = 1.0,
    fps: float | None = None,
    size: int | Sequence[int] = LAYOUT_WIDTH,
    theme: str | Theme = "dark",
    title: str | None = None,
    hide: Iterable[str] = (),
    labels: Sequence[str] | None = None,
    generations: Sequence[int] | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    progress: ProgressCallback | None = None,
    task_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Animation:
    """Animate networks on their task, or the growth of a run's champion.

    Args:
        subject: A network, a list of networks to compare, a population or a training run.
        path: A `.gif`, `.mp4` or `.webp` file to write.
        task: A name, a task, or a Gymnasium environment or its factory. Defaults to the task that
            `subject` records.
        kind: One of `KINDS`. Defaults to the one for the type of `subject`, which is "topology"
            for a neat-python run without `task`.
        seconds: The simulated duration.
        start: The simulated time of the first frame, in seconds.
        speed: Simulated seconds per second of playback.
        fps: Frames per second of playback.
        size: The width, or the width and height, in pixels.
        theme: "dark" or "light".
        title: The heading. Defaults to the name of the network or of the task.
        hide: The panels to omit: "header", "network", "traces" or "trail".
        labels: The caption of each network in a comparison.
        generations: The generation numbers that a training or topology animation shows.
        input_names: The names of the inputs, instead of the labels or the task's names.
        output_names: The names of the outputs, likewise.
        progress: Called after each frame with the completed and the total frame count.
        task_options: Task options whose names collide with these parameters.
        **options: Task options, such as `pulse_strength`.

    Returns:
        The animation, which a notebook plays inline.

    Raises:
        UsageError: An argument is invalid, or the task has no visualization.
        InputError: A network's input or output count differs from the task's.
    """
    if path is not None:
        get_encoder(path)
    check_positive_number("start", start, allow_zero=True)
    check_positive_number("speed", speed)
    for name, value in (("seconds", seconds), ("fps", fps)):
        if value is not None:
            check_positive_number(name, value)
    sides = parse_size(size)
    theme = get_theme(theme)
    hidden_panels = frozenset(map(str.lower, [hide] if isinstance(hide, str) else hide or ()))
    for name in hidden_panels.difference(PANELS):
        raise UsageError(f"unknown panel {name!r} in hide. {suggest_name(name, PANELS)}")
    kind = parse_animation_kind(kind or _infer_kind(subject, task))
    if labels is not None and kind != "comparison":
        raise UsageError(f"labels requires kind='comparison', not {kind!r}; use title instead")
    if generations is not None and kind not in RUN_KINDS:
        raise UsageError(f"generations requires kind='training' or 'topology', not {kind!r}")

    title = None if title is None else str(title)
    frame_seconds = speed / max(fps or 0, _DEFAULT_FPS)
    scene_options = SceneOptions(
        start,
        seconds,
        theme,
        title,
        hidden_panels,
        labels,
        generations,
        frame_seconds,
        input_names,
        output_names,
    )
    scene = _build_scene(subject, kind, task, options | dict(task_options or {}), scene_options)
    height = sides[1] if len(sides) == 2 else 2 * round(sides[0] * scene.height / LAYOUT_WIDTH / 2)
    animation = Animation(scene, (int(sides[0]), int(height)), fps or scene.fps, speed, theme)
    if path is not None:
        animation.save(path, progress)
    return animation


def parse_animation_kind(kind: str) -> str:
    """Return `kind` in lower case. Raise `UsageError` unless it is one of `KINDS`."""
    if kind.lower() not in KINDS:
        raise UsageError(f"unknown animation kind {kind!r}. {suggest_name(kind, KINDS)}")
    return kind.lower()


def _build_scene(
    subject: Subject,
    kind: str,
    task: TaskLike | None,
    task_options: dict[str, Any],
    options: SceneOptions,
) -> Scene:
    if kind in RUN_KINDS:
        if not isinstance(subject, Run):
            actual = type(subject).__name__
            raise UsageError(f"kind={kind!r} requires a Run or a checkpoint, not a {actual}")
        if kind == "topology":
            for name in ["task"] if task is not None else task_options:
                raise UsageError(f"kind='topology' runs no task, so it does not take {name}")
            return topology.build_topology_scene(subject, options)
        task = resolve_task(subject.best, task, **task_options)
        if isinstance(task, SupervisedTask):
            return dataset.build_dataset_training_scene(subject, task, options)
        return training.build_training_scene(subject, task, options)
    if isinstance(subject, Run):
        subject = subject.best if kind == "solution" else subject.population
    models = list(map(options.apply_names, _list_models(subject)))
    task_source = subject if isinstance(subject, Population) and subject.task else None
    if kind == "comparison":
        tasks = [resolve_task(task_source or model, task, **task_options) for model in models]
        return comparison.build_comparison_scene(models, tasks, options)
    task = resolve_task(task_source or models[0], task, **task_options)
    if kind == "population":
        generation = getattr(subject, "generation", None)
        return population.build_population_scene(models, task, generation, options)
    if len(models) > 1:
        raise UsageError(f"kind='solution' requires one network, not {len(models)}: select one")
    if isinstance(task, SupervisedTask):
        return dataset.build_dataset_scene(models[0], task, options)
    return solution.build_solution_scene(models[0], task, options)


def _infer_kind(subject: Subject, task: TaskLike | None) -> str:
    if isinstance(subject, Genome | LayeredModel):
        return "solution"
    if isinstance(subject, Run):
        return "topology" if subject.is_imported and task is None else "training"
    return "population" if isinstance(subject, Population) else "comparison"


def _list_models(subject: Model | Sequence[Model] | Population) -> Sequence[Model]:
    if isinstance(subject, Population):
        return subject.members
    models = list(subject) if isinstance(subject, Sequence) else [subject]
    if not models or not all(isinstance(model, Genome | LayeredModel) for model in models):
        raise UsageError(
            "subject must be a Genome, a LayeredModel, a list of them, a Population or a Run, "
            f"got {type(subject).__name__}. `load` opens a file, and a Network has its `model`."
        )
    return models
