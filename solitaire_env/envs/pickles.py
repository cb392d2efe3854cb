"""What a pickled batch of games holds, in any version of the format."""

from typing import Any, TypedDict, cast

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.core.episode import UNLISTED
from solitaire_env.envs.settings import Settings
from solitaire_env.files import check_version
from solitaire_env.game.encoding import board_size
from solitaire_env.game.starts import StartSet

FORMAT_VERSION = 4  # A pickle that states none has version 1.
COUNTERS = ("stream", "deal", "steps", "is_over", "was_illegal", "played", "start_index")

_OLD_NO_LIMIT, _OLD_ILLEGAL = 2**62, 3


class State(TypedDict):
    """Facts of the games, from which the kernels work out their own records again."""

    format_version: int
    settings: Settings
    threads: int
    step_limit: int | None
    deals: StartSet
    head_start: int
    weights: Array | None
    boards: Array  # "board" observations, or zeros before the first reset
    counters: dict[str, Array]
    ended_illegally: Array
    last_actions: Array  # by game; its counter "played" says how many
    # For `no_repeat`, by game and move since a card last went home, and then zeros: the card, and
    # what it left, which is a card, 1 for a column's floor or 2 for a cell.
    changes: Array


def upgraded(stored: dict[str, Any]) -> State:
    """A pickle of any version, in the present one."""
    state: dict[str, Any] = {"format_version": 1} | stored
    check_version("this pickled environment", state, FORMAT_VERSION)
    if state["format_version"] < 3:
        state |= _from_records(stored)
    if state["format_version"] < 4:  # It has no weights, and no game knows its place in the list.
        state |= {"weights": None, "counters": state["counters"] | {"start_index": UNLISTED}}
    return cast(State, state)


def _from_records(stored: dict[str, Any]) -> dict[str, Any]:
    """Versions 1 and 2 hold the kernels' own records."""
    task, episodes, settings = stored["tasks"][0], stored["episodes"], stored["settings"]
    first, stride, count = (int(task[name]) for name in ("first_deal", "deal_stride", "deal_count"))
    listed = tuple(stored["_listed_deals"].tolist())
    moves = np.maximum(episodes["remembered"] - 1, 0) * settings.no_repeat
    return {
        "step_limit": None if task["step_limit"] == _OLD_NO_LIMIT else int(task["step_limit"]),
        "deals": listed or range(first, first + stride * count, stride),
        "head_start": int(task["head_start"]),
        "boards": stored["boards"]["slots"][:, : board_size(settings.variant)],
        "counters": {name: episodes[name] for name in COUNTERS if name in episodes.dtype.names},
        "ended_illegally": episodes["status"] == _OLD_ILLEGAL,
        "last_actions": episodes["actions"][:, : episodes["played"].max()],
        "changes": _old_changes(stored, moves),
    }


def _old_changes(stored: dict[str, Any], counts: Array) -> Array:
    changes = np.zeros((len(counts), counts.max(), 2), np.int8)
    for game in np.flatnonzero(counts):
        count = counts[game]
        if "keys" in stored:  # Version 1 holds what every card lay on, in every position.
            unders = stored["keys"][game, : count + 1].view(np.int8)
            cards = (unders[:-1] != unders[1:]).argmax(axis=1)
            left = unders[np.arange(count), cards]
        else:
            log = stored["histories"][game, ::-1][1 : count + 1]
            cards, left = log >> 8 & 63, log & 63
        changes[game, :count] = np.stack([cards, left], axis=1)
    return changes
