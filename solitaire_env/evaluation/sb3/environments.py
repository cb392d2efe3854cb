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
    base, chain = getattr(model, "env", None), []
    while "venv" in getattr(base, "__dict__", ()):  # They pass `getattr` inwards.
        base, chain = base.venv, [base, *chain]  # type: ignore[union-attr]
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
    _require_statistics(
        model, list(filter(_normalises, chain)), wrappers, vec_normalize is not None
    )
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


def _require_statistics(
    model: Any, normalisers: list[Any], wrappers: Sequence[Any] | None, is_given: bool
) -> None:
    """A saved model lacks its statistics, and may have been loaded with none or with fresh ones."""
    steps = getattr(model, "num_timesteps", 0) - getattr(model, "_num_timesteps_at_start", 0)
    remedy = "give the file that VecNormalize.save wrote in training as vec_normalize"
    for wrapper in (own for own in normalisers if own.norm_obs and steps):
        parts = wrapper.obs_rms.values() if isinstance(wrapper.obs_rms, dict) else [wrapper.obs_rms]
        seen = min(part.count for part in parts)
        was_trained_frozen = not (is_given or wrapper.training or model._last_obs is None)
        if seen < (1 if is_given else steps) and not was_trained_frozen:
            raise ValueError(
                f"this VecNormalize has seen {seen:,.0f} observations, and the model trained on "
                f"{steps:,}; {remedy} (--vec-normalize)"
            )
    if any(own.norm_obs for own in normalisers):
        return
    was_normalised = _was_normalised(model)
    if was_normalised is None:  # It may have normalised only rewards.
        says_so = is_given or wrappers == [] or any(own.ret_rms.count > 1 for own in normalisers)
        was_normalised, remedy = (
            not says_so,
            f"if it normalised only rewards, give wrappers=[]; else {remedy}",
        )
    if was_normalised:
        raise ValueError(
            f"the model was trained under VecNormalize, and lacks its statistics; {remedy} "
            "(--vec-normalize)"
        )


def _was_normalised(model: Any) -> bool | None:
    """Whether its observations were, or None if it shows only that it had a `VecNormalize`."""
    last, raw = getattr(model, "_last_obs", None), getattr(model, "_last_original_obs", None)
    if raw is None:
        return False
    if last is None or _flat(raw).min() < 0:  # A new environment clears `last`.
        return False if hasattr(model, "replay_buffer") else None  # These always keep a `raw`.
    if hasattr(model, "n_delta"):  # ARS keeps both forms of its very first observation.
        return not np.array_equal(_flat(last), _flat(raw))
    return bool(_flat(last).min() < 0)


def _flat(observation: Any) -> Any:
    parts = observation.values() if isinstance(observation, dict) else [observation]
    return np.concatenate(list(parts), axis=None)
