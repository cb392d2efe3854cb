"""Whether a game can still be won, for many positions and all their actions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.core.batch import load_boards
from solitaire_env.envs.observations import card_actions, positions_or_boards
from solitaire_env.game import encoding
from solitaire_env.game.layouts import ACTIONS, Actions
from solitaire_env.game.position import Position, require_position, trusted_position
from solitaire_env.game.variants import Variant
from solitaire_env.solver.best_first import Search
from solitaire_env.solver.kernels import labels as kernels
from solitaire_env.solver.kernels import search
from solitaire_env.solver.kernels.labels import LOST, PENDING, UNDECIDED, WINNABLE
from solitaire_env.solver.kernels.plans import PLAN
from solitaire_env.solver.solutions import DEFAULT_MAX_STATES, Verdict, checked_limits, solve

_LABELS = {search.FOUND: WINNABLE, search.EXHAUSTED: LOST, search.FULL: UNDECIDED}
_SMALL_TABLES = 2**16  # Larger ones slow every search, so they are kept only for a while:
_STATES_FOR_A_SEARCH = 256  # one more search for so many positions that a large one stored.
_CHUNK = 1024  # the positions of one kernel call, which Ctrl-C waits for


def action_verdicts(position: Position, max_states: int = DEFAULT_MAX_STATES) -> dict[int, Verdict]:
    """For each legal action, whether the game can still be won after it.

    It calls `solve` on each distinct outcome. For many positions, `action_labels` is far faster.

    Args:
        position: Any position, under any rules.
        max_states: The positions that one search may store.

    Returns:
        "winnable", "lost" or "unknown", by action.

    Raises:
        ValueError: `position` is not a `Position`, or `max_states` is out of range.

    Example:
        >>> from solitaire_env import Position
        >>> set(action_verdicts(Position.deal("EightOff", 465)).values())
        {'lost'}
    """
    checked_limits(max_states)
    after = {a: position.play(a).canonical() for a in require_position(position).legal_actions()}
    verdicts = {child: solve(child, max_states).verdict for child in set(after.values())}
    return {action: verdicts[child] for action, child in after.items()}


def action_labels(
    positions: Iterable[Position] | ArrayLike,
    max_states: int = DEFAULT_MAX_STATES,
    *,
    game: str | Variant | None = None,
    actions: Actions = "pairs",
) -> NDArray[np.int8]:
    """For each position and action, whether the game can still be won after that action.

    The labels are the solver's verdicts under the positions' rules, whatever helps an environment
    has. Positions share their searches, so pass a game's positions in one call, in order of play.

    Args:
        positions: One or more positions under the same rules, or an array of "board" observations.
        max_states: The positions that one search may store before it gives up.
        game: An id or a `Variant`. Boards need it, since they do not say their rules.
        actions: The action space of the labels: "pairs" or "cards".

    Returns:
        An int8 array of shape (positions, actions), or with the boards' leading axes: 1 if the game
        can still be won, -1 if it cannot, and 0 if the action is illegal or the search gave up.

    Raises:
        ValueError: There is no position, an item is not a `Position`, the rules are mixed, or
            another argument is out of range.

    Example:
        >>> from solitaire_env import Position, action_labels
        >>> labels = action_labels([Position.deal("EightOff", 1), Position.deal("EightOff", 465)])
        >>> labels.shape
        (2, 272)
        >>> (labels == 1).any(axis=1)  # Deal 465 cannot be won.
        array([ True, False])
    """
    variant, codes, axes = positions_or_boards(positions, game)
    labels, _ = label_codes(variant, codes, actions, max_states)
    return labels.reshape(*axes, labels.shape[1])


def label_codes(
    variant: Variant, codes: Array, actions: Actions, max_states: int
) -> tuple[Array, Array]:
    """For rows of checked "board" observations: the labels of their actions, and their own."""
    count = ACTIONS[checks.one_of("actions", actions, ACTIONS)].count(variant)
    oracle = Oracle(variant, 1, True, max_states)
    boards = encoding.new_boards(variant, min(len(codes), _CHUNK))
    labels, winnable = np.empty((len(codes), count), np.int8), np.empty(len(codes), np.int8)
    for start in range(0, len(codes), _CHUNK):
        rows = slice(start, start + _CHUNK)
        load_boards(boards, codes[rows])
        found = oracle.label(boards, np.arange(len(codes[rows])))
        winnable[rows], by_action = found[:, -1], found[:, :-1]
        if actions == "cards":  # An illegal one stands for pair action 0, which is illegal too.
            by_action = np.take_along_axis(by_action, card_actions(variant, codes[rows]), axis=1)
        labels[rows] = by_action
    return labels, winnable


class Oracle:
    """Labels for games in play. Each game's last position and plans make its next labels cheap.

    Args:
        variant: The rules.
        games: How many games to remember. With one, it follows the rows of each call in turn.
        labels_actions: Whether to label the actions too.
        max_states: The positions that one search may store.
    """

    def __init__(self, variant: Variant, games: int, labels_actions: bool, max_states: int) -> None:
        self._arguments = variant, games, labels_actions, max_states
        self._variant, self._max_states = variant, checked_limits(max_states)[0]
        self._pending = np.full((1, variant.num_actions * labels_actions + 1), PENDING, np.int8)
        self._plans = np.zeros((games, (kernels.PLANS if labels_actions else 1) + 1), PLAN)
        self._codes = np.empty(encoding.board_size(variant), np.int8)
        self._memory = (
            encoding.new_boards(variant, games),
            np.full(games, PENDING, np.int8),
            self._plans,
            encoding.new_boards(variant, kernels.TABLE_ROWS),
            np.empty(1, kernels.SCRATCH),
            self._codes,
        )
        self._search: Search | None = None
        self._searches_to_keep = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Oracle, self._arguments  # What it remembers only saves time, and can be large.

    def label(self, boards: Array, games: Array) -> Array:
        """A row for each of `boards[games]`: any labels of actions, and last the position's."""
        labels, row = self._pending.repeat(len(games), 0), 0
        while True:
            row, action, plan = kernels.label_boards(boards, games, row, *self._memory, labels)
            if row == kernels.FINISHED:
                return labels
            labels[row, action] = self._searched(min(games[row], len(self._plans) - 1), plan)

    def _searched(self, game: int, plan: int) -> int:
        """The label of the position that the kernel asked about. A win becomes that plan."""
        variant = self._variant
        position = trusted_position(variant, self._codes.tobytes())
        current, self._search = self._search, None  # so that an interrupted search is not reused
        if current is None:
            current = Search(position, self._max_states)
        else:
            current.restart(position)
        kept, outcome = current.stored, current.run()
        if outcome == search.FOUND:
            steps = self._plans["steps"][game, plan]
            self._plans["length"][game, plan] = current.write_steps(steps)
        earned = (current.stored - kept) // _STATES_FOR_A_SEARCH
        self._searches_to_keep = max(self._searches_to_keep - 1, earned)
        is_earning = self._searches_to_keep > 0 and current.stored <= self._max_states
        if is_earning or len(current.tables.keys) <= _SMALL_TABLES:
            self._search = current
        return _LABELS[outcome]
