"""The reference results that ship: a row of scores for each game and method."""

from pathlib import Path

from solitaire_env import Variant, files
from solitaire_env.jobs.folders import Record

REFERENCE_FILE = Path(__file__).with_name("reference.json")
FORMAT_VERSION = 1


def read_reference(path: Path = REFERENCE_FILE) -> list[Record]:
    """Each row is as in scores.json, with a "method", its "track" and what it "rests_on"."""
    return list(files.read_json(path, FORMAT_VERSION)["results"])


def reference_results(game: str) -> list[Record]:
    return [row for row in read_reference() if Variant.of(row["id"]) == Variant.of(game)]
