"""The positions along each deal's win, and random walks away from them."""

from collections.abc import Iterator, Sequence

import numpy as np
from tqdm import tqdm

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.core import stateless
from solitaire_env.core.rules import MAX_MOVES
from solitaire_env.envs.model import expand
from solitaire_env.game import encoding
from solitaire_env.game.position import Position, stack_codes
from solitaire_env.game.variants import Variant

_LONGEST_WALK = 3
_MOST_DEALS = 100_000  # The results stay in memory.


def each_start(
    variant: Variant, starts: Sequence[int | Position], progress: bool | None = None
) -> Iterator[tuple[int, Position]]:
    """Each one's deal number or 0, and its position. Long work shows a bar on a terminal."""
    if len(starts) > _MOST_DEALS:
        raise ValueError(
            f"{len(starts):,} deals are too many; take at most {_MOST_DEALS:,} at a time, "
            'such as DEALS["train"][:1000]'
        )
    hidden = None if progress is None else not checks.flag("progress", progress)
    for start in tqdm(starts, unit="deal", leave=False, disable=hidden, delay=0 if progress else 2):
        yield (0, start) if isinstance(start, Position) else (start, Position.deal(variant, start))


def generator_for(start: Position, seed: int) -> np.random.Generator:
    """Each start has its own, so that what it gives does not depend on the others."""
    return np.random.default_rng([seed, *stack_codes([start])[0].tolist()])


def boards_around(
    start: Position, actions: Sequence[int], strays: int, rng: np.random.Generator
) -> Array:
    """The board before each action, or the start's if there is none, each followed by its strays.

    A walk never makes the last move of a win, and ends early where it has no other.
    """
    line = stack_codes([start]).repeat(max(1, len(actions)), axis=0)
    table, moves = encoding.new_boards(start.variant), np.empty(MAX_MOVES, np.int16)
    for before, action, after in zip(line, actions, line[1:], strict=False):
        stateless.play_action(table, before, action, moves, after)
    boards = line.repeat(1 + strays, axis=0)
    lengths = rng.integers(1, _LONGEST_WALK + 1, len(boards))
    lengths[:: 1 + strays] = 0
    for step in range(lengths.max()):
        walking = np.flatnonzero(lengths > step)
        children = expand(start.variant, boards[walking])
        shuffled = rng.permutation(np.flatnonzero(~children.won))
        parents, firsts = np.unique(children.parents[shuffled], return_index=True)
        boards[walking[parents]] = children.boards[shuffled[firsts]]
    return boards
