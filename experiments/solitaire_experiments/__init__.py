"""The `solitaire` command, and the training behind it."""

from solitaire_experiments.training.settings import TrainSettings
from solitaire_experiments.training.start import train

__all__ = ["TrainSettings", "train"]
