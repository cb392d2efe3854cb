"""The oracle around an environment: at every step, whether the game can still be won."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Generic, SupportsFloat, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.envs.base import BaseEnv
from solitaire_env.envs.observations import card_actions
from solitaire_env.envs.single import SolitaireEnv
from solitaire_env.envs.vector import SolitaireVectorEnv
from solitaire_env.game import encoding
from solitaire_env.solver.kernels.labels import LOST
from solitaire_env.solver.oracle import Oracle
from solitaire_env.solver.solutions import DEFAULT_MAX_STATES, checked_limits

_Core = TypeVar("_Core", bound=BaseEnv)
_Result = TypeVar("_Result", bound=tuple[Any, ...])


class _Watcher(RecordConstructorArgs, Generic[_Core]):
    """An oracle for the games of the environment beneath a wrapper."""

    def _watch(
        self, env: Any, kind: type[_Core], label_actions: bool, end_when_lost: bool, max_states: int
    ) -> None:
        if not isinstance(core := getattr(env, "unwrapped", env), kind):
            raise TypeError(
                f"expected a {kind.__name__}, not {type(core).__name__}: OracleWrapper goes around "
                "gym.make(id), and VectorOracleWrapper around the native gym.make_vec(id, num_envs)"
            )
        super().__init__(
            label_actions=checks.flag("label_actions", label_actions),
            end_when_lost=checks.flag("end_when_lost", end_when_lost),
            max_states=checked_limits(max_states)[0],
        )
        self._core, self._ends_when_lost = core, end_when_lost
        self._oracle = Oracle(core.variant, len(core._games.boards), label_actions, max_states)

    def _action_labels(self, found: Array, rows: Array) -> Array:
        """The labels that the oracle found for these games' actions, in their own action space."""
        games = self._core._games
        if games.settings.actions == "pairs":
            return found[:, :-1]
        # An illegal card action stands for pair action 0, which is illegal too.
        pairs = card_actions(games.variant, encoding.codes_of(games.variant, games.boards)[rows])
        return np.take_along_axis(found, pairs, axis=1)


class OracleWrapper(gym.Wrapper[Any, Any, Any, Any], _Watcher[SolitaireEnv]):
    """Adds the solver's verdict on the present position to each `info`.

    A label is an int8: 1 if the game can still be won, -1 if it cannot, and 0 if the search gave
    up. Labels speak of the game, not of the helps: `no_repeat` can forbid every winning move.

    - `info["winnable"]` is the position's label.
    - `info["action_labels"]`, with `label_actions`, has the label after each of the environment's
      actions, and 0 for those that the rules forbid.

    Args:
        env: A `SolitaireEnv`, bare or wrapped.
        label_actions: Whether to label the actions too.
        end_when_lost: Whether a step that leaves the game proven lost terminates the episode.
            Wrappers inside this one, such as SB3's `Monitor`, see that ending too.
        max_states: The positions that one search may store before it gives up.

    Raises:
        TypeError: `env` is another kind of environment.
        ValueError: An argument is out of range.

    Example:
        >>> import gymnasium as gym
        >>> from solitaire_env import OracleWrapper
        >>> env = OracleWrapper(gym.make("EightOff-v0"), label_actions=True)
        >>> _, info = env.reset(options={"deal": 1})
        >>> for _ in range(20):  # random play that never throws the game away
        ...     safe = (info["action_labels"] == 1).astype("int8")
        ...     *_, info = env.step(env.action_space.sample(safe))
        >>> int(info["winnable"])
        1
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        label_actions: bool = False,
        end_when_lost: bool = False,
        max_states: int = DEFAULT_MAX_STATES,
    ) -> None:
        self._watch(env, SolitaireEnv, label_actions, end_when_lost, max_states)
        gym.Wrapper.__init__(self, env)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the environment, and label the first position."""
        reset = partial(self.env.reset, seed=seed, options=options)
        return self._labelled(self._core._games.refereed(self._judge, reset))

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Step the environment, and label the new position.

        Raises:
            ResetNeeded: The episode has ended.
        """
        return self._labelled(self._core._games.refereed(self._judge, self.env.step, action))

    def _labelled(self, result: _Result) -> _Result:
        if "winnable" not in result[-1]:  # An inner wrapper made an info of its own.
            with self._core._games.lock:
                self._judge(result[-1])
        return result

    def _judge(self, info: dict[str, Any]) -> bool:
        games = self._core._games
        found = self._oracle.label(games.boards, games.everyone)
        info["winnable"] = label = found[0, -1]
        if found.size > 1:
            info["action_labels"] = self._action_labels(found, games.everyone)[0]
        return self._ends_when_lost and label == LOST


class VectorOracleWrapper(VectorWrapper, _Watcher[SolitaireVectorEnv]):
    """`OracleWrapper` for the native vector environment, in any autoreset mode.

    `infos["winnable"]` has a label for each game, and `infos["action_labels"]` a row for each. In
    `SAME_STEP` mode, `infos["final_info"]` has those of the positions at which games ended.

    Its `env` is a `SolitaireVectorEnv`, bare or wrapped. The other arguments and the errors are
    those of `OracleWrapper`.

    Example:
        >>> import gymnasium as gym
        >>> from solitaire_env import VectorOracleWrapper
        >>> envs = VectorOracleWrapper(gym.make_vec("EightOff-v0", 3))
        >>> _, infos = envs.reset(options={"deal": [464, 465, 466]})
        >>> infos["winnable"]
        array([ 1, -1,  1], dtype=int8)
    """

    def __init__(
        self,
        env: VectorEnv[Any, Any, Any],
        label_actions: bool = False,
        end_when_lost: bool = False,
        max_states: int = DEFAULT_MAX_STATES,
    ) -> None:
        self._watch(env, SolitaireVectorEnv, label_actions, end_when_lost, max_states)
        VectorWrapper.__init__(self, env)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Reset all games, or those in the option "reset_mask", and label their positions."""
        reset = partial(self.env.reset, seed=seed, options=options)  # type: ignore[arg-type]
        return self._core._games.refereed(self._judge, reset)

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        """Step all games, and label their new positions."""
        return self._core._games.refereed(self._judge, self._step, actions)

    def _step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        core, is_over = self._core, self._core._games.episodes["is_over"]
        if core.autoreset_mode is AutoresetMode.SAME_STEP and is_over.any():
            core.reset(options={"reset_mask": is_over.copy()})  # left so by Ctrl-C in a search
        return self.env.step(actions)

    def _judge(self, rows: Array) -> tuple[dict[str, Array], Array]:
        found = self._oracle.label(self._core._games.boards, rows)
        labels = {"winnable": found[:, -1]}
        if found.shape[1] > 1:
            labels["action_labels"] = self._action_labels(found, rows)
        return labels, (labels["winnable"] == LOST) & self._ends_when_lost
