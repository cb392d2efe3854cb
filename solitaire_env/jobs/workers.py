"""Ways to map a function over a job's chunks: here, on local processes, or on a Ray cluster.

Each yields results in order, and holds only a few chunks at a time.
"""

import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, TypeAlias

from tqdm import tqdm

from solitaire_env import checks

Work: TypeAlias = Callable[[Any], Any]
Results: TypeAlias = Generator[Any, None, None]

_CHUNKS_PER_WORKER = 4  # in flight, so that one slow chunk does not idle the other workers
_ALWAYS_ALLOWED = 64  # processes; policies that wait for a server want more than there are cores
_pickled_work: bytes  # in a worker process: the function that it was started with


def all_cores() -> int:
    """The cores that this process may use, within any container's limit."""
    import loky

    return int(loky.cpu_count())


def process_count(jobs: int | None) -> int:
    """What `jobs` asks for, where None is one for each core. Each takes some 200 MB."""
    if jobs is None:
        return all_cores()
    count = checks.whole_number("jobs", jobs, 1)
    if count > _ALWAYS_ALLOWED:
        checks.whole_number("jobs", count, 1, max(_ALWAYS_ALLOWED, 2 * (os.cpu_count() or 1)))
    return count


def map_here(work: Work, chunks: Iterable[Any]) -> Results:
    for chunk in chunks:  # `map` would take a StopIteration in `work` for the end of the chunks.
        yield work(chunk)


def map_on_processes(work: Work, chunks: Iterable[Any], processes: int) -> Results:
    import cloudpickle
    import loky

    try:
        pickled = cloudpickle.dumps(work)
    except (TypeError, RuntimeError, pickle.PicklingError) as error:
        raise ValueError(f"the policy cannot go to other processes ({error}); use jobs=1") from None
    pool = loky.ProcessPoolExecutor(
        processes, initializer=_start_worker, initargs=(pickled, os.getpid())
    )
    try:
        futures = (pool.submit(_run_in_worker, chunk) for chunk in chunks)
        for future in _ahead(futures, lambda: processes):
            yield future.result()
    except loky.BrokenProcessPool:
        raise ChildProcessError("a worker process died, perhaps for lack of memory") from None
    finally:
        pool.shutdown(kill_workers=True)


def map_on_ray(work: Work, chunks: Iterable[Any], address: str) -> Results:
    """Ray runs a chunk again if its worker dies, which is safe: a chunk is a pure function."""
    ray = checks.import_extra("ray", "ray")
    is_ours = not ray.is_initialized()
    if is_ours:
        if address == "local":
            raise ValueError("give the address of a running Ray cluster; for local cores, use jobs")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        handler = signal.getsignal(signal.SIGTERM)
        ray.init(address=address, logging_level="ERROR", log_to_driver=False)
        if callable(handler) and signal.getsignal(signal.SIGTERM) is not handler:
            signal.signal(signal.SIGTERM, handler)  # Ray's own would exit without a word.
    try:
        remote, shared = ray.remote(lambda work, chunk: _run_for_parent(work, chunk)), ray.put(work)
        references = (remote.remote(shared, chunk) for chunk in chunks)
        # Asked again and again, since a cluster grows when work is waiting.
        for reference in _ahead(references, lambda: int(ray.cluster_resources().get("CPU", 1))):
            yield ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    finally:
        if is_ours:
            ray.shutdown()


def _ahead(started: Iterator[Any], workers: Callable[[], int]) -> Iterator[Any]:
    """Yield each item only once enough later ones have been started to keep the workers busy."""
    pending: deque[Any] = deque()
    for item in started:
        pending.append(item)
        while len(pending) > _CHUNKS_PER_WORKER * max(1, workers()):
            yield pending.popleft()
    yield from pending


def _start_worker(pickled_work: bytes, parent: int) -> None:
    global _pickled_work
    # Ctrl-C and a scheduler's SIGTERM reach every process, and are the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: None)  # A policy's children would inherit SIG_IGN.
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    tqdm.set_lock(threading.RLock())  # Its own lock is a semaphore, which a killed worker leaks.
    _pickled_work = pickled_work


def _exit_with(parent: int) -> None:
    """`os.getppid` would not do: on Windows it stays the same when the parent dies."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


@cache
def _work() -> Any:
    """Unpickled with the first chunk, since an error at a worker's start reaches nobody."""
    return pickle.loads(_pickled_work)


def _run_in_worker(chunk: Any) -> Any:
    return _run_for_parent(lambda chunk: _work()(chunk), chunk)


def _run_for_parent(work: Work, chunk: Any) -> Any:
    """An exception that would not survive pickling goes back as its name and text."""
    import cloudpickle

    try:
        return work(chunk)
    except Exception as error:
        try:
            pickle.loads(cloudpickle.dumps(error))
        except Exception:
            raise RuntimeError(f"{type(error).__name__}: {error}") from error
        raise
