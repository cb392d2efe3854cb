"""Holding a scorecard or a results folder to its own games. No code from the folder is run."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from solitaire_env import (
    Episode,
    PolicyContext,
    Position,
    Report,
    Variant,
    __version__,
    evaluate,
    observation_layout,
    solve,
)
from solitaire_env.aliases import Array
from solitaire_env.envs.settings import HELPS
from solitaire_env.evaluation.rollout import MOST_STEPS
from solitaire_env.evaluation.totals import count_episode, total_episodes
from solitaire_env.game.variants import recorded_variant
from solitaire_env.jobs import folders
from solitaire_env.jobs.folders import Record
from solitaire_env.jobs.runner import describe_deals, distinct_deals
from solitaire_env.solver.deal_verdicts import count_verdict, total_verdicts
from solitaire_env.solver.losses import explain_loss
from solitaire_env.solver.solutions import VERDICTS
from solitaire_experiments.scorecard import protocol, scores, tracks

_BATCH = 1024
_RELEASES_OF_FORMAT = {1: ["0.2.0"], 2: ["0.2.0", "0.3.0"]}
_REPLAYED = ("actions", "won", "end", "steps", "cards_home", "illegal_actions")


def verify_scorecard(folder: Path) -> int:
    """How many games were replayed. The first thing that is untrue raises a ValueError."""
    card, where = scores.read_scores(folder), folder / scores.SCORES_FILE
    seeds, games = [], 0
    earlier: dict[object, list[int]] = {}  # by weights and by games, the seeds that played so
    for place, claimed in enumerate(card["seeds"], 1):
        paths = {name: scores.seed_folder(folder, place) / name for name in scores.sets_of(card)}
        reports = {name: Report.load(path) for name, path in paths.items()}
        first = next(iter(reports.values())).summary
        is_solver = (first["agent"], first["sampled"]) == ("solver", False)
        for name, report in reports.items():
            _require_protocol(paths[name], card, name, report.summary, first)
            games += verify_results(paths[name])
        seed = scores.seed_of(card, reports, [*claimed["uses"], *[tracks.SOLVER] * is_solver])
        _require_same(f"{where}: agent {place}", claimed, seed | {"uses": claimed["uses"]})
        seeds.append(seed)

        # Outside the tracks an agent may play again with another seed, if the scorecard says so.
        is_told = tracks.REPEAT in seed["uses"] or card["format_version"] < 3
        played = [game.actions for report in reports.values() for game in report.episodes]
        for agent in filter(None, (first["agent_fingerprint"], any(played) and hash(str(played)))):
            before = earlier.setdefault(agent, [])
            if before and (card["track"] or not is_told or first["seed"] in before):
                raise ValueError(f"{where}: agent {place} repeats an earlier one, and is no seed")
            before.append(first["seed"])
    _require_same(where, card, scores.scores_of(card, seeds) | {"seeds": card["seeds"]})
    # Earlier formats claim less, so a later scorecard must not pass for one.
    version, release = card["format_version"], first["versions"]["solitaire-env"]
    if release not in _RELEASES_OF_FORMAT.get(version, [release]):
        raise ValueError(f"{where}: format_version is {version}, but a later release played it")
    return games


def _require_protocol(
    path: Path, card: scores.Scores, set_name: str, summary: Record, first: Record
) -> None:
    keywords = summary["keywords"]
    played = summary | keywords | {"helps": [name for name in HELPS if keywords[name]]}
    played["rules"] = recorded_variant(summary["id"], keywords)
    identity = "agent_fingerprint" if first["agent_fingerprint"] else "agent"
    needed = {
        "rules": scores.variant_of(card),
        "head_start": 0,
        "max_episode_steps": protocol.STEP_LIMIT,
        "deals": describe_deals(distinct_deals(scores.sets_of(card)[set_name], played["rules"])),
        "helps": card["helps"],
        "sampled": card["sampled"],
        # One agent played both sets.
        **{name: first[name] for name in (identity, "agent_fingerprint", "seed")},
    }
    _require_same(f"{path}, by its scorecard", needed, played)


def verify_results(folder: Path) -> int:
    """As `verify_scorecard`, for the folder of `evaluate` or of `solve`."""
    summary = folders.read_summary(folder)
    variant = recorded_variant(summary["id"], summary["keywords"])
    is_solve, counts = summary["kind"] == "solve", Counter[str]()
    records = iter(folders.StoredRecords(folder, summary["deals"]["count"], dict))
    starts: list[Any] = []
    while batch := list(islice(records, _BATCH)):
        own = [record["deal"] or Position.parse(variant, record["start"]) for record in batch]
        games = _replayed(summary, variant, own, batch)
        for line, (record, game) in enumerate(zip(batch, games, strict=True), len(starts) + 1):
            where = f"{folder / folders.EPISODES}, line {line}"
            _require_same(where, record, record | {name: getattr(game, name) for name in _REPLAYED})
            _require_same(where, record, record | _verdicts(summary, variant, record, game.won))
            (count_verdict if is_solve else count_episode)(counts, record)
        starts += own

    totals = total_verdicts(counts, summary["optimal"]) if is_solve else total_episodes(counts)
    deals = describe_deals(distinct_deals(starts, variant))
    if not summary["deals"]["list_sha256"] and deals["first"] and len(set(np.diff(starts))) <= 1:
        deals["list_sha256"] = None  # A range has no digest.
    found = summary | {"deals": deals, "totals": totals}
    if summary.get("sampled") is not None:
        found["sampled"] = not summary["deterministic"]
    _require_same(folder / folders.SUMMARY, summary, found)
    return len(starts)


def _replayed(
    summary: Record, variant: Variant, starts: list[Any], records: list[Record]
) -> Sequence[Episode]:
    """The recorded actions, played under the recorded helps. Action 0 is never legal."""
    keywords = {name: summary["keywords"].get(name, False) for name in HELPS}
    goes_on = summary["keywords"].get("on_illegal") == "ignore"
    idle = np.array([record["illegal_actions"] if goes_on else 0 for record in records])
    script = np.zeros((len(records), max(len(r["actions"]) for r in records) + 1), np.int16)
    for row, record in zip(script, records, strict=True):
        row[: len(record["actions"])] = record["actions"]
    # Automatic moves go home, so a game is as far into its script as its cards home and this.
    lead, foundations = np.zeros_like(idle), observation_layout(variant, "board")["foundations"]

    def policy(boards: Array, masks: Array, context: PolicyContext) -> Array:
        games, home = context.slots, (boards[:, foundations] // 4).sum(axis=1)
        lead[games] -= home * context.episode_starts
        actions = script[games, np.minimum(lead[games] + home, script.shape[1] - 1)]
        actions *= idle[games] <= 0
        idle[games] -= 1
        lead[games] += (actions != 0) & (actions % (variant.piles + 1) != variant.piles)
        return np.asarray(actions)

    return evaluate(
        policy,
        variant,
        starts,
        max_episode_steps=min(summary.get("max_episode_steps") or MOST_STEPS, MOST_STEPS),
        progress=False,
        batch_size=_BATCH,
        observation="board",
        on_illegal="ignore" if goes_on else "terminate",
        head_start=summary["keywords"]["head_start"],
        **keywords,
    ).episodes


def _verdicts(summary: Record, variant: Variant, record: Record, is_won: bool) -> Record:
    """A deal that is passed off as lost or undecided would raise the win rate among the others."""
    claimed, is_solve = record.get("verdict"), summary["kind"] == "solve"
    if claimed is None and not is_solve:
        return {}
    if is_won:
        return {"verdict": "winnable", "cause": None, "losing_move": None}
    if claimed not in VERDICTS or (is_solve and claimed == "winnable"):
        return {"verdict": "not shown by its actions"}
    start = folders.start_of(record, variant, summary["keywords"]["head_start"])
    if claimed == "lost":
        return {"verdict": "winnable" if solve(start).actions else "lost", "cause": "unwinnable"}
    # Another release's solver may have left other positions undecided.
    is_ours = all(own["solitaire-env"] == __version__ for own in folders.writers([summary]))
    if is_ours and not is_solve:
        return explain_loss(start, record["actions"], summary["oracle_max_states"])
    return {"cause": "another"} if record.get("cause") == "unwinnable" else {}


def _require_same(where: object, claimed: Any, found: Any, key: str = "") -> None:
    """Earlier formats claim less, so `found` may have more keys."""
    if isinstance(claimed, dict) and isinstance(found, dict):
        for name, value in claimed.items():
            _require_same(where, value, found.get(name), f"{key} {name}")
    elif claimed != found and not _is_close(claimed, found):
        raise ValueError(f"{where}:{key} is given as {claimed!r:.50}, but is {found!r:.50}")


def _is_close(claimed: Any, found: Any) -> bool:
    """The last digits of an interval depend on NumPy's version."""
    if isinstance(claimed, list) and isinstance(found, list):
        return len(claimed) == len(found) and all(map(_is_close, claimed, found))
    return isinstance(claimed, float) and isinstance(found, float) and math.isclose(claimed, found)
