"""The one model that every format is translated to."""

from genomekit.model.activation import Activation
from genomekit.model.functions import ACTIVATION_FUNCTIONS, AGGREGATIONS
from genomekit.model.genome import Connection, Genome, Node
from genomekit.model.layered import Layer, LayeredModel
from genomekit.model.population import Model, Population
from genomekit.model.records import Examples, Provenance, TaskRecord

__all__ = [
    "ACTIVATION_FUNCTIONS",
    "AGGREGATIONS",
    "Activation",
    "Connection",
    "Examples",
    "Genome",
    "Layer",
    "LayeredModel",
    "Model",
    "Node",
    "Population",
    "Provenance",
    "TaskRecord",
]
