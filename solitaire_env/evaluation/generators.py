"""The process's own random generators, seeded for the time of play."""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

GLOBAL_GENERATORS = threading.RLock()  # held while we use them, since threads share them


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed `random`, `np.random` and PyTorch, and then give the caller their own states back."""
    with GLOBAL_GENERATORS, ExitStack() as afterwards:
        afterwards.callback(random.setstate, random.getstate())
        afterwards.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if torch := sys.modules.get("torch"):
            _seed_torch(torch, seed, afterwards)
        yield


def _seed_torch(torch: Any, seed: int, afterwards: ExitStack) -> None:
    # `torch.manual_seed` would also replace the seed that waits for a device not yet in use.
    devices = [getattr(torch, name, None) for name in ("cuda", "xpu")]
    in_use = [device for device in devices if device and device.is_initialized()]
    for generator in (torch.default_generator, *(g for d in in_use for g in d.default_generators)):
        afterwards.callback(generator.set_state, generator.get_state())
        generator.manual_seed(seed)
    if torch.backends.mps.is_available():
        afterwards.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        torch.mps.manual_seed(seed)
    afterwards.callback(torch.set_num_threads, torch.get_num_threads())
    torch.set_num_threads(1)  # so that sums keep their order
