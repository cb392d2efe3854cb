"""Training settings as a run stores them, and as people write them in TOML."""

import re
import sys
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from solitaire_env import checks, files
from solitaire_experiments.training.settings import TrainSettings

FORMAT_VERSION = 2  # Version 1 lacks some settings, whose defaults train as it did.
SETTINGS_FILE = "settings.json"

# What web pages and word processors put in place of TOML's characters. Quoted text is kept.
_QUOTED_OR_OTHER = re.compile(r"""("[^"\n]*"|'[^'\n]*')|.""")
_PLAIN = str.maketrans("\u00a0\u202f\u2018\u2019\u201c\u201d\u2212", "  ''\"\"-", "\u200b")
_FENCE = re.compile(r"(?m)^```\w* *$")


def write_settings(path: Path, settings: TrainSettings) -> None:
    files.write_json(path, {"format_version": FORMAT_VERSION, **asdict(settings)})


def read_settings(path: Path) -> dict[str, Any]:
    """The settings in a TOML file, or in a run's settings.json."""
    if path.suffix.lower() == ".json":
        written = files.read_json(path, FORMAT_VERSION)
        del written["format_version"]
    else:
        written = _read_toml(path)
    values = {name.replace("-", "_"): value for name, value in written.items()}
    for name in written:
        if "-" in name and name.replace("-", "_") in written:
            raise ValueError(f"{path} sets {name} twice, with - and with _")
    checks.known_names("setting", values, [setting.name for setting in fields(TrainSettings)])
    return values


def _read_toml(path: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        tomllib = checks.import_extra("tomli", "train")
    text = _FENCE.sub("", re.sub(r"\r\n?", "\n", files.read_text(path)))
    text = _QUOTED_OR_OTHER.sub(lambda match: match[1] or match[0].translate(_PLAIN), text)
    try:
        return dict(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
