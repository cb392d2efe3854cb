"""The job runner behind `evaluate` and `solve_deals`.

A job is a list of fixed-size chunks of deals. A chunk's records are a pure function of the
settings and the chunk's number, so resuming, more cores and a cluster all give the same files.
In place of deal numbers, a job may have positions. The runner adds to each record where its game
began: see `folders.start_fields`.
"""

import hashlib
import json
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

from tqdm import tqdm

from solitaire_env import checks, files
from solitaire_env.game.position import Position
from solitaire_env.game.starts import Starts, StartSet, start_set
from solitaire_env.game.variants import Variant
from solitaire_env.jobs import folders, workers
from solitaire_env.jobs.folders import Record

Item = TypeVar("Item")


@dataclass(frozen=True)
class Job(Generic[Item]):
    settings: Record  # all that the records depend on, besides the deals
    deals: StartSet
    chunk_size: int
    work: Callable[[tuple[int, Any]], list[Record]]  # takes a chunk's number and its deals
    count: Callable[[Counter[str], Record], None]  # adds one record to the running counts
    totals: Callable[[Counter[str]], Record]
    convert: Callable[[Record], Item]
    upgrade: Callable[[Record], Record] = dict  # a stored summary, with what it leaves unsaid
    most_in_memory: int = 10_000_000  # deals, in a job without a folder
    # As `work`, or its cheap part. It is for a policy that only its play tells from another.
    play_again: Callable[[tuple[int, Any]], list[Record]] | None = None


def distinct_deals(deals: Starts, variant: Variant) -> StartSet:
    """The checked deal numbers or positions, none of them twice."""
    starts = start_set(deals, variant)
    if not isinstance(starts, range):
        [(start, times)] = Counter[int | Position](starts).most_common(1)
        if times > 1 and isinstance(start, Position):
            first, second, *_ = (place for place, own in enumerate(starts) if own == start)
            raise ValueError(
                f"deals[{first}] and deals[{second}] are the same position; each may be listed "
                "once, as in list(dict.fromkeys(deals))"
            )
        if times > 1:
            raise ValueError(f"deal {start} is listed {times} times; each deal may be listed once")
    return starts


def chunks_of(deals: StartSet, size: int, done: int = 0) -> Iterator[tuple[int, Any]]:
    """Each chunk's number and deals, after the first `done` deals."""
    return ((start // size, deals[start : start + size]) for start in range(done, len(deals), size))


def run_job(
    job: Job[Item],
    *,
    out: files.PathLike | None,
    resume: bool,
    jobs: int | None,
    ray: str | None,
    progress: bool | None,
    label: str | None = None,
) -> tuple[Record, Sequence[Item]]:
    """The job's summary and records. With `out`, the records stay on disk."""
    processes = workers.process_count(jobs)
    resume = checks.flag("resume", resume)
    progress = None if progress is None else checks.flag("progress", progress)
    summary = {
        "format_version": folders.FORMAT_VERSION,
        **job.settings,
        "deals": describe_deals(job.deals),
        "versions": folders.package_versions(),
        "complete": False,
    }
    counts: Counter[str] = Counter()
    chunks_from = partial(_run_chunks, job, counts, processes, ray, progress, label)
    folder = None if out is None else Path(out)
    if folder is None and len(job.deals) > job.most_in_memory:
        raise ValueError(
            f"the results of {len(job.deals):,} deals would not fit in memory; take at most "
            f"{job.most_in_memory:,} at a time, or let evaluate or the command write a folder"
        )
    with files.claim_folder(folder, folders.SUMMARY, "results", resume) as is_begun:
        if folder is None:
            records = [job.convert(record) for chunk in chunks_from(0) for record in chunk]
            return summary | {"complete": True, "totals": job.totals(counts)}, records
        if is_begun:
            summary = _earlier_summary(job, folder, summary)
        done = _keep_whole_chunks(job, folder / folders.EPISODES, counts)
        if done < len(job.deals):
            _note_versions(folder, summary, done)
        chunks = chunks_from(done)
        first = list(islice(chunks, 1))  # A job that fails at once leaves nothing behind.
        files.write_json(folder / folders.SUMMARY, summary | {"complete": False})
        lines = (b"".join(map(folders.to_line, chunk)) for chunk in chain(first, chunks))
        files.append_each(folder / folders.EPISODES, lines)
        summary |= {"complete": True, "totals": job.totals(counts)}
        files.write_json(folder / folders.SUMMARY, summary)
    return summary, folders.StoredRecords(folder, len(job.deals), job.convert)


def _run_chunks(
    job: Job[Any],
    counts: Counter[str],
    processes: int,
    ray: str | None,
    progress: bool | None,
    label: str | None,
    done: int,
) -> Iterator[list[Record]]:
    chunks, awaited = tee(chunks_of(job.deals, job.chunk_size, done))
    processes = min(processes, len(range(done, len(job.deals), job.chunk_size)))
    if ray is not None:
        mapped = workers.map_on_ray(job.work, chunks, ray)
    elif processes > 1:
        mapped = workers.map_on_processes(job.work, chunks, processes)
    else:
        mapped = workers.map_here(job.work, chunks)
    hidden = None if progress is None else not progress  # None: shown only on a terminal
    bar = tqdm(
        desc=label, total=len(job.deals), initial=done, unit="deal", leave=False, disable=hidden
    )
    with closing(mapped), bar:
        for records, (_, deals) in zip(mapped, awaited, strict=True):
            for record, deal in zip(records, deals, strict=True):
                record |= folders.start_fields(deal)
                job.count(counts, record)
            bar.update(len(records))
            yield records


def describe_deals(deals: StartSet) -> Record:
    digest = None
    if not isinstance(deals, range):  # A position counts as its text.
        digest = hashlib.sha256(json.dumps(deals, default=str).encode()).hexdigest()
    first, last = (folders.start_fields(deals[end])["deal"] for end in (0, -1))
    return {"first": first, "last": last, "count": len(deals), "list_sha256": digest}


def _earlier_summary(job: Job[Any], folder: Path, summary: Record) -> Record:
    earlier = job.upgrade(folders.stored_summary(folder))
    ignored = ["format_version", "versions", "complete"]
    if summary.get("agent_fingerprint"):
        ignored += ["agent", "agent_fingerprint"]  # The same weights may come by another path.
    else:  # Only a model is told how to play. For a function these are labels, which may be mended.
        earlier |= {name: summary[name] for name in ("sampled", "deterministic") if name in summary}
    settings = {name: value for name, value in summary.items() if name not in ignored}
    files.require_same_settings(folder, earlier, settings)
    if summary.get("agent_fingerprint") != earlier.get("agent_fingerprint"):
        release = earlier["versions"]["solitaire-env"]
        raise ValueError(
            f"cannot resume {folder}: it was begun by {earlier['agent']} with other weights or "
            f"state (the agent_fingerprint differs), under release {release}; "
            "shipped weights also have names by version, such as pretrained-v3"
        )
    return earlier | settings  # These are equal, but an upgrade may have put them in another order.


def _note_versions(folder: Path, summary: Record, done: int) -> None:
    """Another release may play or search otherwise, so a folder names all that wrote to it."""
    now = folders.package_versions()
    before = folders.writers([summary]) if done else []
    summary.pop("resumed_with", None)
    summary |= folders.version_fields([*before, now])
    changes = {
        f"{package} {then[package]}, now {now[package]}"
        for then in before
        for package in now
        if then.get(package, now[package]) != now[package]
    }
    if changes:
        warnings.warn(
            f"{folder} will mix the results of several versions ({'; '.join(sorted(changes))}); "
            "its summary lists them all, and a new folder would have only one",
            stacklevel=4,
        )


def _keep_whole_chunks(job: Job[Any], path: Path, counts: Counter[str]) -> int:
    """Count the chunks that were written whole, and cut off the rest. Returns the deals done."""
    if not path.exists():
        return 0
    done = end = 0
    with open(path, "r+b") as file:
        while done < len(job.deals):
            deals = job.deals[done : done + job.chunk_size]
            records = _read_chunk(file, deals)
            if records is None:
                break
            if job.play_again and not done:
                _require_same_play(job.settings["agent"], job.play_again((0, deals)), records)
            for record in records:
                job.count(counts, record)
            done, end = done + len(deals), file.tell()
        file.truncate(end)
    return done


def _require_same_play(agent: str, records: list[Record], stored: list[Record]) -> None:
    for record, earlier in zip(records, stored, strict=True):
        if any(earlier[name] != record[name] for name in record.keys() & earlier.keys()):
            raise ValueError(
                f"cannot resume: {agent} does not play the stored games as the policy that began "
                "them did. Give that policy, or choose a new folder (for a dataset, another --id). "
                "A policy that samples can resume if it draws from context.rng"
            )


def _read_chunk(file: BinaryIO, deals: StartSet) -> list[Record] | None:
    lines = [file.readline() for _ in deals]
    try:
        records = [json.loads(line) for line in lines]
        is_whole = lines[-1].endswith(b"\n") and all(
            record | start == record
            for record, start in zip(records, map(folders.start_fields, deals), strict=True)
        )
    except (ValueError, TypeError):
        return None
    return records if is_whole else None
