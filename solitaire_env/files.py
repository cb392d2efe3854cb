"""Reading and writing files so that nothing is lost."""

import json
import math
import os
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import charset_normalizer
from filelock import FileLock, Timeout

PathLike: TypeAlias = str | os.PathLike[str]

MAX_TEXT_BYTES = 2**20
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_LOCK = ".lock"
_READER_WAITS = (0.01, 0.1, 0.5, 1.0)  # seconds
_PARTIAL = f".*.{'[0-9a-f]' * 8}.partial"  # what a killed `write_atomically` leaves


def write_atomically(path: Path, content: bytes | str) -> None:
    """After a crash, `path` holds either its old content or all of the new."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with naming(path):
            with open(partial, "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            _replace(partial, path)
    finally:
        with suppress(OSError):
            partial.unlink()


def append_each(path: Path, parts: Iterable[bytes]) -> None:
    """Add each part as it comes. An error in making a part is not taken for the file's."""
    for part in parts:
        with naming(path), open(path, "ab") as file:
            file.write(part)
    with naming(path), open(path, "ab") as file:
        os.fsync(file.fileno())


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Make an `OSError` name `path`. That of a full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def _replace(partial: Path, path: Path) -> None:
    """Windows cannot replace a file while anyone reads it, as `compare` or a virus scan may."""
    for seconds in _READER_WAITS:
        with suppress(PermissionError):
            return os.replace(partial, path)
        time.sleep(seconds)
    os.replace(partial, path)


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(content, indent=2) + "\n")


def read_json(path: Path, newest_version: int) -> dict[str, Any]:
    """One of our JSON files, after checking its format version."""
    try:
        content = json.loads(read_text(path, limit=None))
    except json.JSONDecodeError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    check_version(path, content, newest_version)
    return dict(content)


@cache
def read_shipped(path: Path) -> Any:
    """A JSON file that comes with the package. All callers share its content, so change none."""
    return json.loads(path.read_bytes())


def check_version(path: PathLike, content: Any, newest_version: int) -> None:
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise ValueError(f"{path} was not written by solitaire-env: it has no format_version")
    if version > newest_version:
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to "
            f"{newest_version}; upgrade solitaire-env"
        )


def read_text(path: PathLike, limit: int | None = MAX_TEXT_BYTES) -> str:
    """A text file in any encoding that editors ordinarily save."""
    with open(path, "rb") as file:
        data = file.read(-1 if limit is None else limit + 1)
    if limit is not None and len(data) > limit:
        raise ValueError(f"{path} is larger than {limit // 2**20} MB, too large to be read as text")
    # No judging by looks, by which valid UTF-8 such as "→" can lose to cp1252 or be refused.
    text = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS
    ).best()
    if text is None:
        raise ValueError(f"{path} is not a text file; save it as UTF-8")
    return str(text)


@contextmanager
def claim_folder(folder: Path | None, marker: str, held: str, resume: bool) -> Iterator[bool]:
    """Be the only writer of a job's folder, if it has one, and learn whether it holds earlier work.

    A folder in use is refused, unless the pattern `marker` finds this kind of work in it, which
    `held` puts in words, and the user asked to resume. A job that writes nothing leaves no folder.
    """
    if folder is None:
        if resume:
            raise ValueError("resume needs out, the folder of the job to go on with")
        yield False
        return

    def holds_work() -> bool:
        entries = folder.iterdir() if folder.is_dir() else filter(Path.exists, [folder])
        if all(entry.name == _LOCK or entry.match(_PARTIAL) for entry in entries):
            return False
        if not any(folder.glob(marker)):
            raise FileExistsError(f"{folder} exists and is not an empty folder; choose another")
        if not resume:
            raise FileExistsError(f"{folder} holds {held}; choose another folder, or resume it")
        return True

    holds_work()  # so that no lock is put in a folder that is refused
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        with sole_writer(folder):
            yield holds_work()
    finally:
        with suppress(OSError):
            for each in made:
                each.rmdir()


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Keep other processes from writing to `folder`. The lock ends with the process.

    Where the file system has no `flock`, the lock is a file that names its process. Only that
    process's own machine can tell that it has died, so on any other the user has to say so.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=0.5)  # filelock 4.1's first try only clears a dead job's lock.
    except Timeout:
        raise ValueError(
            f"another process is writing to {folder}; if none is, on this machine or any other, "
            f"delete {folder / _LOCK}"
        ) from None
    try:
        for leftover in folder.glob(_PARTIAL):
            leftover.unlink()
        yield
    finally:
        # Removed while still held, so that it is never the next writer's. Windows refuses that.
        with suppress(OSError):
            (folder / _LOCK).unlink()
        lock.release()


def require_same_settings(folder: Path, before: dict[str, Any], now: dict[str, Any]) -> None:
    for name, value in json.loads(json.dumps(now)).items():
        if isinstance(value, dict) and isinstance(before.get(name), dict):
            require_same_settings(folder, before[name], dict.fromkeys(before[name]) | value)
        elif before.get(name) != value:
            raise ValueError(
                f"cannot resume {folder} with other settings: "
                f"{name} was {before.get(name)!r}, and is now {value!r}"
            )
