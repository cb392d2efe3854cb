"""The solver over sets of deals."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from typing_extensions import Unpack

from solitaire_env import checks, files
from solitaire_env.game.deals import Deals, DealSet, head_start_rank
from solitaire_env.game.position import Position
from solitaire_env.game.starts import are_positions
from solitaire_env.game.variants import RULE_KEYWORDS, RuleKeywords, Variant, recorded_game
from solitaire_env.jobs.folders import Record
from solitaire_env.jobs.runner import Job, distinct_deals, run_job
from solitaire_env.solver.solutions import DEFAULT_MAX_STATES, VERDICTS, checked_limits, solve

GAME_KEYWORDS = (*RULE_KEYWORDS, "head_start")  # all that a deal's verdict depends on
_CHUNK_SIZE = 200
_OPTIMAL_CHUNK_SIZE = 4  # A shortest win can take seconds, and only whole chunks are saved.


class GameKeywords(RuleKeywords, total=False):
    """House rules, and `head_start`: the rank up to which cards start at home."""

    head_start: int


def solve_deals(
    game: str | Variant,
    deals: Deals,
    max_states: int = DEFAULT_MAX_STATES,
    *,
    shorten: int = 0,
    optimal: bool = False,
    out: files.PathLike | None = None,
    resume: bool = False,
    jobs: int | None = 1,
    ray: str | None = None,
    progress: bool | None = None,
    **keywords: Unpack[GameKeywords],
) -> tuple[Record, Sequence[Record]]:
    """The summary of calling `solve` on each deal, and a record for each.

    A record has `deal`, `verdict`, `states` and `actions`. With `optimal` it also has
    `lower_bound`, and the totals gain `proven` and `mean_lower_bound`, both over the wins.
    """
    variant, head_start = _rules_and_head_start(game, keywords)
    optimal = checks.flag("optimal", optimal)
    max_states, shorten = checked_limits(max_states, shorten)
    options = {"max_states": max_states, "shorten": shorten, "optimal": optimal}
    game_id, rules = recorded_game(game, variant)
    task = {"kind": "solve", "id": game_id, "keywords": rules | {"head_start": head_start}}
    work = partial(_records, variant, head_start, options)
    numbers = _deal_numbers(deals, variant)
    chunk_size = _OPTIMAL_CHUNK_SIZE if optimal else _CHUNK_SIZE
    totals = partial(total_verdicts, optimal=optimal)
    job = Job(task | options, numbers, chunk_size, work, count_verdict, totals, dict)
    return run_job(job, out=out, resume=resume, jobs=jobs, ray=ray, progress=progress)


def winnable_deals(
    game: str | Variant,
    deals: Deals,
    max_states: int = DEFAULT_MAX_STATES,
    *,
    jobs: int | None = 1,
    progress: bool | None = None,
    **keywords: Unpack[GameKeywords],
) -> list[int]:
    """The deals that can be won, in the order given, for `deals=`.

    A deal that the search leaves undecided is passed over.

    Args:
        game: An id such as "BakersGame-v0", or a `Variant`.
        deals: A named set, a range or a sequence of deal numbers.
        max_states: The positions that one search may store.
        jobs: The number of processes, or None for one on each core.
        progress: Whether to show a progress bar. None shows it on a terminal.
        **keywords: House rules, and `head_start`.

    Raises:
        ValueError: The game is unknown, or an argument is out of range.
        TypeError: A keyword is unknown.

    Example:
        >>> winnable_deals("EightOff-v0", range(464, 467))
        [464, 466]
    """
    checks.known_names("keyword", keywords, GAME_KEYWORDS, TypeError)
    _, records = solve_deals(game, deals, max_states, jobs=jobs, progress=progress, **keywords)
    return [record["deal"] for record in records if record["verdict"] == "winnable"]


def hard_deals(
    game: str | Variant,
    deals: Deals,
    max_states: int = DEFAULT_MAX_STATES,
    *,
    jobs: int | None = 1,
    progress: bool | None = None,
    **keywords: Unpack[GameKeywords],
) -> list[int]:
    """The deals that can be won, but not with one cell fewer, for `deals=`.

    It takes the arguments of `winnable_deals`, and passes over a deal that either search leaves
    undecided.

    Raises:
        ValueError: The game has no cell to spare, or an argument is out of range.
        TypeError: A keyword is unknown.

    Example:
        >>> hard_deals("FreeCell-v0", range(150, 180))
        [169, 178]
    """
    variant, head_start = _rules_and_head_start(game, keywords)
    if variant.cells <= len(variant.dealt_cells):
        reason = "deals a card to every cell" if variant.cells else "has no cells"
        raise ValueError(f"a hard deal is lost with one cell fewer, but this game {reason}")
    options: dict[str, Any] = {"jobs": jobs, "progress": progress, "head_start": head_start}
    numbers = _deal_numbers(deals, variant)  # A hard set's name means the one of these rules.
    _, records = solve_deals(variant, numbers, max_states, cells=variant.cells - 1, **options)
    lost = [record["deal"] for record in records if record["verdict"] == "lost"]
    return winnable_deals(variant, lost, max_states, **options) if lost else []


def _deal_numbers(deals: Deals, variant: Variant) -> DealSet:
    starts = distinct_deals(deals, variant)
    if are_positions(starts):
        raise ValueError("these deals must be numbers; to decide a position, use solve(position)")
    return cast(DealSet, starts)


def _rules_and_head_start(game: str | Variant, keywords: GameKeywords) -> tuple[Variant, int]:
    checks.known_names("keyword", keywords, GAME_KEYWORDS, TypeError)
    rules: dict[str, Any] = dict(keywords)
    head_start = head_start_rank(rules.pop("head_start", 0))
    return Variant.of(game, **rules), head_start


def _records(
    variant: Variant, head_start: int, options: dict[str, Any], chunk: tuple[int, DealSet]
) -> list[Record]:
    records = []
    for deal in chunk[1]:
        solution = solve(Position.deal(variant, deal, head_start=head_start), **options)
        record = {
            "deal": deal,
            "verdict": solution.verdict,
            "states": solution.states,
            "actions": list(solution.actions),
        }
        if options["optimal"]:
            record["lower_bound"] = solution.lower_bound
        records.append(record)
    return records


def count_verdict(counts: Counter[str], record: Record) -> None:
    counts[record["verdict"]] += 1
    counts["actions"] += len(record["actions"])
    counts["states"] += record["states"]
    counts["most_states"] = max(counts["most_states"], record["states"])
    if record["verdict"] == "winnable" and "lower_bound" in record:
        counts["lower_bound"] += record["lower_bound"]
        counts["proven"] += record["lower_bound"] == len(record["actions"])


def total_verdicts(counts: Counter[str], optimal: bool) -> Record:
    deals, wins = sum(counts[verdict] for verdict in VERDICTS), counts["winnable"]
    totals = {
        "deals": deals,
        **{verdict: counts[verdict] for verdict in VERDICTS},
        "mean_actions": counts["actions"] / wins if wins else None,
        "mean_states": counts["states"] / deals,
        "most_states": counts["most_states"],
    }
    bound = counts["lower_bound"] / wins if wins else None
    return totals | {"proven": counts["proven"], "mean_lower_bound": bound} if optimal else totals
