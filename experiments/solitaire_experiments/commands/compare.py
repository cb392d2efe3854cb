"""Set evaluations, or the learning curves of training runs, side by side."""

import argparse
import sys
from pathlib import Path
from statistics import fmean
from typing import Any

from solitaire_env import Report, checks
from solitaire_env.evaluation.report import format_helps
from solitaire_env.jobs.folders import SUMMARY
from solitaire_experiments.commands import arguments
from solitaire_experiments.comparison import (
    Entry,
    differences,
    evaluation_conditions,
    paired_table,
    results_table,
    training_conditions,
)
from solitaire_experiments.tables import format_table, printable
from solitaire_experiments.training.logs import validation_curve
from solitaire_experiments.training.settings import SETTINGS_FILE, read_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="*", metavar="DIR", help="results, or training runs")
    parser.add_argument(
        "--group",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "DIR"),
        help="one method, with a folder for each seed; may be repeated",
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a .png, .svg or .pdf")
    parser.add_argument("--x", choices=("steps", "seconds"), default="steps", help="of the curves")
    arguments.add_force(parser)


def run(options: argparse.Namespace) -> int:
    groups = _groups(options)
    folders = [folder for group in groups.values() for folder in group]
    runs = [folder for folder in folders if (folder / SETTINGS_FILE).is_file()]
    if runs and (evaluated := [folder for folder in folders if (folder / SUMMARY).is_file()]):
        raise ValueError(
            f"{runs[0]} is a training run and {evaluated[0]} holds results; "
            "evaluate the run first, or compare runs with runs"
        )
    plots = None
    if options.plot:
        plots = checks.import_extra("solitaire_experiments.plots", "plot")
        arguments.check_new_file(options.plot, options.force, [".png", ".svg", ".pdf"])

    if runs:
        curves = {name: [validation_curve(f, options.x) for f in fs] for name, fs in groups.items()}
        print(format_table([_run_row(name, fs, options.x) for name, fs in groups.items()]))
        _warn([(str(run), training_conditions(read_settings(run / SETTINGS_FILE))) for run in runs])
        if plots:
            plots.plot_curves(options.plot, curves, options.x)
        return 0

    entries = [Entry(name, list(map(Report.load, group))) for name, group in groups.items()]
    print("\n\n".join(filter(None, [results_table(entries), paired_table(entries)])))
    _warn([(e.name, evaluation_conditions(report)) for e in entries for report in e.reports])
    if plots:
        plots.plot_win_rates(options.plot, entries)
    return 0


def _warn(conditions: list[tuple[str, dict[str, Any]]]) -> None:
    for difference in differences(conditions):
        print(f"warning: {printable(difference)}", file=sys.stderr)


def _groups(options: argparse.Namespace) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for name, *folders in [[folder, folder] for folder in options.folders] + options.group:
        if not folders:
            raise ValueError(f"--group takes a name and then folders, but got only {name!r}")
        if name in groups or len({Path(folder).resolve() for folder in folders}) < len(folders):
            raise ValueError(f"{name} is given twice, or holds a folder twice")
        groups[name] = list(map(Path, folders))
    if not groups:
        raise ValueError("give the folders to compare, or --group NAME DIR DIR ...")
    return groups


def _run_row(name: str, folders: list[Path], x_name: str) -> dict[str, str]:
    ends = [(x[-1], y[-1]) for x, y in (validation_curve(folder, x_name) for folder in folders)]
    spent, rates = zip(*ends, strict=True)
    settings = [read_settings(folder / SETTINGS_FILE) for folder in folders]
    return {
        "training": name,
        "game": " / ".join(sorted({each["game"] for each in settings})),
        "helps": " / ".join(sorted({format_helps(each["env"]) for each in settings})),
        "runs": str(len(folders)),
        x_name: f"{fmean(spent):,.0f}",
        "last validation": f"{fmean(rates):.1%}",
        "worst to best": f"{min(rates):.1%} to {max(rates):.1%}",
    }
