"""The positions behind the text tasks: those that ship, and the search for more."""

import textwrap
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from solitaire_env import files
from solitaire_env.dead_ends.forks import Forks
from solitaire_env.envs.model import step_boards
from solitaire_env.envs.observations import observe
from solitaire_env.game.deals import BENCHMARK_GAMES
from solitaire_env.game.position import Position
from solitaire_env.game.text.move_text import write_pair
from solitaire_env.game.variants import Variant
from solitaire_env.solver.solutions import solve

FROZEN_SPLITS = ("test", "validation")
_WINS_FILE = Path(__file__).with_name("shipped") / "wins.json"
_FROZEN_FORKS = 100  # for each game and rung
_PLANLESS_TRIES, _PLANLESS_MOVES = 100, 200


class Rung(NamedTuple):
    number: int
    rules: Variant
    head_start: int = 0


RUNGS = {
    "win": [
        Rung(1, Variant.of("HalfCell", columns=4, cells=1), 9),
        Rung(2, Variant.of("HalfCell", columns=4, cells=1), 8),
        Rung(3, Variant.of("HalfCell", columns=5, cells=1), 7),
        Rung(4, Variant.of("HalfCell", columns=5, cells=2), 5),
        Rung(5, Variant.of("EightOff")),
        Rung(6, Variant.of("HalfCell")),
    ],
    "fork": [Rung(number, Variant.of(game)) for game in BENCHMARK_GAMES for number in (1, 2)],
}


class Puzzle(NamedTuple):
    rung: Rung
    deal: int
    start: Position
    moves: list[str]  # a win, or a fork's right move
    losing_move: str = ""


def frozen(kind: str, split: str) -> Iterator[Puzzle]:
    read = _frozen_wins if kind == "win" else _frozen_forks
    return chain.from_iterable(zip(*(read(rung, split) for rung in RUNGS[kind]), strict=True))


def _frozen_wins(rung: Rung, split: str) -> Iterator[Puzzle]:
    """The file has each deal's win with no spaces, since every move is two characters."""
    for deal, moves in files.read_shipped(_WINS_FILE)[split][str(rung.number)].items():
        start = Position.deal(rung.rules, int(deal), head_start=rung.head_start)
        yield Puzzle(rung, int(deal), start, textwrap.wrap(moves, 2))


def _frozen_forks(rung: Rung, split: str) -> Iterator[Puzzle]:
    return _forks_on(rung, Forks(rung.rules, f"hard-{split}"))


def find_fork(rung: Rung, deal: int) -> Puzzle | None:
    return next(_forks_on(rung, Forks(rung.rules, [deal])), None)


def _forks_on(rung: Rung, forks: Forks) -> Iterator[Puzzle]:
    for row in np.flatnonzero(forks.far == (rung.number == 2))[:_FROZEN_FORKS]:
        pair = [write_pair(rung.rules, action) for action in forks.actions[row]]
        losing_move = pair.pop(forks.losing[row])
        start = Position.from_observation(rung.rules, forks.boards[row])
        yield Puzzle(rung, int(forks.deals[row]), start, pair, losing_move)


def find_win(rung: Rung, deal: int, max_states: int = 20_000) -> Puzzle | None:
    """The deal with the shortest win that the solver finds, if it has one and needs a plan."""
    start = Position.deal(rung.rules, deal, head_start=rung.head_start)
    if solve(start, max_states).verdict != "winnable" or not _needs_a_plan(start, deal):
        return None
    win = solve(start, max_states, shorten=100, optimal=True).actions
    return Puzzle(rung, deal, start, [write_pair(rung.rules, action) for action in win])


def _needs_a_plan(start: Position, seed: int) -> bool:
    """Whether "home if possible, else at random" wins none of its tries."""
    rules, rng = start.variant, np.random.default_rng(seed)
    goes_home = np.arange(rules.num_actions) % (rules.piles + 1) == rules.piles
    boards, masks = (each.repeat(_PLANLESS_TRIES, axis=0) for each in observe([start], "board"))
    for _ in range(_PLANLESS_MOVES):
        actions = (masks * (1 + goes_home + rng.random(masks.shape))).argmax(axis=1)
        boards, masks, rewards, is_over = step_boards(rules, boards, actions)
        if (rewards > 1).any():
            return False
        boards, masks = boards[~is_over], masks[~is_over]
    return True
