"""The benchmark's tracks, and what each forbids."""

from collections.abc import Collection
from typing import NamedTuple

# What an agent may be known to use, in the words that scores.json stores.
SOLVER, TEST_DEALS, REPEAT = "the solver's moves", "test deals in training", "a repeated agent"
SEARCH, HELPS, LOOK_AHEAD, SHIPPED = "search", "helps", "a look-ahead", "shipped weights"
IMITATION, SOLVER_IN_TRAINING = "imitation of the solver", "the solver in training"
LONG_TRAINING, OTHER_DEALS = "more than a million steps", "deals other than train"

SCRATCH_STEPS = 1_000_000
BUDGETS = (100, 300, 1000)  # expansions a deal


class Track(NamedTuple):
    forbids: tuple[str, ...] = ()
    budget: int | None = None  # A win that took more expansions does not count.
    fewest_seeds: int = 1


_UNFAIR = (SOLVER, TEST_DEALS, REPEAT)
_HELPED = (HELPS, LOOK_AHEAD, SHIPPED, IMITATION, SOLVER_IN_TRAINING, LONG_TRAINING, OTHER_DEALS)
TRACKS = {
    "scratch": Track((*_UNFAIR, SEARCH, *_HELPED), fewest_seeds=3),
    "policy": Track((*_UNFAIR, SEARCH)),
    "search": Track(_UNFAIR, budget=BUDGETS[-1]),
}


def track_named(name: str | None) -> Track:
    """Outside the tracks, anything may be scored."""
    return Track() if name is None else TRACKS[name]


def baseline_uses(name: str) -> list[str]:
    """What our own agent of this name uses, under any keywords."""
    if name.startswith("pretrained"):
        return [SHIPPED]
    return {"solver": [SOLVER], "search": [SEARCH], "greedy": [LOOK_AHEAD]}.get(name, [])


def require_allowed(track: str | None, agent: str, uses: Collection[str]) -> None:
    if broken := [use for use in track_named(track).forbids if use in uses]:
        fitting = [name for name, own in TRACKS.items() if set(own.forbids).isdisjoint(uses)]
        way_out = f"enter the {fitting[0]} track" if fitting else "score it in no track"
        raise ValueError(
            f"the {track} track does not allow {' or '.join(broken)}, as in {agent}; "
            f"{'give each training seed once' if REPEAT in broken else way_out}"
        )
