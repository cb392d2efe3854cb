"""The reference results that ship: scores for each game and method, and learning curves."""

from pathlib import Path

import numpy as np

from solitaire_env import Variant, files
from solitaire_env.aliases import Array
from solitaire_experiments.scorecard.scores import Scores, variant_of

REFERENCE_FILE = Path(__file__).with_name("reference.json")
CURVES_FILE = Path(__file__).with_name("curves.json")


def reference_results(game: str | Variant) -> dict[str, Scores]:
    """By method."""
    rows = files.read_shipped(REFERENCE_FILE)["results"]
    return {row["name"]: row for row in rows if variant_of(row) == Variant.of(game)}


def reference_curves(game: str) -> dict[str, list[tuple[Array, Array]]]:
    """By method, each seed's steps and validation win rates."""
    return {
        row["method"]: [(np.array(row["steps"]), np.array(rates)) for rates in row["win_rates"]]
        for row in files.read_shipped(CURVES_FILE)["curves"]
        if Variant.of(row["id"]) == Variant.of(game)
    }
