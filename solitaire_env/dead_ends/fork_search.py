"""What a fork is, and the search for a deal's forks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.dead_ends.walks import boards_around, each_start, generator_for
from solitaire_env.envs.model import expand
from solitaire_env.game import encoding
from solitaire_env.game.position import Position, stack_codes, trusted_position
from solitaire_env.game.starts import Starts
from solitaire_env.game.variants import Variant
from solitaire_env.jobs.runner import distinct_deals
from solitaire_env.solver.solutions import solve

NEAR, FAR = 30, 1_000  # the positions within reach after the losing move: at most, and at least
_MAX_STATES = 20_000  # A move that takes more to decide is passed over.
_OPENING, _STRAYS = 50, 3  # Later in a win, few moves can lose it.


def search_forks(variant: Variant, deals: Starts) -> dict[str, Array]:
    """The arrays of `Forks`, by name."""
    starts = each_start(variant, distinct_deals(deals, variant))
    board = np.int8, encoding.board_size(variant)
    kinds = {"deals": "i8", "boards": board, "actions": "2i8", "losing": "i8", "far": bool}
    rows = np.array([fork for start in starts for fork in _forks_from(*start)], [*kinds.items()])
    return {name: rows[name].copy() for name in kinds}


def _forks_from(deal: int, start: Position) -> list[tuple[Any, ...]]:
    """At most one near fork and one far one, from in and around the solver's win."""
    rng, win = generator_for(start, 0), solve(start, _MAX_STATES).actions
    found: dict[bool, tuple[Any, ...]] = {}
    for board in rng.permutation(boards_around(start, win[:_OPENING], _STRAYS, rng)):
        position = trusted_position(start.variant, board.tobytes())
        for keeps, loses in _split_pairs(position, rng):
            reached = positions_within_reach(position.play(loses), FAR + 1)
            if not NEAR < reached <= FAR and (far := reached > FAR) not in found:
                losing = int(rng.integers(2))
                actions = (keeps, loses) if losing else (loses, keeps)
                found[far] = deal, board, actions, losing, far
                break
        if len(found) == 2:
            break
    return [found[far] for far in sorted(found)]


def _split_pairs(position: Position, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
    """Matched moves, of which the first is proven to keep the win, and the second to lose it."""
    groups = _matched_moves(position)
    if not groups or solve(position, _MAX_STATES).verdict != "winnable":
        return
    for group in groups:
        by_verdict = defaultdict(list)
        for action in rng.permutation(group).tolist():
            by_verdict[solve(position.play(action), _MAX_STATES).verdict].append(action)
        yield from zip(by_verdict["winnable"], by_verdict["lost"], strict=False)


def _matched_moves(position: Position) -> list[list[int]]:
    """Groups of moves that nothing easy tells apart, and that no help would hide or add to."""
    if position.safe_actions():
        return []
    children = expand(position.variant, stack_codes([position]))
    replies = expand(position.variant, children.boards)
    undone = replies.parents[replies.keys == children.parent_keys[0]]
    distinct_moves = np.bincount(replies.parents, minlength=len(children.actions))
    rest = np.delete(np.stack([children.actions, distinct_moves], axis=1), undone, axis=0).tolist()
    times, groups = Counter(moves for _, moves in rest), defaultdict(list)
    for action, moves in rest:
        if times[moves] > 1 and not (child := position.play(action)).safe_actions():
            room = child.cells.count(0), child.columns.count(()), child.cards_home
            groups[room, moves, len(child.legal_actions())].append(action)
    return [group for group in groups.values() if len(group) > 1]


def positions_within_reach(position: Position, most: int) -> int:
    """Up to the order of piles, and with `position` itself. The count stops at `most`."""
    children = expand(position.variant, stack_codes([position]))
    seen = set(children.parent_keys.tolist())
    while len(children.keys) and len(seen) < most:
        new = {key: row for row, key in enumerate(children.keys.tolist()) if key not in seen}
        seen.update(new)
        children = expand(position.variant, children.boards[list(new.values())])
    return min(len(seen), most)
