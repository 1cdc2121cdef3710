"""Convert, validate, draw, train and animate evolved neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from genomekit import graph as graph
    from genomekit import visualize as visualize
    from genomekit.analysis.importance import compute_importance as compute_importance
    from genomekit.analysis.pruning import prune_network as prune_network
    from genomekit.analysis.robustness import robustness as robustness
    from genomekit.errors import GenomekitError as GenomekitError
    from genomekit.errors import GenomekitWarning as GenomekitWarning
    from genomekit.formats.load import load as load
    from genomekit.formats.load import load_population as load_population
    from genomekit.formats.readers.neat_python.live import from_neat_python as from_neat_python
    from genomekit.formats.save import save as save
    from genomekit.formats.validate import validate as validate
    from genomekit.graph.interop import from_networkx as from_networkx
    from genomekit.graph.interop import to_networkx as to_networkx
    from genomekit.graph.simplify import simplify as simplify
    from genomekit.integrations.reporter import NeatReporter as NeatReporter
    from genomekit.integrations.statistics import from_neat_statistics as from_neat_statistics
    from genomekit.model import Activation as Activation
    from genomekit.model import Connection as Connection
    from genomekit.model import Genome as Genome
    from genomekit.model import Layer as Layer
    from genomekit.model import LayeredModel as LayeredModel
    from genomekit.model import Node as Node
    from genomekit.model import Population as Population
    from genomekit.render.animation.api import animate as animate
    from genomekit.render.animation.overlay import NetworkOverlay as NetworkOverlay
    from genomekit.render.animation.play.api import play as play
    from genomekit.render.animation.recorder.recorder import Recorder as Recorder
    from genomekit.render.diagram.api import draw as draw
    from genomekit.render.diff.api import diff as diff
    from genomekit.render.episode_plots import plot_robustness as plot_robustness
    from genomekit.render.episode_plots import plot_rollout as plot_rollout
    from genomekit.render.history_plot import plot_runs as plot_runs
    from genomekit.render.importance import draw_importance as draw_importance
    from genomekit.render.importance import plot_importance as plot_importance
    from genomekit.render.network.colouring import Colouring as Colouring
    from genomekit.runtime.batch import NetworkBatch as NetworkBatch
    from genomekit.runtime.network import Network as Network
    from genomekit.tasks.compiled.task import CompiledTask as CompiledTask
    from genomekit.tasks.data.encoding import encode_inputs as encode_inputs
    from genomekit.tasks.rollout import rollout as rollout
    from genomekit.tasks.scoring import score as score
    from genomekit.training.run import Run as Run
    from genomekit.training.run_files import load_run as load_run
    from genomekit.training.run_files import save_run as save_run
    from genomekit.training.train import train as train

# Each name is imported on first use, so a job pays only for the libraries that it needs.
_MODULE_BY_NAME = {
    "Activation": "model",
    "Colouring": "render.network.colouring",
    "CompiledTask": "tasks.compiled.task",
    "Connection": "model",
    "Genome": "model",
    "GenomekitError": "errors",
    "GenomekitWarning": "errors",
    "Layer": "model",
    "LayeredModel": "model",
    "NeatReporter": "integrations.reporter",
    "Network": "runtime.network",
    "NetworkBatch": "runtime.batch",
    "NetworkOverlay": "render.animation.overlay",
    "Node": "model",
    "Population": "model",
    "Recorder": "render.animation.recorder.recorder",
    "Run": "training.run",
    "animate": "render.animation.api",
    "compute_importance": "analysis.importance",
    "diff": "render.diff.api",
    "draw": "render.diagram.api",
    "draw_importance": "render.importance",
    "encode_inputs": "tasks.data.encoding",
    "from_neat_python": "formats.readers.neat_python.live",
    "from_neat_statistics": "integrations.statistics",
    "from_networkx": "graph.interop",
    "load": "formats.load",
    "load_population": "formats.load",
    "load_run": "training.run_files",
    "play": "render.animation.play.api",
    "plot_importance": "render.importance",
    "plot_robustness": "render.episode_plots",
    "plot_rollout": "render.episode_plots",
    "plot_runs": "render.history_plot",
    "prune_network": "analysis.pruning",
    "robustness": "analysis.robustness",
    "rollout": "tasks.rollout",
    "save": "formats.save",
    "save_run": "training.run_files",
    "score": "tasks.scoring",
    "simplify": "graph.simplify",
    "to_networkx": "graph.interop",
    "train": "training.train",
    "validate": "formats.validate",
}
_SUBMODULES = ("graph", "visualize")
__all__ = sorted(_MODULE_BY_NAME)


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"genomekit.{name}")
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'genomekit' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"genomekit.{_MODULE_BY_NAME[name]}"), name)
    return value
