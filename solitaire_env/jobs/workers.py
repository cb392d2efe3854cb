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
from typing import Any, TypeAlias

from solitaire_env import checks

Work: TypeAlias = Callable[[Any], Any]
Results: TypeAlias = Generator[Any, None, None]

_CHUNKS_PER_WORKER = 4  # in flight, so that one slow chunk does not idle the other workers
_work: Work  # in a worker process: the function that it was started with


def all_cores() -> int:
    """The cores that this process may use, within any container's limit."""
    import loky

    return int(loky.cpu_count())


def map_here(work: Work, chunks: Iterable[Any]) -> Results:
    yield from map(work, chunks)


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
        for future in _ahead(futures, _CHUNKS_PER_WORKER * processes):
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
        ray.init(address=address, logging_level="ERROR", log_to_driver=False)
    try:
        remote, shared = ray.remote(lambda work, chunk: work(chunk)), ray.put(work)
        window = _CHUNKS_PER_WORKER * max(1, int(ray.cluster_resources().get("CPU", 1)))
        for reference in _ahead((remote.remote(shared, chunk) for chunk in chunks), window):
            yield ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    finally:
        if is_ours:
            ray.shutdown()


def _ahead(started: Iterator[Any], window: int) -> Iterator[Any]:
    """Yield each item only once `window` later ones have been started."""
    pending: deque[Any] = deque()
    for item in started:
        pending.append(item)
        if len(pending) > window:
            yield pending.popleft()
    yield from pending


def _start_worker(pickled_work: bytes, parent: int) -> None:
    import cloudpickle

    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    _work = cloudpickle.loads(pickled_work)


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _run_in_worker(chunk: Any) -> Any:
    return _work(chunk)
