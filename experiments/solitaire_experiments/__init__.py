"""The `solitaire` command, and the training and scoring behind it."""

from solitaire_experiments.scorecard.card import Scorecard
from solitaire_experiments.scorecard.protocol import benchmark
from solitaire_experiments.training.settings import TrainSettings
from solitaire_experiments.training.start import train

__all__ = ["Scorecard", "TrainSettings", "benchmark", "train"]
