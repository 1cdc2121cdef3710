"""Construction of a `TrainingLoop` from the arguments of `train`, new or resumed."""

import hashlib
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from genomekit.errors import GenomekitError, UsageError, suggest_name
from genomekit.files import StrPath, check_writable
from genomekit.formats.load import load
from genomekit.model import Genome, LayeredModel, Model
from genomekit.model.labels import apply_labels
from genomekit.model.records import NetworkDocument
from genomekit.options import UnknownOptionError
from genomekit.outputs import SharedOutput
from genomekit.tasks.registry import TaskLike, is_custom_task, resolve_training_task
from genomekit.tasks.task import Task
from genomekit.training import run_comparison
from genomekit.training.algorithms.registry import SETTING_NAMES, create_trainer, get_trainer_class
from genomekit.training.checkpoints import translate_checkpoint_errors
from genomekit.training.loop import TrainingLoop
from genomekit.training.presets import create_preset
from genomekit.training.presets.base import TrainingPreset
from genomekit.training.run import Run, RunConfig, RunLimits
from genomekit.training.run_files import load_run
from genomekit.training.trainer import Trainer

_CONFIG_NAMES = ("algorithm", "seed", "hidden", "noisy")


def prepare_training(
    task: TaskLike | StrPath | None,
    *,
    start: Model | StrPath | None = None,
    checkpoint: StrPath | None = None,
    resume: StrPath | None = None,
    overwrite: bool = False,
    settings: dict[str, Any] | None = None,
    task_options: dict[str, Any] | None = None,
    **options: Any,
) -> TrainingLoop:
    """Validate the arguments of `train` and return its loop. Raises `UsageError`."""
    options = {name: value for name, value in options.items() if value is not None}
    limit_values, config_values, setting_values = (
        {name: options.pop(name) for name in names if name in options}
        for names in (RunLimits.model_fields, _CONFIG_NAMES, SETTING_NAMES)
    )
    setting_values |= settings or {}
    options |= task_options or {}
    if "algorithm" in config_values:
        config_values["algorithm"] = get_trainer_class(config_values["algorithm"]).name
    if start is not None:
        if "hidden" in config_values:
            raise UsageError("start and hidden are mutually exclusive; pass one of them")
        start = start if isinstance(start, Genome | LayeredModel) else load(start)
        start.check_runnable()
        config_values["start_digest"] = _compute_model_digest(start)
    checkpoint = checkpoint or resume
    resumed_run = None if resume is None else load_run(resume)
    if resumed_run and resumed_run.is_imported:
        raise UsageError(
            f"{resume} is a neat-python run, which genomekit's trainers cannot resume. To train "
            "from its champion, pass a file of the run to --start (start= in Python)."
        )
    replaced_run = output = None
    if checkpoint is not None:
        check_writable(checkpoint)
        replaced_run = None if overwrite else _load_replaced_run(Path(checkpoint), resume)
        output = SharedOutput(checkpoint)

    task = os.fspath(task) if isinstance(task, os.PathLike) else task
    resolved_task = _resolve_task(task, options, start, resumed_run)
    record = resolved_task.create_record(0.0).replace(score=None)
    config_values["data_digest"] = resolved_task.compute_digest()
    if task is not None and is_custom_task(task):
        fingerprints = run_comparison.fingerprint_options(resolved_task, options, resumed_run)
        config_values["option_fingerprints"] = fingerprints
    preset = create_preset(resolved_task.exclude_training_data())
    config = _resolve_config(preset, config_values, setting_values, resumed_run)
    limits = _resolve_limits(preset, limit_values, resumed_run)

    if resume is not None and resumed_run:
        run_comparison.check_resumable(resumed_run, resume, record, config, limits)
        with translate_checkpoint_errors(resume):
            trainer = _restore_trainer(resumed_run, preset, config)
    else:
        start = _adapt_start(start, preset.task) if start else _make_start(preset, config)
        if not setting_values.keys() >= set(preset.tuned_setting_names):
            tuned_settings = config.settings | preset.tune_settings(config, start)
            changes = {"settings": tuned_settings, "tuned_names": tuple(preset.tuned_setting_names)}
            config = config.model_copy(update=changes)
        trainer = create_trainer(config, start, preset.scaling, preset.training_task)
    if replaced_run and output:
        run_comparison.check_replaceable(replaced_run, output.path, record, config, limits)
    saved_count = len(replaced_run.history) if replaced_run else 0
    return TrainingLoop(preset, trainer, config, limits, output, resumed_run, saved_count)


def _resolve_task(
    task: TaskLike | None, options: dict[str, Any], start: Model | None, resumed_run: Run | None
) -> Task:
    """Return the task. For an unknown option, suggest trainer settings as well as task options."""
    record = resumed_run.task if resumed_run else None
    if (
        record
        and record.options.get("vectorized") is True
        and task is not None
        and is_custom_task(task)
    ):
        options = {"vectorized": True} | options
    try:
        return resolve_training_task(task, options, start=start, resumed=record)
    except UnknownOptionError as error:
        if error.option == "vectorized":
            raise UsageError(f"vectorized is only for a fitness function, got {task=}") from None
        names = [*error.valid_names, *SETTING_NAMES, *RunLimits.model_fields, *_CONFIG_NAMES]
        if error.option in names:
            raise
        hint = suggest_name(error.option, names)
        raise UsageError(f"unknown setting or task option {error.option!r}. {hint}") from None


def _resolve_config(
    preset: TrainingPreset,
    values: dict[str, Any],
    setting_values: dict[str, Any],
    resumed_run: Run | None,
) -> RunConfig:
    """Overlay the arguments on the defaults of `resumed_run` or `preset`; configure `preset`."""
    algorithm = preset.select_algorithm(setting_values, has_start="start_digest" in values)
    defaults = dict(resumed_run.config) if resumed_run else {"algorithm": algorithm}
    config = RunConfig.parse(defaults | values, "train")
    trainer_class = get_trainer_class(config.algorithm)
    preset.configure_run(config)
    is_same_trainer = resumed_run and resumed_run.algorithm == trainer_class.name
    inherited = config.settings if is_same_trainer else preset.settings.get(trainer_class.name, {})
    settings = trainer_class.parse_settings({**inherited, **setting_values})
    return config.model_copy(update={"settings": settings.model_dump(mode="json")})


def _resolve_limits(
    preset: TrainingPreset, values: dict[str, Any], resumed_run: Run | None
) -> RunLimits:
    defaults = resumed_run.limits if resumed_run else preset
    values = {"generations": defaults.generations, "target": defaults.target} | values
    if values["target"] == math.inf:
        values["target"] = None
    return RunLimits.parse(values, "train")


def _restore_trainer(run: Run, preset: TrainingPreset, config: RunConfig) -> Trainer[Any, Any]:
    space = run.top_candidates[0].space
    preset.task.check_compatibility(space.start)
    trainer = create_trainer(config, space.start, space.scaling, preset.training_task)
    if trainer.space.kind != space.kind:
        raise ValueError(f"expected space={trainer.space.kind}, got {space.kind}")
    trainer.restore_generation(len(run.history), run.population.members, run.trainer_state)
    return trainer


def _make_start(preset: TrainingPreset, config: RunConfig) -> Model:
    if config.hidden is None and not get_trainer_class(config.algorithm).has_fixed_topology:
        return preset.make_minimal_model()
    hidden_sizes = preset.hidden_sizes if config.hidden is None else config.hidden
    return preset.make_dense_model(hidden_sizes, np.random.default_rng([config.seed, 0, 1]))


def _adapt_start(start: Model, task: Task) -> Model:
    """Return `start` without the records that training invalidates, and with default labels."""
    task.check_compatibility(start)
    fields = NetworkDocument.model_fields
    start = start.replace(
        **{name: field.get_default(call_default_factory=True) for name, field in fields.items()}
    )
    sides = (
        (task.input_names, start.input_labels, start.input_count),
        (task.output_names, start.output_labels, start.output_count),
    )
    new_labels = [
        None if any(labels) or len(names) != count else names for names, labels, count in sides
    ]
    return apply_labels(start, *new_labels)


def _compute_model_digest(model: Model) -> str:
    text = model.model_dump_json(exclude=set(NetworkDocument.model_fields), exclude_defaults=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _load_replaced_run(path: Path, resume: StrPath | None) -> Run | None:
    """Return the run at `path` unless it is the resumed one. Raise for any other kind of file."""
    if not path.exists() or not path.stat().st_size or (resume and path.samefile(resume)):
        return None
    try:
        run = load_run(path)
    except GenomekitError:
        run = None
    if run is None or run.is_imported:
        content = "is a neat-python run" if run else "is not a checkpoint"
        raise UsageError(f"{path} exists and {content}; choose another path, or pass --overwrite")
    return run
