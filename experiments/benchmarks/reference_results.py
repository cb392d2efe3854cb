"""Add scorecards to the shipped reference results, and bring the manual's tables up to date.

    python experiments/benchmarks/reference_results.py runs/scored
    python experiments/benchmarks/reference_results.py --rescore HalfCell-v0 --out runs/rows

A scorecard needs a name and what it rests on, and replaces any row of the same rules and name.
`--rescore` plays every row that rests on the game's `pretrained`, and goes on after a stop. With
neither, each row's figures are worked out again, which is due whenever `fewest_actions` changes.
"""

import argparse
import re
from itertools import groupby
from pathlib import Path
from typing import Any

from solitaire_experiments import benchmark
from solitaire_experiments.scorecard import reference, scores, tracks
from solitaire_experiments.scorecard.scores import Scores
from solitaire_experiments.scorecard.verification import verify_scorecard
from solitaire_experiments.tables import Row, markdown_table, markdown_text

from solitaire_env import Variant, files
from solitaire_env.game.variants import game_id

PAGE = Path(__file__).parents[2] / "docs" / "protocol.md"
TRACKS = (*tracks.TRACKS, None)
ON_PRETRAINED = ("pretrained", "search")
_TABLES = re.compile(r"(?<=<!-- reference -->\n).*?(?=<!-- end -->)", re.DOTALL)


def new_row(folder: Path) -> Scores:
    card = scores.read_scores(folder)
    if not (card["name"] and card["rests_on"]):
        raise ValueError(f"{folder} needs --name and --rests-on; resume its benchmark with them")
    if card["validation"] or card["uncounted"] or card["incomplete"]:
        raise ValueError(f"{folder} is a dry run, uncounted or incomplete")
    verify_scorecard(folder)
    for seed in card["seeds"]:
        seed["agent"] = card["name"]  # It is often a path, which means nothing elsewhere.
    card["id"] = game_id(Variant.of(card["id"]))
    return card


def play_again(row: Scores, out: Path, rests_on: str | None, jobs: int | None) -> Path:
    """`rests_on` describes new weights. The other rows only refer to them."""
    name, folder = str(row["name"]), out / f"{row['name']} {scores.format_game(row)}"
    is_described = rests_on and name == "pretrained" and not row["rules"]
    own: dict[str, Any] = {"track": row["track"], "rests_on": rests_on if is_described else None}
    benchmark(name, row["id"], name=name, out=folder, resume=True, jobs=jobs, **own, **row["rules"])
    return folder


def in_order(rows: list[Scores]) -> list[Scores]:
    """The last row of each method under each set of rules, with its figures worked out again."""
    latest = {(scores.variant_of(row), row["name"]): row for row in rows}.values()
    return sorted(
        (scores.scores_of(row, row["seeds"]) for row in latest),
        key=lambda row: (
            scores.format_game(row),
            TRACKS.index(row["track"]),
            row["win_rates"]["hard-test"],
        ),
    )


def tables(rows: list[Scores]) -> str:
    parts, budgets = [], []
    for game, own in groupby(rows, scores.format_game):
        named = [(f"`{row['name']}`", row) for row in own]
        cells = [
            {"method": name, **scores.score_cells(row)}
            | {"rests on": markdown_text(str(row["rests_on"]))}
            for name, row in named
        ]
        parts += [f"**{game}**", markdown_table(cells)]
        budgets += [_budget_row(game, name, row) for name, row in named if row["by_budget"]]
    title = "**Won within 100, 300 and 1,000 expansions**"
    return "\n" + "\n\n".join([*parts, title, markdown_table(budgets)]) + "\n\n"


def _budget_row(game: str, name: str, row: Scores) -> Row:
    shares = list((row["by_budget"] or {}).values())
    cells = {own: ", ".join(f"{each[own]:.2%}" for each in shares) for own in scores.sets_of(row)}
    return {"game": game, "method": name, **cells}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", type=Path, nargs="*", help="that `solitaire benchmark` wrote")
    parser.add_argument("--rescore", metavar="GAME")
    parser.add_argument("--out", type=Path, default=Path("runs/reference"), help="for --rescore")
    parser.add_argument("--rests-on", metavar="TEXT", help="the training of the new `pretrained`")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--file", type=Path, default=reference.REFERENCE_FILE)
    parser.add_argument("--page", type=Path, default=PAGE)
    options = parser.parse_args(arguments)
    if options.rests_on and not options.rescore:
        parser.error("--rests-on is for --rescore; give a scorecard's to solitaire benchmark")
    rows = files.read_json(options.file, scores.FORMAT_VERSION)["results"]
    if options.rescore:
        game = game_id(Variant.of(options.rescore))
        stale = [row for row in rows if row["id"] == game and row["name"] in ON_PRETRAINED]
        options.folders += [
            play_again(row, options.out, options.rests_on, options.jobs) for row in stale
        ]
    rows = in_order([*rows, *map(new_row, options.folders)])
    page = _TABLES.sub(lambda _: tables(rows), options.page.read_text("utf-8"))
    files.write_json(options.file, {"format_version": scores.FORMAT_VERSION, "results": rows})
    files.write_atomically(options.page, page)
    print(tables(rows).strip())


if __name__ == "__main__":
    main()
