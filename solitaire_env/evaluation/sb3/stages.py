"""What `VecNormalize` and `VecFrameStack` do to a batch of observations.

They cannot be used as they are, since they expect every game in every batch, and one that was
unpickled cannot go on to a worker.
"""

import hashlib
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from solitaire_env.aliases import Array


class Normalize:
    """The statistics as they are now. Evaluation never updates them."""

    def __init__(self, wrapper: Any) -> None:
        parts = wrapper.obs_rms if isinstance(wrapper.obs_rms, dict) else {None: wrapper.obs_rms}
        self._moments = {
            key: (part.mean.copy(), np.sqrt(part.var + wrapper.epsilon))
            for key, part in parts.items()
        }
        self._clip, self.spaces = wrapper.clip_obs, (wrapper.observation_space,) * 2
        numbers = np.concatenate([self._clip, *self._moments.values()], axis=None, dtype=float)
        self.name = f"VecNormalize {hashlib.sha256(numbers.tobytes()).hexdigest()[:12]}"

    def __call__(self, observations: Any, slots: Array) -> Any:
        if isinstance(observations, dict):
            return observations | {
                key: self._scale(key, observations[key]) for key in self._moments
            }
        return self._scale(None, observations)

    def _scale(self, key: str | None, values: Array) -> Array:
        mean, deviation = self._moments[key]
        return np.asarray(np.clip((values - mean) / deviation, -self._clip, self._clip), np.float32)


class FrameStack:
    """SB3's own stacker, with a row for each slot. All games of a batch begin together."""

    def __init__(self, wrapper: Any) -> None:
        own = wrapper.stacked_obs
        self.name = f"VecFrameStack {own.n_stack}"
        self.spaces = own.observation_space, wrapper.observation_space
        order = _each(
            getattr(own, "sub_stacked_observations", own),
            lambda part: "first" if part.channels_first else "last",
        )
        kind: Any = type(own)
        self._new = partial(kind, n_stack=own.n_stack, channels_order=order)
        self._stacker: Any = None

    def __call__(self, observations: Any, slots: Array) -> Any:
        if self._stacker is None:
            self._size = slots.max() + 1
            self._stacker = self._new(self._size, observation_space=self.spaces[0])
        rows = np.zeros(self._size, int)  # A slot whose game has ended gets any row.
        rows[slots] = np.arange(len(slots))
        stacked, _ = self._stacker.update(_each(observations, itemgetter(rows)), [], [])
        return _each(stacked, itemgetter(slots))


def _each(parts: Any, change: Callable[[Any], Any]) -> Any:
    """Change a value, or each of those that a Dict space gives."""
    if isinstance(parts, dict):
        return {key: change(part) for key, part in parts.items()}
    return change(parts)
