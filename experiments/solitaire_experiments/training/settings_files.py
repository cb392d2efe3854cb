"""Training settings as a run stores them, and as people write them in TOML."""

import re
import sys
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from solitaire_agents.runs import upgraded_settings
from solitaire_agents.saved_models import SETTINGS_FILE as SETTINGS_FILE

from solitaire_env import checks, files
from solitaire_experiments.training.settings import FLAGS, TrainSettings

FORMAT_VERSION = 4  # Earlier ones lack some settings, whose defaults train as they did.

_INTEGERS = {flag.name for flag in FLAGS if flag.metadata["type"] is int}


def write_settings(path: Path, settings: TrainSettings) -> None:
    files.write_json(path, {"format_version": FORMAT_VERSION, **asdict(settings)})


def read_settings(path: Path) -> dict[str, Any]:
    """The settings in a TOML file, or in a run's settings.json."""
    if path.suffix.lower() == ".json":
        written = files.read_json(path, FORMAT_VERSION)
        if written.pop("format_version") < FORMAT_VERSION:
            written = upgraded_settings(written)
    else:
        written = _read_toml(path)
    values = _as_meant(path, written)
    checks.known_names("setting", values, [setting.name for setting in fields(TrainSettings)])
    return values


def _as_meant(path: Path, written: dict[str, Any]) -> dict[str, Any]:
    """With `_` for `-` in names, 1e6 as an integer, and deal numbers as the flag takes them."""
    values = {}
    for name, value in written.items():
        key = name.replace("-", "_")
        if key in values:
            raise ValueError(f"{path} sets {key} twice, with - and with _")
        if isinstance(value, dict):
            value = _as_meant(path, value)
        elif key in _INTEGERS and isinstance(value, float) and value.is_integer():
            value = int(value)
        elif key == "deals" and isinstance(value, int | list):
            value = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        values[key] = value
    return values


def _read_toml(path: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        tomllib = checks.import_extra("tomli", "train")
    text = files.read_text(path)
    try:
        return dict(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1 if number else -1]
        # As ASCII, which shows up a curly quote or a no-break space.
        raise ValueError(f"{path} is not valid TOML: {error}, in {line!a:.80}") from None
