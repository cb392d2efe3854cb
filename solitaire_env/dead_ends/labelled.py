"""Positions with the solver's labels, as arrays for supervised learning and probing."""

from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.dead_ends.walks import boards_around, each_start, generator_for
from solitaire_env.envs.observations import card_actions
from solitaire_env.game import encoding
from solitaire_env.game.layouts import Actions
from solitaire_env.game.position import trusted_position
from solitaire_env.game.starts import Starts, start_set
from solitaire_env.game.text.move_text import twins
from solitaire_env.game.variants import Variant
from solitaire_env.solver.kernels.labels import WINNABLE
from solitaire_env.solver.oracle import label_codes
from solitaire_env.solver.solutions import DEFAULT_MAX_STATES, solve

_MOST_STRAYS = 100


@dataclass(frozen=True, eq=False)
class LabelledPositions:
    """What `labelled_positions` gives: arrays with a row for each position.

    Attributes:
        boards: Its "board" observation.
        deals: The deal that it came from, or 0 if it came from a position.
        winnable: 1 if it can be won, -1 if it cannot, and 0 if the search gave up.
        action_labels: The same for the position after each action, and 0 for an illegal one.
        actions: The first action of a win from here, or -1 if none is known.
        distances: The length of that win, moves home included, or -1.
    """

    boards: Array
    deals: Array
    winnable: Array
    action_labels: Array
    actions: Array
    distances: Array

    def __len__(self) -> int:
        return len(self.deals)


def labelled_positions(
    game: str | Variant,
    deals: Starts,
    *,
    strays: int = 1,
    shorten: int = 0,
    optimal: bool = False,
    actions: Actions = "pairs",
    seed: int = 0,
    max_states: int = DEFAULT_MAX_STATES,
    progress: bool | None = None,
) -> LabelledPositions:
    """The position before each action of the solver's wins, and others nearby, with exact labels.

    A deal with no known win gives its first position.

    Args:
        game: An id such as "EightOff-v0", or a `Variant`.
        deals: Up to 100,000: a named set, a range, or a list of deal numbers or of `Position`s.
        strays: How many rows follow each of those, up to 100. Each is one to three random moves
            away from it, so some are lost.
        shorten: As for `solve`. A width such as 10 gives shorter distances, and takes longer.
        optimal: Whether to make each distance the shortest, where `max_states` allows a proof.
        actions: The action space: "pairs" or "cards".
        seed: Of the strays. A deal's rows do not depend on the other deals.
        max_states: The positions that one search may store.
        progress: Whether to show a progress bar. None shows it for long work on a terminal.

    Raises:
        ValueError: The game is unknown, or another argument is out of range.

    Example:
        >>> rows = labelled_positions("HalfCell-v0", range(1_000_001, 1_000_021), actions="cards")
        >>> rows.action_labels.shape[1], np.unique(rows.winnable).tolist()
        (260, [-1, 1])
    """
    variant, seed = Variant.of(game), checks.whole_number("seed", seed, 0)
    strays = checks.whole_number("strays", strays, 0, _MOST_STRAYS)
    solver = partial(solve, max_states=max_states, shorten=shorten, optimal=optimal)
    stored = [bytearray() for _ in fields(LabelledPositions)]  # Unlike arrays, they grow in place.
    for deal, start in each_start(variant, start_set(deals, variant), progress):
        win = solver(start)
        boards = boards_around(start, win.actions, strays, generator_for(start, seed))
        labels, winnable = label_codes(variant, boards, actions, max_states)
        firsts, distances = np.full((2, len(boards)), -1)
        line = np.arange(len(win.actions)) * (1 + strays)
        firsts[line], distances[line] = win.actions, np.arange(len(line), 0, -1)
        winnable[line] = WINNABLE
        # The rest of a shortest win is shortest too. The rest of any other is still to be proven.
        is_settled = (distances > 0) & (not optimal or win.lower_bound == len(line))
        for row in np.flatnonzero((winnable == WINNABLE) & ~is_settled):
            own = solver(trusted_position(variant, boards[row].tobytes()))
            if own.verdict == "winnable" and not 0 < distances[row] <= len(own.actions):
                firsts[row], distances[row] = next(iter(own.actions), -1), len(own.actions)
        if actions == "cards":
            firsts = as_card_actions(variant, boards, firsts)
        labels[firsts >= 0, firsts[firsts >= 0]] = WINNABLE  # even where the oracle gave up
        arrays = boards, np.full(len(boards), deal), winnable, labels, firsts, distances
        for buffer, array in zip(stored, arrays, strict=True):
            buffer += array.tobytes()
    return LabelledPositions(*map(_shaped_like, stored, arrays))


def _shaped_like(buffer: bytearray, sample: Array) -> Array:
    return np.frombuffer(buffer, sample.dtype).reshape(-1, *sample.shape[1:])


def as_card_actions(variant: Variant, boards: Array, chosen: Array) -> Array:
    """The card action for each board's legal pair action. 0 gives an illegal one, and -1 stays."""
    pairs = card_actions(variant, boards)
    matches = pairs == chosen[:, None]
    # A card action stands for the move to the first empty pile, and a win may use a later one.
    for row in np.flatnonzero((chosen >= 0) & ~matches.any(axis=1)):
        piles = encoding.decode(variant, boards[row].tobytes())
        matches[row] = pairs[row] == twins(variant, piles, chosen[row])[0]
    return np.where(chosen < 0, -1, matches.argmax(axis=1))
