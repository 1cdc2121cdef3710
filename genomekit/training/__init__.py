"""Training algorithms and the loop that runs them on a task."""

from genomekit.training.algorithms.backprop import BackpropTrainer as BackpropTrainer
from genomekit.training.algorithms.cmaes import CmaesTrainer as CmaesTrainer
from genomekit.training.algorithms.neat import NeatTrainer as NeatTrainer
from genomekit.training.algorithms.simple import SimpleTrainer as SimpleTrainer
from genomekit.training.history import Generation as Generation
from genomekit.training.history import History as History
from genomekit.training.initialization import make_minimal_genome as make_minimal_genome
from genomekit.training.run import Run as Run
from genomekit.training.run import TrainingInterrupted as TrainingInterrupted
from genomekit.training.trainer import Trainer as Trainer
