"""Train a policy with MaskablePPO."""

import argparse
import shlex
from pathlib import Path
from typing import Any

from solitaire_agents.runs import validates_by_argmax
from solitaire_agents.saved_models import SETTINGS_FILE

from solitaire_env import Variant
from solitaire_env.checks import printable
from solitaire_env.evaluation.report import format_helps, format_rate
from solitaire_env.evaluation.totals import wilson_interval
from solitaire_env.game.variants import RULE_KEYWORDS
from solitaire_experiments.commands import arguments
from solitaire_experiments.training.logs import LOG_FILE, read_log
from solitaire_experiments.training.settings import FLAGS, TrainSettings
from solitaire_experiments.training.settings_files import read_settings
from solitaire_experiments.training.start import train

_KEYWORDS = [k for k in arguments.PLAY_KEYWORDS if k not in ("mask_keys", "max_episode_steps")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser, "such as EightOff-v0; --config or --resume can give it", nargs="?")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run's folder")
    parser.add_argument("--resume", action="store_true", help="go on with the run in --out")
    parser.add_argument("--config", type=Path, metavar="FILE", help="TOML settings; flags override")
    for setting in FLAGS:
        kind = setting.metadata["type"]
        default = f" (default: {setting.default})" * (setting.default is not None)
        how: dict[str, Any] = {"type": kind, "metavar": "NAME" if kind is str else "N"}
        parser.add_argument(
            "--" + setting.name.replace("_", "-"),
            help=setting.metadata["help"] + default,
            **({"action": argparse.BooleanOptionalAction} if kind is bool else how),
        )


def run(options: argparse.Namespace) -> int:
    settings = _settings(options).resolved()
    train(settings, options.out, resume=options.resume)
    _print_result(settings, options.out)
    return 0


def _settings(options: argparse.Namespace) -> TrainSettings:
    """Flags override the file, which overrides the saved settings of a run that is resumed."""
    saved = options.out / SETTINGS_FILE
    names = ("game", *(setting.name for setting in FLAGS))
    flags = {name: getattr(options, name) for name in names if getattr(options, name) is not None}
    layers = [
        read_settings(saved) if options.resume and saved.is_file() else {},
        read_settings(options.config) if options.config else {},
        flags | {"env": arguments.keywords(options, _KEYWORDS)},
    ]
    if options.config and options.config.suffix == ".json":
        for name in ("game", "policy"):  # The file spells out their rules and their recipe.
            if flags.get(name, layers[1].get(name)) != layers[1].get(name):
                raise ValueError(f"{options.config} is for {name} {layers[1].get(name)} only")
    values: dict[str, Any] = {"env": {}}
    for layer in layers:
        if "minutes" in layer or "steps" in layer:
            values |= {"minutes": None, "steps": None}
        if isinstance(layer.get("env"), dict) and isinstance(values["env"], dict):
            layer["env"] = values["env"] | layer["env"]
        values |= layer
    if "game" not in values:
        if options.resume:
            raise ValueError(f"{options.out} holds no run to resume")
        raise ValueError("name the game, as in: solitaire train EightOff-v0 --out runs/ppo")
    return TrainSettings(**values)


def _print_result(settings: TrainSettings, folder: Path) -> None:
    last = (read_log(folder) or [{}])[-1]
    if not last.get("validation_win_rate"):
        raise ValueError(
            f"the run is finished, but its last lines are gone from {folder / LOG_FILE}"
        )
    rate, deals = float(last["validation_win_rate"]), settings.validation_deals
    interval = wilson_interval(round(rate * deals), deals)
    print(f"trained     {int(last['steps']):,} steps in {float(last['seconds']) / 60:.1f} minutes")
    print(f"helps       {format_helps(settings.env)}")
    print(f"validation  {format_rate(rate, interval)}, {deals:,} deals")

    command = ["solitaire", "evaluate", settings.game, "--agent", str(folder)]
    command += ["--deterministic"] * validates_by_argmax(settings.env)
    for name in (*RULE_KEYWORDS, "head_start"):
        if settings.env[name] != getattr(Variant.of(settings.game), name, 0):
            command += ["--set", f"{name}={settings.env[name]}".lower()]
    print(f"to test it  {printable(shlex.join(command))}")
