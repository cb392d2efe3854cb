"""Stable-Baselines3's `VecEnv` over the native vector environment."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import (
    VecEnvIndices,
    VecEnvObs,
    VecEnvStepReturn,
    tile_images,
)
from typing_extensions import Unpack

from solitaire_env import SolitaireVectorEnv, Variant, VectorOracleWrapper, checks
from solitaire_env.aliases import Array
from solitaire_env.envs.settings import HELPS, KEYWORDS, SPACE_KEYWORDS, EnvKeywords
from solitaire_env.envs.vector import CHANGEABLE, change_keyword, frames_of, keyword_of

_SCALAR_INFO = ("deal", "cards_home", "is_success", "illegal_action")
_FIXED = (*KEYWORDS, "game", "num_envs", "end_when_lost", "autoreset_mode", "position")
_SPACES = ("observation_space", "action_space")
_PICTURED = 4  # A video recorder keeps every frame in memory.
_ORACLE_STATES = 20_000  # The rare game that needs more plays on, which costs less than a proof.


class _Keywords(EnvKeywords, total=False):
    max_episode_steps: int | None
    threads: int


class SolitaireVecEnv(VecEnv):
    """Many games for Stable-Baselines3, stepped by one kernel call.

    It gives masks to MaskablePPO, and reports episodes as a `Monitor` would. The attribute `native`
    is the `SolitaireVectorEnv` inside.

    Args:
        game: An id such as "EightOff-v0", or a `Variant`.
        num_envs: The games played side by side.
        end_when_lost: Whether the solver ends an episode at the move that loses it.
        **keywords: Those of `SolitaireVectorEnv`, but for `autoreset_mode`.

    Raises:
        ValueError: The game is unknown, or a value is out of range.
        TypeError: A keyword is unknown.

    Example:
        >>> envs = SolitaireVecEnv("EightOff-v0", 4, observation="board")
        >>> envs.reset().shape, envs.action_masks().shape
        ((4, 156), (4, 272))
    """

    _oracle: VectorOracleWrapper | None = None

    def __init__(
        self,
        game: str | Variant,
        num_envs: int = 256,
        *,
        end_when_lost: bool = False,
        **keywords: Unpack[_Keywords],
    ) -> None:
        self.native = SolitaireVectorEnv(
            game, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **keywords
        )
        if checks.flag("end_when_lost", end_when_lost):
            self._oracle = VectorOracleWrapper(
                self.native, end_when_lost=True, max_states=_ORACLE_STATES
            )
        self._started = time.time()
        self._returns = np.zeros(self.native.num_envs)
        self._lengths = np.zeros(self.native.num_envs, np.int64)
        spaces = self.native.single_observation_space, self.native.single_action_space
        super().__init__(self.native.num_envs, *spaces)
        self.metadata = dict(self.native.metadata)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Spread the seed. With SB3's seed + i, runs 0 and 1 would share most of their deals."""
        if seed is not None:
            seed = checks.whole_number("seed", seed, 0)
        self._seeds = np.random.SeedSequence(seed).generate_state(self.num_envs, np.uint64).tolist()
        return list(self._seeds)

    def reset(self) -> VecEnvObs:
        """Deal all games anew, with any seeds and options that were set, and observe them."""
        names = {name for options in self._options for name in options}
        options = {name: [own.get(name) for own in self._options] for name in names}
        seeds = self._seeds
        self._reset_options()
        observations, infos = (self._oracle or self.native).reset(seed=seeds, options=options)
        self._reset_seeds()
        self._returns[:], self._lengths[:] = 0, 0
        self.reset_infos = _rows(infos)
        return observations  # type: ignore[no-any-return]

    def step_async(self, actions: Array) -> None:
        """Note an action for each game, which `step_wait` plays."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play the actions of `step_async`. A game that ends starts again at once."""
        envs = self._oracle or self.native
        observations, rewards, terminated, truncated, infos = envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        rows, dones = _rows(infos), terminated | truncated
        if dones.any():
            finals = _rows(infos["final_info"])
            helps = {name: vars(self.action_space)[SPACE_KEYWORDS][name] for name in HELPS}
            for game in np.flatnonzero(dones):
                self.reset_infos[game] = rows[game]
                rows[game] = finals[game] | {
                    "terminal_observation": infos["final_obs"][game],
                    "episode": {
                        "r": float(self._returns[game]),
                        "l": int(self._lengths[game]),
                        "t": time.time() - self._started,
                        **helps,  # SB3 saves its last episodes, but only its first action space.
                    },
                }
            self._returns[dones], self._lengths[dones] = 0, 0
        for row, is_cut in zip(rows, (truncated & ~terminated).tolist(), strict=True):
            row["TimeLimit.truncated"] = is_cut
        return observations, rewards.astype(np.float32), dones, rows

    def action_masks(self) -> Array:
        """Which actions each game allows, as bools."""
        return self.native.action_masks()

    def configure(self, **changes: Any) -> None:
        """Change `deals`, `head_start` or `weights`, as `SolitaireEnv.configure` does."""
        self.native.configure(**changes)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """Call a method of `native`. Only "action_masks" and "render" take some of the games.

        Gymnasium's "get_wrapper_attr", "has_wrapper_attr" and "set_wrapper_attr" work too.
        """
        games = self._games_in(indices)
        if method_name == "get_wrapper_attr":
            return self.get_attr(keywords.get("name") or args[0], games)
        if method_name == "has_wrapper_attr":
            return [self.has_attr(keywords.get("name") or args[0])] * len(games)
        if method_name == "set_wrapper_attr":
            return self._set_wrapper_attr(games, *args, **keywords)
        if method_name == "action_masks":
            return list(self.native.action_masks()[games])
        if method_name == "render" and self.render_mode in ("ansi", "rgb_array"):
            return list(frames_of(self.native, games))
        if method_name == "render":
            self.native.render()  # The "human" window gives no frames.
            return [None] * len(games)
        self._require_all(games, method_name)
        return [getattr(self.native, method_name)(*args, **keywords)] * len(games)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """A keyword or an attribute of `native` for each game, or each game's own "position"."""
        games = self._games_in(indices)
        if attr_name == "position":
            positions = self.native.positions
            return [positions[game] for game in games]
        if attr_name in _SPACES:
            attr_name = f"single_{attr_name}"
        if attr_name == "end_when_lost":
            return [self._oracle is not None] * len(games)
        return [keyword_of(self.native, attr_name)] * len(games)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Change a setting of all games, or give `native` an attribute of your own.

        "deals", "head_start" and "weights" hold from each game's next reset on, and
        "max_episode_steps", "render_mode" and "threads" at once.

        Raises:
            ValueError: `indices` are not all games, the value is not allowed, or the keyword is
                one that cannot change.
        """
        self._require_all(self._games_in(indices), attr_name)
        if attr_name in CHANGEABLE:
            change_keyword(self.native, attr_name, value)
            self.render_mode = self.native.render_mode
        elif attr_name not in _FIXED + _SPACES:
            setattr(self.native, attr_name, value)
        elif any(value != present for present in self.get_attr(attr_name)):
            raise ValueError(
                f"{attr_name} cannot change, so make a new SolitaireVecEnv; "
                f"those that can are {', '.join(CHANGEABLE)}"
            )

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """True only for `Monitor`, since episode statistics come as it would give them."""
        return [wrapper_class.__name__ == "Monitor" for _ in self._games_in(indices)]

    def get_images(self) -> Sequence[Array | None]:
        """A frame for each game, with `render_mode="rgb_array"`."""
        return self.env_method("render")

    def render(self, mode: str | None = None) -> Array | None:
        """One picture of the first four games, with `render_mode="rgb_array"`."""
        if self.render_mode == "rgb_array" == (mode or "rgb_array"):
            return tile_images(frames_of(self.native, range(self.num_envs)[:_PICTURED]))
        return super().render(mode)

    def close(self) -> None:
        """Close any window."""
        self.native.close()

    def _games_in(self, indices: VecEnvIndices) -> list[int]:
        return checks.listed("indices", self._get_indices(indices))

    def _set_wrapper_attr(
        self, games: list[int], name: str, value: Any, *, force: bool = True
    ) -> list[bool]:
        if is_set := force or self.has_attr(name):
            self.set_attr(name, value, games)
        return [is_set] * len(games)

    def _require_all(self, games: list[int], name: str) -> None:
        if sorted(games) != list(range(self.num_envs)):
            raise ValueError(f"{name} applies to all {self.num_envs} games, not only to {games}")


def _rows(infos: dict[str, Any]) -> list[dict[str, Any]]:
    columns = [infos["action_mask"], *(infos[key].tolist() for key in _SCALAR_INFO)]
    keys = ("action_mask", *_SCALAR_INFO)
    rows = [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
    for game in np.flatnonzero(infos["_start_index"]).tolist() if "start_index" in infos else ():
        rows[game]["start_index"] = infos["start_index"].item(game)
    return rows
