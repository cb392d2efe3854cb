"""Second tries at lost games, from shortly before the move that lost them.

A strong policy makes a losing move once in a thousand, and learns little from the others.
"""

from bisect import bisect_left

import numpy as np
from solitaire_agents import SolitaireVecEnv
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from solitaire_env import Position, solve

_STATE_LIMIT = 10_000  # A position that needs more counts as lost: it is at least very hard.
_MOST_STEPS_BACK = 6


class Rewind(VecEnvWrapper):
    """Restarts a lost game with probability `share`, in place of a new deal."""

    def __init__(self, envs: SolitaireVecEnv, share: float, rng: np.random.Generator) -> None:
        super().__init__(envs)
        self._native, self._share, self._rng = envs.native, share, rng
        self._paths: list[list[Position]] = []

    def reset(self) -> VecEnvObs:
        observations = self.venv.reset()
        self._paths = [[position] for position in self._native.positions]
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        starts: list[Position | None] = [None] * self.num_envs
        for game in np.flatnonzero(dones):
            is_retried = not infos[game]["is_success"] and self._rng.random() < self._share
            path = self._paths[game] = self._cut_back(self._paths[game]) if is_retried else []
            starts[game] = path.pop() if path else None
        chosen = np.array([start is not None for start in starts])
        if chosen.any():
            observations, _ = self._native.reset(options={"reset_mask": chosen, "position": starts})
        for path, position in zip(self._paths, self._native.positions, strict=True):
            path.append(position)
        return observations, rewards, dones, infos

    def _cut_back(self, path: list[Position]) -> list[Position]:
        """The path up to the new start, or nothing if the game could never be won."""
        winnable = bisect_left(path, True, key=_is_lost)
        return path[: max(winnable - self._rng.integers(_MOST_STEPS_BACK), min(winnable, 1))]


def _is_lost(position: Position) -> bool:
    return solve(position, _STATE_LIMIT).verdict != "winnable"
