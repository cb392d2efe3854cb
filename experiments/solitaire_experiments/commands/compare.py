"""Set evaluations, scorecards, or learning curves side by side."""

import argparse
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

from solitaire_env import checks
from solitaire_env.checks import printable
from solitaire_env.evaluation.report import format_helps
from solitaire_env.game.variants import game_id
from solitaire_env.jobs.folders import SUMMARY
from solitaire_experiments import comparison
from solitaire_experiments.commands import arguments
from solitaire_experiments.curves import Columns, Curve, read_curves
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
from solitaire_experiments.training.logs import LOG_FILE
from solitaire_experiments.training.settings_files import SETTINGS_FILE, read_settings

Groups: TypeAlias = dict[str, list[Path]]

_CURVE, _RESULTS, _SCORECARD = "is a training run or its log", "holds results", "holds a scorecard"
_EQUALLY_LONG = 0.9  # One run is as long as another if it has this share of its length.


class _Findings(NamedTuple):
    tables: Sequence[Sequence[Row]]
    conditions: list[tuple[str, dict[str, Any]]]
    plotted: Any = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        nargs="*",
        metavar="PATH",
        help="results, scorecards, training runs, or CSV files of steps and win rates",
    )
    parser.add_argument(
        "--group",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "PATH"),
        help="one method, with a folder or file for each seed; may be repeated",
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
    for flag, held in (("--x-column", "steps or seconds"), ("--rate-column", "a seed's win rates")):
        text = f"of the CSV files' column with {held}; may be repeated"
        parser.add_argument(flag, action="append", default=[], metavar="HEADING", help=text)
    parser.add_argument("--game", help="that the CSV files are of, for --reference")
    arguments.add_force(parser)


def run(options: argparse.Namespace) -> int:
    groups = _groups(options)
    paths = [path for group in groups.values() for path in group]
    kinds = {_kind_of(path): path for path in paths}
    if len(kinds) > 1:
        told = " and ".join(f"{path} {kind}" for kind, path in kinds.items())
        raise ValueError(f"{told}; compare those of one kind")
    [kind] = kinds
    if options.reference and kind == _RESULTS:
        raise ValueError("--reference is for learning curves, and the scorecards of benchmark")
    if (options.game or options.x_column or options.rate_column) and all(map(Path.is_dir, paths)):
        raise ValueError("--game, --x-column and --rate-column are for CSV files, not for folders")
    if options.reference and kind == _CURVE and options.x != "steps":
        raise ValueError("the reference curves are by steps, since seconds depend on the machine")
    if options.plot:
        plots = checks.import_extra("solitaire_experiments.plots", "plot")
        arguments.check_new_file(options.plot, options.force, [".png", ".svg", ".pdf"])
    for path in options.table:
        arguments.check_new_file(path, options.force, TABLE_SUFFIXES)

    if kind == _CURVE:
        wanted = Columns(options.x, options.x_column, options.rate_column)
        found = _curves(groups, wanted, options.reference, options.game)
    else:
        found = _evaluations(groups) if kind == _RESULTS else _scorecards(groups, options.reference)
    tables = [table for table in found.tables if table]
    for path in options.table:
        write_tables(path, tables)
    if options.plot and kind == _CURVE:
        with plots.figure(options.plot, 7.5, 4.5) as drawn:
            plots.draw_curves(drawn.subplots(), *found.plotted)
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


def _kind_of(path: Path) -> str:
    if path.is_file() or (path / SETTINGS_FILE).is_file():
        return _CURVE
    if (path / SUMMARY).is_file():
        return _RESULTS
    if (path / scores.SCORES_FILE).is_file() or scores.seed_folder(path, 1).is_dir():
        return _SCORECARD
    if (path / LOG_FILE).is_file():
        raise ValueError(
            f"{path} has a {LOG_FILE}, but not the {SETTINGS_FILE} of a training run; "
            f"for its curve alone, give {path / LOG_FILE}"
        )
    lack = f"has no {SUMMARY}, {scores.SCORES_FILE} or {SETTINGS_FILE}"
    raise ValueError(
        f"{path} is not a results folder, a scorecard, a training run or a CSV file: "
        f"it {lack if path.exists() else 'does not exist'}"
    )


def _evaluations(groups: Groups) -> _Findings:
    entries = [comparison.Entry.of(name, folders) for name, folders in groups.items()]
    wins = {entry.name: entry.wins for entry in entries} if len(entries) > 1 else {}
    return _Findings(
        [[entry.row() for entry in entries], *comparison.pair_tables(wins)],
        [(entry.name, comparison.evaluation_conditions(entry.reports[0])) for entry in entries],
        {"": [entry.mark() for entry in entries]},
    )


def _scorecards(groups: Groups, methods: list[str]) -> _Findings:
    if any(len(folders) > 1 for folders in groups.values()):
        raise ValueError("a scorecard holds all seeds of its method, so give it no group")
    cards = _named_cards(groups)
    first = next(iter(cards.values()))
    are_dry = [card["validation"] for card in cards.values()]
    if any(are_dry) and (methods or not all(are_dry)):
        raise ValueError("a dry run played other deals, so compare it only with other dry runs")
    shipped = {} if first["validation"] else reference_results(scores.variant_of(first))
    _require_shipped("result", methods, shipped, scores.format_game(first))
    beside = {f"{method} (reference)": shipped[method] for method in methods or shipped}
    plotted = cards | beside
    cards = plotted if methods else cards

    table = [
        {"method": name, "game": scores.format_game(card), **scores.score_cells(card)}
        for name, card in cards.items()
    ]
    tests: list[list[Row]] = [[], []]
    for set_name in scores.sets_of(first):
        wins = {name: scores.wins_by_deal(card, set_name) for name, card in cards.items()}
        for test, pairs in zip(tests, comparison.pair_tables(wins), strict=True):
            test += [{"set": set_name, **pair} for pair in pairs]
    conditions = []
    for name, card in cards.items():
        keywords = card["rules"] | dict.fromkeys(card["helps"], True)
        conditions.append((name, comparison.game_conditions(card["id"], keywords)))
    games = " / ".join(dict.fromkeys(map(scores.format_game, cards.values())))
    panels = {
        f"{games}: {set_name}": [
            _mark(name, card, set_name, name in beside) for name, card in plotted.items()
        ]
        for set_name in scores.sets_of(first)
    }
    return _Findings([table, scores.budget_rows(list(cards.items())), *tests], conditions, panels)


def _named_cards(groups: Groups) -> dict[str, scores.Scores]:
    """Under its group's name, or else its own, or else its folder's."""
    cards = {name: scores.read_scores(folder) for name, (folder,) in groups.items()}
    wanted = {
        name: (Path(name) == groups[name][0] and card["name"]) or name
        for name, card in cards.items()
    }
    times = Counter(wanted.values())
    return {
        wanted[name] if times[wanted[name]] == 1 else f"{wanted[name]} ({groups[name][0]})": card
        for name, card in cards.items()
    }


def _mark(name: str, card: scores.Scores, set_name: str, is_reference: bool) -> comparison.Mark:
    cells, (low, high) = scores.score_cells(card), card["intervals"][set_name]
    return comparison.Mark(
        name,
        f"track: {cells['track']}; helps: {cells['helps']}",
        (card["win_rates"][set_name], low, high),
        scores.wins_in(card, card["seeds"], set_name).mean(axis=1).tolist(),
        is_reference,
    )


def _require_shipped(kind: str, methods: list[str], shipped: Collection[str], game: str) -> None:
    if methods and not shipped:
        raise ValueError(f"no reference {kind}s ship for {game}")
    checks.known_names(f"reference {kind}", methods, shipped)


def _curves(groups: Groups, wanted: Columns, methods: list[str], game: str | None) -> _Findings:
    paths = [path for group in groups.values() for path in group]
    runs = {path: read_settings(path / SETTINGS_FILE) for path in paths if path.is_dir()}
    conditions = {run: comparison.training_conditions(runs[run]) for run in runs}
    read, game = read_curves(paths, wanted), game and game_id(game)
    curves: dict[str, list[Curve]] = {}
    labels: dict[str, tuple[str, str]] = {}
    for name, group in groups.items():
        comparison.require_one_method([(str(p), conditions[p]) for p in group if p in runs])
        curves[name] = [curve for path in group for curve in read[path]]
        run = next((runs[path] for path in group if path in runs), None)
        labels[name] = (run["game"], format_helps(run["env"])) if run else (game or "-", "-")

    named = [(str(run), own) for run, own in conditions.items()]
    if methods:
        game = game or next((own["game"] for own in runs.values()), None)
        if game is None:
            raise ValueError("a CSV file does not say its game, so --reference needs --game")
        shipped = reference_curves(game)
        _require_shipped("curve", methods, shipped, game)
        for method in methods:
            name = f"{method} (reference)"
            curves[name], labels[name] = shipped[method], (game, "none")
            # Fewer validation deals only make a curve rougher, so that difference is passed over.
            first = named[0][1] if named else {}
            named.append((name, first | comparison.game_conditions(game, {})))

    rows = [_curve_row(name, *labels[name], curves[name], wanted.x_name) for name in curves]
    y_name = "validation win rate" if len(runs) == len(read) else "win rate"
    return _Findings([rows], named, (curves, wanted.x_name, y_name))


def _curve_row(name: str, game: str, helps: str, seeds: Sequence[Curve], x_name: str) -> Row:
    """Seeds are averaged where the shortest ends, each by its nearest validation."""
    end = min(x[-1] for x, _ in seeds)
    if _EQUALLY_LONG * max(x[0] for x, _ in seeds) > end:
        raise ValueError(f"the runs of {name} have no {x_name} in common; give each its own name")
    points = [min(zip(*seed, strict=True), key=lambda at: abs(at[0] - end)) for seed in seeds]
    spent, rates = zip(*points, strict=True)
    return {
        "training": name,
        "game": game,
        "helps": helps,
        "runs": number(len(seeds), "d"),
        x_name: number(fmean(spent), ",.0f"),
        "last validation": number(fmean(rates), ".1%"),
        "worst to best": span(min(rates), max(rates), ".1%"),
    }
