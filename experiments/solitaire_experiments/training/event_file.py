"""Numbers for TensorBoard.

Its own writer works in a thread, which meets a full disk with a traceback that nobody can catch.
"""

import io
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from solitaire_env import files


class EventFile:
    def __init__(self, folder: Path, steps: int) -> None:
        """A new file, which hides what the folder's earlier ones hold after `steps`."""
        self._path = folder / f"events.out.tfevents.{time.time():.6f}"  # read in order of name
        self._waiting = io.BytesIO()
        self._add_event(file_version="brain.Event:2")
        self._add_event(step=steps + 1, session_log={"status": "START"})

    def add(self, step: int, numbers: dict[str, float]) -> None:
        values = [{"tag": name, "simple_value": number} for name, number in numbers.items()]
        self._add_event(step=step, summary={"value": values})

    def _add_event(self, **fields: Any) -> None:
        RecordWriter(self._waiting).write(
            Event(wall_time=time.time(), **fields).SerializeToString()
        )

    def flush(self) -> None:
        """Append what was added, since TensorBoard follows a file as it grows."""
        self._path.parent.mkdir(exist_ok=True)
        with files.naming(self._path), open(self._path, "ab") as file:
            file.write(self._waiting.getvalue())
        self._waiting = io.BytesIO()
