"""Stable-Baselines3 models on disk. Loading one can run code, so load only those you trust."""

import base64
import copy
import json
import os
import re
import sys
import zipfile
import zlib
from pathlib import Path
from typing import Any

from gymnasium import spaces

from solitaire_env import Variant, checks, files
from solitaire_env.envs.settings import Settings
from solitaire_env.evaluation.policies import GLOBAL_GENERATORS
from solitaire_env.evaluation.sb3_models import RUN_ATTRIBUTE, RunState

BEST, LATEST = "best.zip", "latest.zip"
CHECKPOINT_VERSION = 1

_PICKLE, _SYSTEM = ":serialized:", "system_info.txt"
_FOR_PLAY = (
    *("policy_class", "policy_kwargs", "observation_space", "action_space"),
    *("_last_obs", "_last_original_obs"),  # They show whether it was trained under VecNormalize.
)
# What SB3 asks for as it builds a model, in place of training's own.
_STAND_INS = {
    "learning_rate": 0.0,
    "clip_range": 0.0,
    "train_freq": 1,
    "buffer_size": 1,  # A replay buffer would take gigabytes.
    "optimize_memory_usage": False,
    "replay_buffer_kwargs": {},
    "rollout_buffer_kwargs": {},
    "seed": None,  # SB3 would seed the caller's generators with it.
}


def checkpoint_in(folder: Path) -> Path:
    """A run's best checkpoint, or its latest if it has not been validated yet."""
    for name in (BEST, LATEST):
        if (folder / name).is_file():
            return folder / name
    raise ValueError(f"{folder} is not a training run: it has no {BEST} or {LATEST}")


def load_model(path: Path, device: str = "cpu") -> Any:
    """A model of any of SB3's algorithms for discrete actions, whole, to train further."""
    data, _ = _checked_data(path)
    return _loaded(path, data, device, {})


def load_to_play(path: Path) -> Any:
    """A model without what only training needs, which may be code for another Python."""
    data, python = _checked_data(path)
    pickles = {
        name: base64.b64decode(entry[_PICKLE])
        for name, entry in data.items()
        if isinstance(entry, dict) and _PICKLE in entry
    }
    here = "{}.{}".format(*sys.version_info)
    for name in _FOR_PLAY:
        if python not in (None, here) and b"CodeType" in pickles.get(name, b""):
            raise ValueError(
                f"{path} holds code for Python {python} in its {name}, which would crash Python "
                f"{here}; play it there, or define that code in a module and save the model again"
            )
    left_out = {name: None for name in pickles if name not in _FOR_PLAY}
    stand_ins = {name: value for name, value in _STAND_INS.items() if name in data}
    return _loaded(path, data, "cpu", left_out | copy.deepcopy(stand_ins))


def _loaded(path: Path, data: dict[str, Any], device: str, replaced: dict[str, Any]) -> Any:
    algorithm = _algorithm(path, data)
    if os.getcwd() not in sys.path:  # The policy's module may be there. Last, it hides no other.
        sys.path.append(os.getcwd())
    try:
        with GLOBAL_GENERATORS:  # Loading uses them, which would disturb another thread's play.
            return algorithm.load(path, device=device, custom_objects=replaced | _rebuilt(data))
    except ModuleNotFoundError as error:
        message = f"{path} needs the module {error.name}, which is not installed or in this folder"
        raise ModuleNotFoundError(message, name=error.name) from None


def _algorithm(path: Path, data: dict[str, Any]) -> Any:
    """A file does not name its algorithm, but has that algorithm's attributes."""
    contrib = checks.import_extra("sb3_contrib", "train")
    stock = checks.import_extra("stable_baselines3", "train")
    module = data["policy_class"].get("__module__", "")
    if "maskable" in module or "maskable" in str(data.get("rollout_buffer_class", "")).lower():
        return contrib.MaskablePPO
    if "recurrent" in module or "_last_lstm_states" in data:
        return contrib.RecurrentPPO
    if "exploration_rate" in data:
        return contrib.QRDQN if "qrdqn" in module or "n_quantiles" in data else stock.DQN
    marks = {
        "n_delta": contrib.ARS,
        "cg_max_steps": contrib.TRPO,
        "clip_range": stock.PPO,
        "gae_lambda": stock.A2C,
    }
    for attribute, algorithm in marks.items():
        if attribute in data:
            return algorithm
    raise ValueError(f"{path} is not a model of any of SB3's algorithms for discrete actions")


def _rebuilt(data: dict[str, Any]) -> dict[str, Any]:
    """What a run's checkpoint pickles with NumPy, whose pickles of version 2 fail under 1.26."""
    if RUN_ATTRIBUTE not in data:
        return {}
    run: RunState = data[RUN_ATTRIBUTE]
    settings = Settings.of(Variant(**run["rules"]), run["keywords"])
    return {
        "observation_space": settings.observation_space(),
        "action_space": spaces.Discrete(settings.num_actions),
        "_last_episode_starts": None,
    }


def _checked_data(path: Path) -> tuple[dict[str, Any], str | None]:
    """The model's attributes, and the version of Python that saved them, such as "3.13"."""
    try:
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
            data = dict(json.loads(archive.read("data")))
            archive.getinfo("policy.pth")
            system = archive.read(_SYSTEM) if _SYSTEM in archive.namelist() else b""
            data["policy_class"] = dict(data["policy_class"])
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError) as error:
        raise ValueError(
            f"{path} is truncated, damaged or not a Stable-Baselines3 model ({error}); "
            "give a network of your own as module:name"
        ) from None
    if RUN_ATTRIBUTE in data:
        files.check_version(path, data[RUN_ATTRIBUTE], CHECKPOINT_VERSION)
    python = re.search(rb"Python: (\d+\.\d+)", system)
    return data, python[1].decode() if python else None
