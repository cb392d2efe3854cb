"""A run's logs: progress.csv, and the same numbers for TensorBoard."""

import csv
import io
from pathlib import Path
from typing import Any

from solitaire_env import files

LOG_FILE = "progress.csv"
COLUMNS = (
    "steps",
    "seconds",
    "phase",
    "head_start",
    "learning_rate",
    "imitation_loss",
    "train_win_rate",
    "value_loss",
    "entropy",
    "approx_kl",
    "explained_variance",
    "validation_win_rate",
    "validation_cards_home",
)


def read_log(folder: Path) -> list[dict[str, str]]:
    if not (folder / LOG_FILE).exists():
        return []
    reader = csv.DictReader(io.StringIO(files.read_text(folder / LOG_FILE, limit=None), newline=""))
    if not {"steps", "seconds", "validation_win_rate"} <= set(reader.fieldnames or ()):
        raise ValueError(f"{folder / LOG_FILE} does not have the columns that training wrote")
    rows = []
    for row in reader:
        if not _is_whole(row):
            raise ValueError(
                f"{folder / LOG_FILE} is cut short or damaged at line {reader.line_num}; "
                "delete that line to use the rest"
            )
        rows.append(row)
    return rows


def _is_whole(row: dict[str, str]) -> bool:
    try:
        int(row["steps"]), float(row["seconds"]), float(row["validation_win_rate"] or 0)
    except (ValueError, TypeError):
        return False
    return None not in row and None not in row.values()


class Log:
    """Rows reach the disk at `flush`."""

    def __init__(self, folder: Path, steps: int) -> None:
        """Go on from a checkpoint at `steps`, dropping whatever was logged after it."""
        from solitaire_experiments.training.event_file import EventFile  # It needs the train extra.

        self._path = folder / LOG_FILE
        earlier = read_log(folder)
        self._rows: list[dict[str, Any]] = [row for row in earlier if int(row["steps"]) <= steps]
        self._events = EventFile(folder / "tensorboard", steps)

    def add(self, row: dict[str, Any]) -> None:
        self._rows.append({k: f"{v:.6g}" if isinstance(v, float) else v for k, v in row.items()})
        self._events.add(
            row["steps"], {k: v for k, v in row.items() if k not in ("steps", "phase")}
        )

    def flush(self) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(self._rows)
        files.write_atomically(self._path, text.getvalue())
        self._events.flush()
