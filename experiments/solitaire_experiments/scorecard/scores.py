"""A method's scores, as in scores.json, from the games of each of its seeds."""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import TypedDict, cast

import numpy as np

from solitaire_env import Episode, Report, Variant, deal_numbers, files
from solitaire_env.aliases import Array
from solitaire_env.evaluation.report import format_helps, format_play, format_rate
from solitaire_env.game.deals import benchmark_game
from solitaire_env.game.fewest_actions import fewest_actions
from solitaire_env.game.variants import recorded_variant
from solitaire_env.jobs.folders import Record, writers
from solitaire_experiments.scorecard import tracks
from solitaire_experiments.significance import win_rate_interval
from solitaire_experiments.tables import Figures, Row, number

FORMAT_VERSION = 3
SCORES_FILE = "scores.json"
_MOST_DEALS = 2000  # of each set


class Seed(TypedDict):
    agent: str
    uses: list[str]
    wins: dict[str, str]
    win_actions: int
    wins_by_budget: dict[str, dict[str, int]] | None


class Entry(TypedDict):
    """What is known before any game is played."""

    format_version: int
    name: str | None
    track: str | None
    rests_on: str | None
    validation: bool
    id: str
    rules: Record
    helps: list[str]
    sampled: bool | None


class Scores(Entry):
    """`Scorecard` describes each key."""

    win_rates: dict[str, float]
    intervals: dict[str, list[float]]
    excess_actions: float | None
    by_budget: dict[str, dict[str, float]] | None
    uncounted: bool
    incomplete: bool
    seeds: list[Seed]


def upgraded(stored: Record) -> Scores:
    """Scores of any format version, with every key of the present one."""
    unsaid = dict.fromkeys(("name", "track", "rests_on")) | {"validation": False, "rules": {}}
    entry, seeds = cast(Entry, unsaid | stored), []
    for seed in stored["seeds"]:
        # Before version 3, only its name tells one of our agents. Each says whether it samples.
        uses = [] if entry["sampled"] is None else tracks.baseline_uses(seed["agent"])
        seeds.append(cast(Seed, {"uses": uses, "wins_by_budget": None} | seed))
    found = scores_of(entry, seeds)
    kept = {name: value for name, value in stored.items() if name != "seeds"}
    if stored["format_version"] == 1:  # Its intervals are a bootstrap's, too narrow for few seeds.
        del kept["intervals"]
    return cast(Scores, found | kept)


def read_scores(folder: Path) -> Scores:
    path = folder / SCORES_FILE
    if not path.is_file():
        if seed_folder(folder, 1).is_dir():
            raise ValueError(f"{folder} is unfinished; run its command again with --resume")
        raise ValueError(f"{folder} is not a scorecard's folder: it has no {SCORES_FILE}")
    stored = files.read_json(path, FORMAT_VERSION)
    try:
        scores = upgraded(stored)
        score_cells(scores)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged ({error!r:.80})") from None
    if seed_folder(folder, len(scores["seeds"]) + 1).is_dir():
        raise ValueError(f"{folder} has an unfinished seed; run its command again with --resume")
    return scores


def seed_folder(folder: Path, place: int) -> Path:
    """It holds a results folder for each set. Places count from 1."""
    return folder / f"agent-{place}"


def variant_of(entry: Entry) -> Variant:
    return recorded_variant(entry["id"], entry["rules"])


def sets_of(entry: Entry) -> dict[str, Sequence[int]]:
    """The deals of the two sets that an entry plays, by their names."""
    easy, variant = "validation" if entry["validation"] else "test", variant_of(entry)
    return {name: deal_numbers(name, variant)[:_MOST_DEALS] for name in (easy, f"hard-{easy}")}


def _fewest_actions(entry: Entry) -> Mapping[int, tuple[int, int]]:
    variant = variant_of(entry)
    return fewest_actions(variant) if benchmark_game(variant) else {}


def seed_of(entry: Entry, reports: Mapping[str, Report], uses: Collection[str]) -> Seed:
    """All that the scores need of one agent's report on each set, if its track allows them."""
    episodes = {name: list(report.episodes) for name, report in reports.items()}
    games = [game for own in episodes.values() for game in own]
    budget, fewest = tracks.track_named(entry["track"]).budget, _fewest_actions(entry)
    summaries, searched = [own.summary for own in reports.values()], any(g.expanded for g in games)
    seen = [tracks.SEARCH] * searched + [tracks.HELPS] * bool(entry["helps"])
    tracks.require_allowed(entry["track"], summaries[0]["agent"], [*uses, *seen])

    # Episodes by 0.2.0 have no counts, so the totals of a folder that mixes them in are too low.
    releases = {own["solitaire-env"] for own in writers(summaries)}
    is_counted = searched and (len(releases) == 1 or "0.2.0" not in releases)
    within = {
        str(most): {name: sum(_won(game, most) for game in episodes[name]) for name in episodes}
        for most in tracks.BUDGETS
    }
    return {
        "agent": summaries[0]["agent"],
        "uses": sorted({*uses, *seen}),
        "wins": {
            name: np.packbits([_won(game, budget) for game in own]).tobytes().hex()
            for name, own in episodes.items()
        },
        "win_actions": sum(len(g.actions) for g in games if _won(g, budget) and g.deal in fewest),
        "wins_by_budget": within if is_counted else None,
    }


def _won(episode: Episode, budget: int | None) -> bool:
    return episode.won and (budget is None or episode.expanded <= budget)


def wins_by_deal(scores: Scores, set_name: str) -> list[dict[int, bool]]:
    deals, wins = sets_of(scores)[set_name], wins_in(scores, scores["seeds"], set_name)
    return [dict(zip(deals, row, strict=True)) for row in wins.tolist()]


def wins_in(entry: Entry, seeds: Sequence[Seed], set_name: str) -> Array:
    """Bools, with a row for each seed and a column for each deal."""
    packed = [list(bytes.fromhex(seed["wins"][set_name])) for seed in seeds]
    bits, deals = np.unpackbits(np.array(packed, np.uint8), axis=1), len(sets_of(entry)[set_name])
    if not deals <= bits.shape[1] < deals + 8:
        raise ValueError(f"{set_name} has {deals} deals, not {bits.shape[1]}")
    return bits[:, :deals].astype(np.bool_)


def scores_of(entry: Entry, seeds: list[Seed]) -> Scores:
    """The entry, with the figures that follow from its seeds."""
    track, fewest = tracks.track_named(entry["track"]), _fewest_actions(entry)
    wins = {name: wins_in(entry, seeds, name) for name in sets_of(entry)}
    shortest = [
        fewest[deal][1]
        for name, deals in sets_of(entry).items()
        for row in wins[name].tolist()
        for deal in compress(deals, row)
        if deal in fewest
    ]
    excess = sum(seed["win_actions"] for seed in seeds) - sum(shortest)
    counts = [own for seed in seeds if (own := seed["wins_by_budget"])]
    by_budget = {
        budget: {name: sum(own[budget][name] for own in counts) / wins[name].size for name in wins}
        for budget in (counts[0] if len(counts) == len(seeds) else ())
    }
    return {
        **entry,
        "win_rates": {name: int(own.sum()) / own.size for name, own in wins.items()},
        "intervals": {
            name: list(win_rate_interval(own.mean(axis=1).tolist(), own.shape[1]))
            for name, own in wins.items()
        },
        "excess_actions": excess / len(shortest) if shortest else None,
        "by_budget": by_budget or None,
        "uncounted": track.budget is not None and not by_budget,
        "incomplete": len(seeds) < track.fewest_seeds,
        "seeds": seeds,
    }


def format_game(entry: Entry) -> str:
    return " ".join([entry["id"], *(f"{name}={value}" for name, value in entry["rules"].items())])


def score_cells(scores: Scores) -> Row:
    """A table's cells for a scorecard or a reference result."""
    marks = {
        "dry run": scores["validation"],
        "uncounted": scores["uncounted"],
        "incomplete": scores["incomplete"],
        "an agent repeats": any(tracks.REPEAT in seed["uses"] for seed in scores["seeds"]),
    }
    shown = "".join(f" ({mark})" for mark, applies in marks.items() if applies)
    return {
        "track": (scores["track"] or "-") + shown,
        "helps": format_helps(dict.fromkeys(scores["helps"], True), brief=True),
        "play": format_play(scores["sampled"]),
        "seeds": number(len(scores["seeds"]), "d"),
        **{s: rate_cell(scores["win_rates"][s], scores["intervals"][s]) for s in sets_of(scores)},
        "excess actions": number(scores["excess_actions"], ".1f"),
        "rests on": scores["rests_on"] or "not stated",
    }


def budget_rows(named: Sequence[tuple[str, Scores]]) -> list[Row]:
    """The share won within each budget, for those of the scorecards whose search was counted."""
    return [
        {"method": name, "set": set_name}
        | {
            f"within {int(budget):,} expansions": number(rates[set_name], ".2%")
            for budget, rates in scores["by_budget"].items()
        }
        for set_name in sets_of(named[0][1])
        for name, scores in named
        if scores["by_budget"]
    ]


def rate_cell(rate: float, interval: Sequence[float]) -> Figures:
    numbers = {"": rate, " low": interval[0], " high": interval[1]}
    return Figures(format_rate(rate, interval, brief=True), numbers)
