"""Stable-Baselines3 models on disk. Loading one can run code, so load only those you trust."""

import base64
import copy
import json
import os
import re
import sys
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from solitaire_agents.runs import RunState, Stage, upgraded_settings
from solitaire_env import Variant, checks, files
from solitaire_env.envs.settings import SPACE_KEYWORDS, Settings
from solitaire_env.evaluation.generators import GLOBAL_GENERATORS
from solitaire_env.evaluation.sb3.models import RUN_ATTRIBUTE

BEST, LATEST, SETTINGS_FILE = "best.zip", "latest.zip", "settings.json"
CHECKPOINT_VERSION = 2

_PICKLE, _SYSTEM = ":serialized:", "system_info.txt"
_FOR_PLAY = (
    *("policy_class", "policy_kwargs", "observation_space", "action_space"),
    *("_last_obs", "_last_original_obs"),  # They show whether it was trained under VecNormalize.
    "ep_info_buffer",  # It shows the helps of its last training.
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
    return _loaded(path, data, "cpu" if device.startswith("cpu:") else device, {})  # for torch.load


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
    if RUN_ATTRIBUTE in data:
        replaced = replaced | _rebuilt(*_upgraded(path, data))
    if os.getcwd() not in sys.path:  # The policy's module may be there. Last, it hides no other.
        sys.path.append(os.getcwd())
    try:
        with GLOBAL_GENERATORS:  # Loading uses them, which would disturb another thread's play.
            return algorithm.load(path, device=device, custom_objects=replaced)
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


def _upgraded(path: Path, data: dict[str, Any]) -> tuple[RunState, dict[str, Any]]:
    """A checkpoint's state and keywords. Version 1 has them together, and no history."""
    run = dict(data[RUN_ATTRIBUTE])
    if run["format_version"] > 1:
        return cast(RunState, run), data["action_space"][SPACE_KEYWORDS]
    keywords, run["history"] = run.pop("keywords"), []
    with suppress(OSError, ValueError):  # It plays without its settings too.
        settings = files.read_json(path.with_name(SETTINGS_FILE), 3)
        del settings["format_version"]
        steps = data["num_timesteps"]
        run["history"] = [Stage(settings=upgraded_settings(settings), steps=steps, shipped=None)]
    return cast(RunState, run | {"format_version": CHECKPOINT_VERSION}), keywords


def _rebuilt(run: RunState, keywords: dict[str, Any]) -> dict[str, Any]:
    """With what a checkpoint pickles with NumPy, whose pickles of version 2 fail under 1.26."""
    settings = Settings.of(Variant(**run["rules"]), keywords)
    return {
        RUN_ATTRIBUTE: run,
        "observation_space": settings.observation_space(),
        "action_space": settings.action_space(),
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
