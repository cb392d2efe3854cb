"""What an evaluation found."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any

from solitaire_env import files
from solitaire_env.checks import printable
from solitaire_env.envs.settings import HELPS
from solitaire_env.evaluation.context import BATCH_SIZE
from solitaire_env.evaluation.totals import End
from solitaire_env.game.position import Position
from solitaire_env.game.variants import STEP_LIMIT, Variant, recorded_variant, rules_of
from solitaire_env.jobs import folders
from solitaire_env.jobs.folders import Record
from solitaire_env.solver.losses import Cause
from solitaire_env.solver.solutions import Verdict

_UNSAID: Record = {"sampled": None, "batch_size": BATCH_SIZE, "wrappers": []}


@dataclass(frozen=True, slots=True)
class Episode:
    """One deal's game.

    Attributes:
        deal: Its number, or 0 for a game that began at a position.
        won: Whether all cards went home.
        end: "won", "no_moves", "blocked_by_helps", "illegal" or "step_limit".
        steps: The actions that the policy chose, illegal ones too.
        cards_home: At the end.
        illegal_actions: How many of the steps were illegal.
        actions: What was played, with the automatic moves and without the illegal ones. They are
            pair actions, whatever the policy chose from, and replay in the plain environment.
        verdict: Whether the deal is "winnable", "lost" or "unknown". None without the oracle.
        cause: Why the game was lost: "move", "unwinnable", "still_winnable" or "unknown". None
            for a win, and without the oracle.
        losing_move: Where the cause is "move", its place in `actions`, counted from 1.
        losing_step: Which of the policy's own `steps` made that move, counted from 1.
        expanded: How many positions the policy gave to `context.expand` for this game.
        start: The position at which it began, if `deals` listed positions. Otherwise None.
    """

    deal: int
    won: bool
    end: End
    steps: int
    cards_home: int
    illegal_actions: int
    actions: list[int]
    verdict: Verdict | None = None
    cause: Cause | None = None
    losing_move: int | None = None
    expanded: int = 0
    start: Position | None = field(default=None, repr=False)
    losing_step: int | None = None


# A pickle has the fields in order, and may lack the last ones.
Episode.__setstate__ = lambda self, state: Episode.__init__(self, *state)  # type: ignore[attr-defined]
_EPISODE_FIELDS = frozenset(each.name for each in fields(Episode))


@dataclass(frozen=True, repr=False)
class Report:
    """What `evaluate` found. Print it for the totals as a table.

    Attributes:
        summary: The settings and the totals, as in a results folder's summary.json, where
            "complete" is false until the job ends. Its
            "sampled" is True, False, or None where it is not known how the policy played.
        episodes: An `Episode` for each deal, in order. Those in a folder are read on demand.

    Example:
        >>> from solitaire_env import evaluate
        >>> def last_move(observations, masks):
        ...     return [mask.nonzero()[0][-1] for mask in masks]
        >>> report = evaluate(last_move, "HalfCell-v0", range(32_001, 32_021), head_start=12)
        >>> report.win_rate, round(report.interval[0], 2), report.totals["mean_win_actions"]
        (1.0, 0.84, 4.0)
    """

    summary: dict[str, Any]
    episodes: Sequence[Episode]

    @staticmethod
    def load(folder: files.PathLike) -> "Report":
        """Open the folder that `evaluate` wrote.

        Raises:
            ValueError: The folder holds no evaluation, or one that is unfinished, damaged or in
                a newer format.
        """
        summary = folders.read_summary(Path(folder))
        if summary.get("kind") != "evaluate":
            raise ValueError(f"{folder} holds the results of {summary.get('kind')}, not evaluate")
        count = summary["deals"]["count"]
        convert = partial(to_episode, variant=recorded_variant(summary["id"], summary["keywords"]))
        return Report(upgraded(summary), folders.StoredRecords(Path(folder), count, convert))

    @property
    def totals(self) -> dict[str, Any]:
        """The counts and means over all deals.

        The keys are "deals", "wins", "win_rate", "interval", "mean_cards_home", "mean_steps",
        "illegal_actions", "ends", and "oracle" if it was on. "mean_win_actions" counts automatic
        moves too, and "mean_loss_steps" is for the other games; each is None with no such game.
        "mean_expanded" and "most_expanded" count a game's expansions. A stored summary may lack
        these last four.

        Raises:
            ValueError: The summary is that of an unfinished job.
        """
        if "totals" not in self.summary:
            raise ValueError("this evaluation is unfinished and has no totals yet; resume it")
        return dict(self.summary["totals"])

    @property
    def win_rate(self) -> float:
        """The share of the deals that were won, from 0 to 1."""
        return float(self.totals["win_rate"])

    @property
    def interval(self) -> tuple[float, float]:
        """The Wilson 95% interval of the win rate."""
        low, high = self.totals["interval"]
        return low, high

    def __setstate__(self, state: Record) -> None:
        vars(self).update(state, summary=upgraded(state["summary"]))

    def __repr__(self) -> str:
        agent, game = self.summary["agent"], format_game(self.summary)
        rate = (
            format_rate(self.win_rate, self.interval) if "totals" in self.summary else "unfinished"
        )
        return printable(f"<Report: {agent} on {game}, {rate}>")

    def __str__(self) -> str:
        summary, totals = self.summary, self.totals
        rows = {
            "game": format_game(summary),
            "agent": summary["agent"],
            "helps": format_helps(summary["keywords"]),
            "wrappers": ", ".join(summary["wrappers"]),
            "play": format_play(summary["sampled"]),
            "deals": f"{totals['deals']:,}",
            "win rate": f"{format_rate(self.win_rate, self.interval)}, {totals['wins']:,} wins",
            "cards home": _format_mean(totals["mean_cards_home"]),
            "steps": _format_mean(totals["mean_steps"]),
            "actions a win": _format_mean(totals.get("mean_win_actions")),
            "steps a loss": _format_mean(totals.get("mean_loss_steps")),
            "expansions": _format_expansions(totals),
            "ends": _format_counts(totals["ends"]),
            "illegal actions": f"{totals['illegal_actions']:,}",
        }
        if oracle := totals.get("oracle"):
            rows["winnable deals"] = f"{oracle['winnable']:,}, with {oracle['unknown']:,} undecided"
            rate = oracle["win_rate"], oracle["interval"]
            rows["won of those"] = format_rate(*rate) if oracle["winnable"] else "-"
            rows["causes of loss"] = _format_counts(oracle["causes"])
        return "\n".join(f"{name:<16} {printable(value)}" for name, value in rows.items() if value)


def upgraded(summary: Record) -> Record:
    """A stored summary, with the settings that it may leave unsaid."""
    whole = summary | {name: summary.get(name, value) for name, value in _UNSAID.items()}
    keywords = summary.get("keywords", {})
    return whole | {"keywords": keywords | {"actions": keywords.get("actions", "pairs")}}


def to_episode(record: Record, variant: Variant | None = None) -> Episode:
    """Only a game that began at a position needs the rules. A stored report may give none."""
    if variant and not record["deal"]:
        record = record | {"start": folders.start_of(record, variant, 0)}
    return Episode(**{name: record[name] for name in record if name in _EPISODE_FIELDS})


def format_rate(rate: float, interval: Sequence[float], brief: bool = False) -> str:
    low, high = interval
    if brief:
        return f"{rate:.2%} ({100 * low:.2f} to {100 * high:.2f})"
    return f"{rate:.2%} (95% interval {low:.2%} to {high:.2%})"


def format_game(summary: Record) -> str:
    """The id, with whatever makes this another task than the id's own."""
    usual = rules_of(Variant.of(summary["id"])) | {"dealt_cells": None}
    usual |= {"head_start": 0, "on_illegal": "ignore", "max_episode_steps": STEP_LIMIT}
    used = summary["keywords"] | {"max_episode_steps": summary["max_episode_steps"] or -1}
    changed = [f"{name}={used[name]}" for name in usual if used.get(name) != usual[name]]
    return " ".join([summary["id"], *changed])


def format_helps(keywords: Record, brief: bool = False) -> str:
    helps = tuple(name for name in HELPS if keywords.get(name))
    return "all" if brief and helps == HELPS else ", ".join(helps) or "none"


def format_play(sampled: bool | None) -> str:
    return {True: "sampled", False: "deterministic", None: "not known"}[sampled]


def _format_mean(mean: float | None) -> str:
    return "" if mean is None else f"{mean:.1f} on average"


def _format_expansions(totals: Record) -> str:
    most = totals.get("most_expanded")
    return f"{totals['mean_expanded']:,.1f} on average, {most:,} at most" if most else ""


def _format_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count) or "none"
