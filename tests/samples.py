"""What the writer of stored samples and their tests share."""

import json
import zlib
from pathlib import Path

import numpy as np

PILES = Path(__file__).absolute().parent / "data" / "v1" / "piles.zip"
# Later releases may add keys to `info`, so a checksum covers only these.
INFO = (
    *("action_mask", "deal", "cards_home", "is_success", "illegal_action"),
    *("winnable", "action_labels", "final_obs", "final_info"),
    *("terminal_observation", "TimeLimit.truncated", "episode", "r", "l"),
    "observation",
)


def step_checksum(env, action):
    """Of all that a step gives, in any kind of environment. A single game that ends starts anew."""
    result = env.step(action)
    if np.ndim(action) == 0 and (result[2] or result[3]):
        result = result, env.reset()
    return zlib.crc32(json.dumps(_plain(result)).encode())


def _plain(value):
    if isinstance(value, dict):
        # The releases left "TimeLimit.truncated" out of ordinary steps.
        added = () if "terminal_observation" in value else ("TimeLimit.truncated",)
        return {key: _plain(value[key]) for key in INFO if key in value and key not in added}
    if isinstance(value, tuple | list) or getattr(value, "dtype", None) == np.dtype(object):
        return [_plain(part) for part in value]
    return np.asarray(value, float).round(6).tolist() if value is not None else None
