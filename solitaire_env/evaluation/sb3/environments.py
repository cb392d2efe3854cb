"""The wrappers that a model was trained under. We apply those we know, and refuse the rest."""

import os
import pickle
from abc import ABC
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from solitaire_env import checks
from solitaire_env.evaluation.sb3.stages import FrameStack, Normalize

_PLAY_METHODS = {"reset", "step", "step_async", "step_wait", "action_masks", "normalize_obs"}
_VECTOR = ("base_vec_env", "vec_check_nan", "vec_frame_stack", "vec_monitor", "vec_normalize")
_KNOWN = (
    *("gymnasium.core.Env", "gymnasium.core.Wrapper", "gymnasium.wrappers.common"),
    *("gymnasium.wrappers.rendering", "gymnasium.wrappers.stateful_reward"),
    *(f"stable_baselines3.common.vec_env.{name}" for name in (*_VECTOR, "vec_video_recorder")),
    *("stable_baselines3.common.monitor", "sb3_contrib.common.wrappers.action_masker"),
    *("minari.data_collector", "solitaire_env.wrappers.oracle"),
)
_GIVE_STATISTICS = "give the file that it saved in training as vec_normalize (--vec-normalize)"


class _UnknownWrapper(ABC):  # noqa: B024
    """Any wrapper that may change observations or actions. As a class, it reaches subprocesses."""

    @classmethod
    def __subclasshook__(cls, wrapper: type) -> bool:
        return any(
            _PLAY_METHODS & vars(kind).keys()
            and not issubclass(kind, gym.RewardWrapper)
            and not f"{kind.__module__}.{kind.__name__}".startswith(_KNOWN)
            for kind in wrapper.__mro__
        )


def stages_for(
    model: Any, wrappers: Sequence[Any] | None, vec_normalize: Any
) -> list[Normalize | FrameStack]:
    """What the model's own environment does to a batch, with any statistics that were handed in."""
    base: Any = getattr(model, "env", None)
    chain: list[Any] = []  # innermost first
    while "venv" in getattr(base, "__dict__", ()):  # They pass `getattr` inwards.
        base, chain = base.venv, [base, *chain]
    if vec_normalize is not None:
        given = _checked_statistics(vec_normalize)
        chain = [given if _normalises(own) else own for own in chain]
        chain += [given] * (given not in chain)
    if wrappers is None and (unknown := _unknown_wrapper(base, chain)):
        raise ValueError(
            f"the model's environment {unknown}, which may change observations or actions; give "
            "Gymnasium wrappers that do the same as wrappers (--wrapper), or say that none is "
            "needed with wrappers=[] (--wrapper none)"
        )
    is_given, normalisers = vec_normalize is not None, list(filter(_normalises, chain))
    in_use = [own for own in normalisers if own.norm_obs]
    for wrapper in in_use:
        _refuse_fresh_statistics(model, wrapper, is_given)
    if not in_use:
        scales_rewards = is_given or any(own.ret_rms.count > 1 for own in normalisers)
        _refuse_if_normalised(model, may_be_only_rewards=scales_rewards)
    return [
        Normalize(own) if _normalises(own) else FrameStack(own)
        for own in chain
        if vars(own).get("norm_obs") or hasattr(vars(own).get("stacked_obs"), "n_stack")
    ]


def _normalises(wrapper: Any) -> bool:
    return "norm_obs" in getattr(wrapper, "__dict__", ())


def _checked_statistics(given: Any) -> Any:
    statistics = given
    if isinstance(given, str | os.PathLike):
        checks.import_extra("stable_baselines3", "train")
        with open(given, "rb") as file:
            try:
                statistics = pickle.load(file)
            except Exception as error:  # Unpickling other bytes can raise anything.
                message = f"{given} is damaged, or not a saved VecNormalize ({error})"
                raise ValueError(message) from None
    if not _normalises(statistics):
        raise ValueError(
            f"vec_normalize must be a VecNormalize or a file that one saved, not {given!r:.80}"
        )
    return statistics


def _unknown_wrapper(base: Any, chain: list[Any]) -> str | None:
    for wrapper in chain:
        if isinstance(wrapper, _UnknownWrapper):
            return f"has {type(wrapper).__name__}"
    if hasattr(base, "remotes") and base.closed:
        return "is closed, and so hides any wrapper"
    if hasattr(base, "remotes") or hasattr(base, "envs"):  # `SubprocVecEnv` or `DummyVecEnv`
        for game in np.flatnonzero(base.env_is_wrapped(_UnknownWrapper)).tolist():
            return f"{base.env_method('__str__', indices=game)[0]} has a wrapper"
    return None


def _refuse_fresh_statistics(model: Any, wrapper: Any, is_given: bool) -> None:
    """Those of its last training have seen every step of it, unless they were frozen."""
    steps = getattr(model, "num_timesteps", 0) - getattr(model, "_num_timesteps_at_start", 0)
    parts = wrapper.obs_rms.values() if isinstance(wrapper.obs_rms, dict) else [wrapper.obs_rms]
    seen = min(part.count for part in parts)
    may_be_frozen = is_given or not (wrapper.training or model._last_obs is None)
    if seen < (min(steps, wrapper.num_envs + 1) if may_be_frozen else steps):  # A reset is too few.
        raise ValueError(
            f"the VecNormalize has seen {seen:,.0f} observations, and the model trained on "
            f"{steps:,}; {_GIVE_STATISTICS}"
        )


def _refuse_if_normalised(model: Any, may_be_only_rewards: bool) -> None:
    """A model keeps its last observation, and under `VecNormalize` a raw one too."""
    last, raw = getattr(model, "_last_obs", None), getattr(model, "_last_original_obs", None)
    if raw is None:
        return
    if last is None or _flat(raw).min() < 0:  # A new environment clears `last`.
        if not (may_be_only_rewards or hasattr(model, "replay_buffer")):  # DQN always has a `raw`.
            raise ValueError(
                f"the model was trained under VecNormalize; {_GIVE_STATISTICS}, or if that "
                "normalised only rewards, any VecNormalize with norm_obs=False"
            )
        return
    is_ars = hasattr(model, "n_delta")  # It keeps both forms of its very first observation.
    if not np.array_equal(_flat(last), _flat(raw)) if is_ars else _flat(last).min() < 0:
        raise ValueError(f"the model was trained under VecNormalize; {_GIVE_STATISTICS}")


def _flat(observation: Any) -> Any:
    parts = observation.values() if isinstance(observation, dict) else [observation]
    return np.concatenate(list(parts), axis=None)
