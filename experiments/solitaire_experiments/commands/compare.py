"""Set evaluations, scorecards, or the learning curves of training runs side by side."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

from solitaire_env import Report, checks
from solitaire_env.checks import printable
from solitaire_env.evaluation.report import format_helps
from solitaire_env.jobs.folders import SUMMARY
from solitaire_experiments import comparison
from solitaire_experiments.commands import arguments
from solitaire_experiments.scorecard import scores
from solitaire_experiments.scorecard.reference import reference_curves, reference_results
from solitaire_experiments.tables import (
    TABLE_SUFFIXES,
    Row,
    format_table,
    number,
    span,
    write_tables,
)
from solitaire_experiments.training.logs import validation_curve
from solitaire_experiments.training.settings_files import SETTINGS_FILE, read_settings

Groups: TypeAlias = dict[str, list[Path]]

_RUN, _RESULTS, _SCORECARD = "is a training run", "holds results", "holds a scorecard"


class _Findings(NamedTuple):
    tables: Sequence[Sequence[Row]]
    conditions: list[tuple[str, dict[str, Any]]]
    plotted: Any = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="*", metavar="DIR", help="results, scorecards, or training runs"
    )
    parser.add_argument(
        "--group",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "DIR"),
        help="one method, with a folder for each seed; may be repeated",
    )
    parser.add_argument(
        "--reference",
        action="append",
        default=[],
        metavar="METHOD",
        help="add this shipped result to scorecards, or its curve to runs; may be repeated",
    )
    parser.add_argument(
        "--table",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="write a .csv, .md or .tex; may be repeated",
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a .png, .svg or .pdf")
    parser.add_argument("--x", choices=("steps", "seconds"), default="steps", help="of the curves")
    arguments.add_force(parser)


def run(options: argparse.Namespace) -> int:
    groups = _groups(options)
    kind = _kind([folder for group in groups.values() for folder in group])
    if options.reference and kind == _RESULTS:
        raise ValueError("--reference is for training runs, and the scorecards of benchmark")
    if options.reference and kind == _RUN and options.x != "steps":
        raise ValueError("the reference curves are by steps, since seconds depend on the machine")
    if options.plot and kind == _SCORECARD:
        raise ValueError("--plot is for results folders, such as a scorecard's agent-1/test")
    if options.plot:
        plots = checks.import_extra("solitaire_experiments.plots", "plot")
        arguments.check_new_file(options.plot, options.force, [".png", ".svg", ".pdf"])
    for path in options.table:
        arguments.check_new_file(path, options.force, TABLE_SUFFIXES)

    if kind == _RUN:
        found = _training_runs(groups, options.x, options.reference)
    else:
        found = _evaluations(groups) if kind == _RESULTS else _scorecards(groups, options.reference)
    tables = [table for table in found.tables if table]
    for path in options.table:
        write_tables(path, tables)
    if options.plot and kind == _RUN:
        plots.plot_curves(options.plot, found.plotted, options.x)
    elif options.plot:
        plots.plot_win_rates(options.plot, found.plotted)
    print("\n\n".join(map(format_table, tables)), flush=True)
    for difference in comparison.differences(found.conditions):
        print(f"warning: {printable(difference)}", file=sys.stderr)
    return 0


def _groups(options: argparse.Namespace) -> Groups:
    groups: Groups = {}
    for name, *folders in [[folder, folder] for folder in options.folders] + options.group:
        if not folders:
            raise ValueError(f"--group takes a name and then folders, but got only {name!r}")
        if name in groups or len({Path(folder).resolve() for folder in folders}) < len(folders):
            raise ValueError(f"{name} is given twice, or holds a folder twice")
        groups[name] = list(map(Path, folders))
    if not groups:
        raise ValueError("give the folders to compare, or --group NAME DIR DIR ...")
    return groups


def _kind(folders: list[Path]) -> str:
    kinds = {}
    for folder in folders:
        if (folder / SETTINGS_FILE).is_file():
            kinds[_RUN] = folder
        elif (folder / SUMMARY).is_file():
            kinds[_RESULTS] = folder
        elif (folder / scores.SCORES_FILE).is_file() or scores.seed_folder(folder, 1).is_dir():
            kinds[_SCORECARD] = folder
    if len(kinds) > 1:
        found = " and ".join(f"{folder} {kind}" for kind, folder in kinds.items())
        raise ValueError(f"{found}; compare folders of one kind")
    return next(iter(kinds), _RESULTS)


def _evaluations(groups: Groups) -> _Findings:
    entries = [comparison.Entry(name, list(map(Report.load, groups[name]))) for name in groups]
    wins = {entry.name: entry.wins for entry in entries} if len(entries) > 1 else {}
    return _Findings(
        [[entry.row() for entry in entries], *comparison.pair_tables(wins)],
        [
            (entry.name, comparison.evaluation_conditions(report))
            for entry in entries
            for report in entry.reports
        ],
        entries,
    )


def _scorecards(groups: Groups, methods: list[str]) -> _Findings:
    if any(len(folders) > 1 for folders in groups.values()):
        raise ValueError("a scorecard holds all seeds of its method, so give it no group")
    cards = {name: scores.read_scores(folder) for name, (folder,) in groups.items()}
    shipped = {row["method"]: row for row in reference_results(next(iter(cards.values()))["id"])}
    checks.known_names("reference result", methods, shipped)
    cards |= {f"{method} (reference)": shipped[method] for method in methods}

    rows = [
        {"method": n, "game": card["id"], **scores.score_cells(card)} for n, card in cards.items()
    ]
    tests: list[list[Row]] = [[], [], []]
    for set_name in scores.SETS:
        wins = {name: scores.wins_by_deal(card, set_name) for name, card in cards.items()}
        for table, pairs in zip(tests, comparison.pair_tables(wins), strict=True):
            table += [{"set": set_name, **pair} for pair in pairs]
    conditions = [
        (name, comparison.game_conditions(card["id"], dict.fromkeys(card["helps"], True)))
        for name, card in cards.items()
    ]
    return _Findings([rows, *tests], conditions)


def _training_runs(groups: Groups, x_name: str, methods: list[str]) -> _Findings:
    curves = {name: [validation_curve(run, x_name) for run in groups[name]] for name in groups}
    read = {run: read_settings(run / SETTINGS_FILE) for runs in groups.values() for run in runs}
    settings = {name: [read[run] for run in runs] for name, runs in groups.items()}
    conditions = [(str(run), comparison.training_conditions(read[run])) for run in read]

    game = next(iter(read.values()))["game"]
    shipped = reference_curves(game)
    if methods and not shipped:
        raise ValueError(f"no reference curves ship for {game}")
    checks.known_names("reference curve", methods, shipped)
    for method in methods:
        name = f"{method} (reference)"
        curves[name], settings[name] = shipped[method], [{"game": game, "env": {}}]
        # Fewer validation deals only make a curve rougher, so that difference gets no warning.
        conditions.append((name, conditions[0][1] | comparison.game_conditions(game, {})))

    rows: list[Row] = []
    for name, runs in curves.items():
        spent, rates = zip(*((x[-1], y[-1]) for x, y in runs), strict=True)
        rows.append(
            {
                "training": name,
                "game": " / ".join(sorted({own["game"] for own in settings[name]})),
                "helps": " / ".join(sorted({format_helps(own["env"]) for own in settings[name]})),
                "runs": number(len(runs), "d"),
                x_name: number(fmean(spent), ",.0f"),
                "last validation": number(fmean(rates), ".1%"),
                "worst to best": span(min(rates), max(rates), ".1%"),
            }
        )
    return _Findings([rows], conditions, curves)
