"""What a policy sees: the environment's observations, through any wrappers."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from solitaire_env import checks
from solitaire_env.envs.settings import Settings
from solitaire_env.evaluation.context import PolicyContext
from solitaire_env.evaluation.sb3.stages import FrameStack, Normalize
from solitaire_env.game.starts import StartSet, are_positions
from solitaire_env.game.variants import recorded_game

Env: TypeAlias = gym.Env[Any, Any]
Wrapper: TypeAlias = Callable[[Env], Env]
Stage: TypeAlias = Normalize | FrameStack  # `spaces` is what it takes, and what it gives

_MOST_WRAPPERS = 100


@dataclass(frozen=True)
class View:
    """Gymnasium's wrappers around each game, then Stable-Baselines3's around the batch."""

    make_env: Callable[[], Env] | None  # None without Gymnasium wrappers
    stages: Sequence[Stage]
    space: gym.Space[Any]
    names: list[str]  # of the wrappers, innermost first

    @staticmethod
    def of(
        settings: Settings,
        step_limit: int | None,
        wrappers: Sequence[Wrapper],
        stages: Sequence[Stage],
    ) -> "View":
        make_env, space, names = None, settings.observation_space(), []
        if wrappers:
            make_env = partial(_wrapped_env, settings, step_limit, wrappers)
            env = make_env()
            added = _layers(env)[len(_layers(_wrapped_env(settings, step_limit, ()))) :]
            space, names = env.observation_space, [type(each).__name__ for each in added]
            _refuse_fresh_statistics(added)
        for stage in stages:
            if (needed := _shape_of(stage.spaces[0])) != _shape_of(space):
                raise ValueError(
                    f"{stage.name} was made for observations of shape {needed}, but these have "
                    f"{_shape_of(space)}; load a model that stacks frames with its environment"
                )
            space = stage.spaces[1]
        return View(make_env, stages, space, names + [stage.name for stage in stages])


def checked_wrappers(given: Any) -> list[Wrapper]:
    if not all(map(callable, wrappers := checks.listed("wrappers", given, _MOST_WRAPPERS))):
        raise ValueError(
            "wrappers must be a list of wrapper classes, or of functions from an environment to "
            f"a wrapped one, not {given!r:.80}"
        )
    return wrappers


class Viewer:
    """A view of one batch of games.

    A wrapper may use anything of its environment, so each game gets a real one, in step with it.
    """

    def __init__(self, view: View, deals: StartSet) -> None:
        self._stages, self._deals = copy.deepcopy(view.stages), deals
        self._envs = [view.make_env() for _ in deals] if view.make_env else []
        self.last_choices = np.zeros(len(deals), np.int64)  # by slot

    def show(self, observations: Any, context: PolicyContext) -> Any:
        """The rows' observations, wrapped."""
        if self._envs:
            rows = [self._follow(row, context) for row in range(len(context.slots))]
            space = self._envs[0].observation_space
            empty: Any = create_empty_array(space, len(rows))
            observations = concatenate(space, rows, empty)
        for stage in self._stages:
            observations = stage(observations, context.slots)
        return observations

    def _follow(self, row: int, context: PolicyContext) -> Any:
        slot = int(context.slots[row])
        env, has_ended = self._envs[slot], False
        if context.episode_starts[row]:
            seed = int(context.rng.integers(2**63))
            option = "position" if are_positions(self._deals) else "deal"
            observation, _ = env.reset(seed=seed, options={option: self._deals[slot]})
        else:
            observation, _, terminated, truncated, _ = env.step(int(self.last_choices[slot]))
            has_ended = terminated or truncated
        if has_ended or env.unwrapped.position != context.positions[row]:  # type: ignore[attr-defined]
            raise ValueError(
                "wrappers may change only what the policy sees, but these changed a deal, an "
                "action or the end of a game"
            )
        return observation


def _wrapped_env(settings: Settings, step_limit: int | None, wrappers: Sequence[Wrapper]) -> Env:
    game_id, _ = recorded_game(settings.variant, settings.variant)
    env = gym.make(game_id, step_limit or -1, game=settings.variant, **settings.recorded_keywords())
    for wrapper in wrappers:
        env = wrapper(env)
        if not isinstance(env, gym.Env):
            raise ValueError(f"a wrapper must return a Gymnasium environment, not {env!r:.80}")
    return env


def _shape_of(space: Any) -> Any:
    if isinstance(space, gym.spaces.Dict):
        return {key: _shape_of(part) for key, part in space.items()}
    return space.shape


def _layers(env: Env) -> list[Env]:
    """The wrappers around an environment, innermost first."""
    return [*_layers(env.env), env] if isinstance(env, gym.Wrapper) else []


def _refuse_fresh_statistics(wrappers: list[Env]) -> None:
    for wrapper in wrappers:
        if isinstance(wrapper, gym.wrappers.NormalizeObservation) and wrapper.update_running_mean:
            raise ValueError(
                f"{type(wrapper).__name__} would learn new statistics in each game; give it the "
                "obs_rms of training, and set its update_running_mean to False"
            )
