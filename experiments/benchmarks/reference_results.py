"""Add a scorecard to the shipped reference results, and bring the manual's table up to date.

    python experiments/benchmarks/reference_results.py runs/scored --method greedy --track policy \\
        --rests-on "a look one move ahead"

It replaces any row of the same game and method. With no folder, it only works out every row's
scores again from its games, which is due whenever `fewest_actions` changes.
"""

import argparse
import re
from pathlib import Path

from solitaire_experiments.scorecard import reference, scores
from solitaire_experiments.tables import markdown_table, markdown_text

from solitaire_env import Variant, files
from solitaire_env.game.variants import game_id
from solitaire_env.jobs.folders import Record

PAGE = Path(__file__).parents[2] / "docs" / "protocol.md"
TRACKS = ("scratch", "policy", "search", None)
_TABLES = re.compile(r"(?<=<!-- reference -->\n).*?(?=<!-- end -->)", re.DOTALL)


def new_row(folder: Path, method: str, track: str | None, rests_on: str) -> Record:
    card = scores.read_scores(folder)
    if track == "scratch" and (card["helps"] or len(card["seeds"]) < 3):
        raise ValueError("the scratch track allows no helps, and needs three seeds or more")
    return {
        "id": game_id(Variant.of(card["id"])),
        "method": method,
        "track": track,
        "rests_on": rests_on.removesuffix("."),
        **{name: card[name] for name in ("helps", "sampled")},
        **scores.totals_of(card["id"], card["seeds"]),
        # An agent's name is often a path, which means nothing elsewhere.
        "seeds": [{key: seed[key] for key in seed if key != "agent"} for seed in card["seeds"]],
        "versions": card["versions"],
    }


def rescored(rows: list[Record]) -> list[Record]:
    """The last row of each game and method, in the table's order."""
    latest = {(row["id"], row["method"]): row for row in rows}.values()
    return sorted(
        (row | scores.totals_of(row["id"], row["seeds"]) for row in latest),
        key=lambda row: (row["id"], TRACKS.index(row["track"]), row["win_rates"]["hard-test"]),
    )


def tables(rows: list[Record]) -> str:
    text = ""
    for game in dict.fromkeys(row["id"] for row in rows):
        cells = [
            {
                "track": row["track"] or "-",
                "method": f"`{row['method']}`",
                **scores.score_cells(row),
                "rests on": markdown_text(row["rests_on"]),
            }
            for row in rows
            if row["id"] == game
        ]
        text += f"\n**{game}**\n\n{markdown_table(cells)}\n"
    return text + "\n"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?", help="that `solitaire benchmark` wrote")
    parser.add_argument("--method", help="the row's name")
    parser.add_argument("--track", choices=[track or "none" for track in TRACKS])
    parser.add_argument("--rests-on", metavar="TEXT", help="the training, and any look-ahead")
    parser.add_argument("--file", type=Path, default=reference.REFERENCE_FILE)
    parser.add_argument("--page", type=Path, default=PAGE)
    options = parser.parse_args(arguments)
    rows = reference.read_reference(options.file)
    if options.folder:
        if not (options.method and options.track and options.rests_on):
            parser.error("a folder needs --method, --track and --rests-on")
        track = None if options.track == "none" else options.track
        rows.append(new_row(options.folder, options.method, track, options.rests_on))
    rows = rescored(rows)
    page = _TABLES.sub(lambda _: tables(rows), files.read_text(options.page))
    files.write_json(options.file, {"format_version": reference.FORMAT_VERSION, "results": rows})
    files.write_atomically(options.page, page)
    print(tables(rows).strip())


if __name__ == "__main__":
    main()
