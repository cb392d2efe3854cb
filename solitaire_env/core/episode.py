"""All episode logic: deal streams, helps, rewards and endings."""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.compiler.decorators import helper
from solitaire_env.core.board import ANY_CARD, DECK_SIZE, Board, load
from solitaire_env.core.deal import deal
from solitaire_env.core.history import may_repeat, remember, repeats, start_history
from solitaire_env.core.rules import (
    MAX_MOVES,
    NO_MOVE,
    action_of,
    head_of,
    list_moves,
    play,
    play_safe_moves,
    safe_move,
    support_at,
    unpack,
)

Task: TypeAlias = Any  # one record of dtype TASK
Episode: TypeAlias = Any  # one record of dtype EPISODE
History: TypeAlias = Any  # an array, or None without `no_repeat`, whose code is then not compiled
# None where deals are drawn. Else the "board" observations to draw from, and the running totals of
# their weights, which end at WEIGHT_TOTAL, or are empty if all are as likely.
Starts: TypeAlias = Any

DRAW, HANDED_IN = -1, 0  # in place of a deal number
UNLISTED = -1  # in place of an index into the starts
WEIGHT_TOTAL = 2**53  # It divides 2**64, so that a draw below it has no bias.
PLAYING, WON, EMPTY_MASK, ILLEGAL = range(4)

_CARD_REWARDS = np.arange(DECK_SIZE + 1) / DECK_SIZE  # A table is quicker than a division.

TASK = np.dtype(
    [
        ("first_deal", np.int64),  # a range of deals, unless deals or boards are listed
        ("deal_stride", np.int64),
        ("deal_count", np.int64),
        ("head_start", np.int64),
        ("step_limit", np.int64),
        ("illegal_reward", np.float64),
        ("rewards_cards", np.bool_),
        ("illegal_ends", np.bool_),
        ("auto_play", np.bool_),
        ("prune_symmetric", np.bool_),
    ],
    align=True,
)

EPISODE = np.dtype(
    [
        ("stream", np.uint64),  # the state of this game's SplitMix64
        ("deal", np.int64),
        ("steps", np.int64),
        ("hash", np.int64),  # This and the next two belong to the history.
        ("remembered", np.int32),
        ("filter_words", np.int32),
        ("start_index", np.int32),
        ("status", np.int8),
        ("is_over", np.bool_),  # terminated or truncated
        ("was_illegal", np.bool_),
        ("played", np.int8),
        ("listed", np.int16),
        ("moves", np.int16, MAX_MOVES),  # the first `listed` are the moves in the mask
        ("actions", np.int16, DECK_SIZE + 1),  # the first `played` were made by the last step
    ],
    align=True,
)


@helper
def _draw(episode: Episode, count: int) -> int:
    """The next number below `count` from the game's stream. The constants are SplitMix64's."""
    episode.stream += np.uint64(0x9E3779B97F4A7C15)
    bits = episode.stream
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return int(np.int64(bits % np.uint64(count)))


@helper
def _draw_start(episode: Episode, count: int, totals: Array) -> int:
    if len(totals) == 0:
        return _draw(episode, count)
    drawn, low, high = _draw(episode, WEIGHT_TOTAL), 0, count - 1
    while low < high:  # to the first total that is above the number drawn
        middle = (low + high) // 2
        low, high = (low, middle) if totals[middle] > drawn else (middle + 1, high)
    return low


@helper
def begin(
    task: Task,
    board: Board,
    episode: Episode,
    history: History,
    listed_deals: Array,
    starts: Starts,
    dealt_cells: Array,
    number: int,
) -> None:
    """Start an episode from a deal, a DRAW or a board HANDED_IN. `offer_moves` must follow."""
    episode.start_index = UNLISTED
    if starts is not None:  # noqa: SIM102 (Numba drops a branch only on this test alone.)
        if number == DRAW:
            codes, totals = starts
            episode.start_index = _draw_start(episode, len(codes), totals)
            load(board, codes[episode.start_index])
            number = HANDED_IN
    if number == DRAW:
        if len(listed_deals):
            number = listed_deals[_draw(episode, len(listed_deals))]
        else:
            number = task.first_deal + _draw(episode, task.deal_count) * task.deal_stride
    if number != HANDED_IN:
        deal(board, number, task.head_start, dealt_cells, episode.actions)
    episode.deal = number
    episode.steps = 0
    episode.status = PLAYING
    episode.was_illegal = False
    episode.played = 0
    if history is not None:
        start_history(episode, history)


@helper
def reward_for(board: Board, were_home: int, rewards_cards: bool) -> float:
    """Of the move that led to `board`: 1/52 for each card that went home, and 1 for a win."""
    gained = rewards_cards * (board.cards_home - were_home)
    return float(_CARD_REWARDS[gained & ANY_CARD] + (board.cards_home == DECK_SIZE))


@helper
def advance(task: Task, board: Board, episode: Episode, history: History, move: int) -> float:
    """Make a listed move or NO_MOVE, and return the step's reward. `offer_moves` must follow."""
    episode.steps += 1
    episode.was_illegal = (move == NO_MOVE) & (episode.listed > 0)
    if move == NO_MOVE:
        episode.played = 0
        if episode.was_illegal and task.illegal_ends:
            episode.status = ILLEGAL
        return float(task.illegal_reward) if episode.was_illegal else 0.0
    were_home, card = board.cards_home, head_of(board, move)
    left = board.under[card]
    play(board, move)
    episode.actions[0] = action_of(board, move)
    episode.played = play_safe_moves(board, episode.actions, 1) if task.auto_play else 1
    if history is not None:
        if board.cards_home > were_home:
            start_history(episode, history)  # No card comes back, so none of it can recur.
        else:
            remember(episode, history, card, left, board.under[card])
    return reward_for(board, were_home, task.rewards_cards)


@helper
def offer_moves(task: Task, board: Board, episode: Episode, history: History) -> None:
    """List the moves that the helps allow, and end the episode if its step left none."""
    episode.listed = list_moves(board, episode.moves, task.prune_symmetric)
    if history is not None:  # noqa: SIM102 (Numba drops a branch only on this test alone.)
        # With a safe card left, as only at a first position, any move sends a card home.
        if not (task.auto_play and episode.played == 0 and safe_move(board) != NO_MOVE):
            _drop_repeats(board, episode, history)
    if episode.status == ILLEGAL:
        episode.listed = 0
    elif episode.listed == 0 and episode.steps:
        episode.status = WON if board.cards_home == DECK_SIZE else EMPTY_MASK
    episode.is_over = (episode.status != PLAYING) | (episode.steps >= task.step_limit)


@helper
def _drop_repeats(board: Board, episode: Episode, history: Array) -> None:
    kept = 0
    for number in range(episode.listed):
        move = episode.moves[number]
        _, destination, _ = unpack(move)
        card, support = head_of(board, move), support_at(board, destination)
        is_suspect = may_repeat(episode, history, board, card, support) & (
            destination != board.piles
        )
        episode.moves[kept] = move
        kept += not (is_suspect and repeats(episode, history, board, card, support))
    episode.listed = kept
