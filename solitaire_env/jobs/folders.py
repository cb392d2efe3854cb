"""Results folders: `summary.json`, and `episodes.jsonl` with a line for each deal."""

import json
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any, TypeAlias, TypeVar

from solitaire_env import __version__, files
from solitaire_env.game.position import Position
from solitaire_env.game.variants import Variant

FORMAT_VERSION = 1
SUMMARY, EPISODES = "summary.json", "episodes.jsonl"

Record: TypeAlias = dict[str, Any]
Item = TypeVar("Item")


def package_versions() -> dict[str, str]:
    versions = {"solitaire-env": __version__, "python": python_version()}
    for package in ("gymnasium", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def writers(summaries: Iterable[Record]) -> list[Record]:
    """The package versions of all that wrote these results."""
    return [each for own in summaries for each in (own["versions"], *own.get("resumed_with", ()))]


def version_fields(versions: Sequence[Record]) -> Record:
    """The first writer's package versions, and those of any later one that differ."""
    first, *later = (each for place, each in enumerate(versions) if each not in versions[:place])
    return {"versions": first, "resumed_with": later} if later else {"versions": first}


def start_fields(start: int | Position) -> Record:
    """What a record says of where its game began."""
    return {"deal": 0, "start": str(start)} if isinstance(start, Position) else {"deal": start}


def start_of(record: Record, variant: Variant, head_start: int) -> Position:
    """The position at which a record's game began."""
    if record["deal"]:
        return Position.deal(variant, record["deal"], head_start=head_start)
    return Position.parse(variant, record["start"])


def stored_summary(folder: Path) -> Record:
    """A job's summary. That of a search says nothing of `optimal` only where it was not."""
    summary = files.read_json(folder / SUMMARY, FORMAT_VERSION)
    if summary.get("kind") == "solve":
        summary.setdefault("optimal", False)
    return summary


def read_summary(folder: Path) -> Record:
    """The summary of a finished job."""
    if not (folder / SUMMARY).is_file():
        raise ValueError(f"{folder} is not a results folder: it has no {SUMMARY}")
    summary = stored_summary(folder)
    try:
        # A stored job may be marked as complete, though its policy cut it short.
        is_whole = summary["complete"] and summary["totals"]["deals"] == summary["deals"]["count"]
    except (KeyError, TypeError) as error:
        raise ValueError(f"{folder / SUMMARY} is damaged ({error!r})") from None
    if not is_whole:
        raise ValueError(f"{folder} is unfinished; run its command again with --resume")
    return summary


def to_line(record: Record) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


class StoredRecords(Sequence[Item]):
    """The lines of `episodes.jsonl`, read when they are asked for."""

    def __init__(self, folder: Path, count: int, convert: Callable[[Record], Item]) -> None:
        self._path, self._count, self._convert = folder.absolute() / EPISODES, count, convert

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        for number, (_, line) in enumerate(self._lines()):
            yield self._parse(number, line)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(self._count)[index]]
        number = range(self._count)[index]
        with open(self._path, "rb") as file:
            file.seek(self._offsets[number])
            return self._parse(number, file.readline())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    @cached_property
    def _offsets(self) -> Sequence[int]:
        return array("q", (offset for offset, _ in self._lines()))

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        count = offset = 0
        with open(self._path, "rb") as file:
            for line in file:
                if not line.isspace():
                    count += 1
                    yield offset, line
                offset += len(line)
        if count != self._count:
            raise ValueError(f"{self._path} is damaged: it has {count} lines, not {self._count}")

    def _parse(self, number: int, line: bytes) -> Item:
        try:
            return self._convert(json.loads(line))
        except (ValueError, TypeError, KeyError) as error:
            raise ValueError(f"{self._path} is damaged at line {number + 1}: {error}") from None
