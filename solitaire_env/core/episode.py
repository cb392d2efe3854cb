"""All episode logic: deal streams, helps, rewards and endings."""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.core import seen
from solitaire_env.core.board import Array, Board
from solitaire_env.core.compiler import helper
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

PLAYING, WON, EMPTY_MASK, ILLEGAL = range(4)

TASK = np.dtype(
    [
        ("first_deal", np.int64),  # a range of deals, unless they are listed in an array
        ("deal_stride", np.int64),
        ("deal_count", np.int64),
        ("head_start", np.int64),
        ("step_limit", np.int64),
        ("illegal_reward", np.float64),
        ("rewards_cards", np.bool_),
        ("illegal_ends", np.bool_),
        ("auto_play", np.bool_),
        ("prune_symmetric", np.bool_),
        ("no_repeat", np.bool_),
    ],
    align=True,
)

EPISODE = np.dtype(
    [
        ("stream", np.uint64),  # the state of this game's SplitMix64
        ("deal", np.int64),
        ("steps", np.int64),
        ("remembered", np.int32),  # positions in the `no_repeat` set
        ("status", np.int8),
        ("is_over", np.bool_),  # terminated or truncated
        ("was_illegal", np.bool_),
        ("played", np.int8),
        ("listed", np.int16),
        ("moves", np.int16, MAX_MOVES),  # the first `listed` are the moves in the mask
        ("actions", np.int16, 53),  # the first `played` were made by the last step
    ],
    align=True,
)


@helper
def draw_deal(task: Task, listed_deals: Array, episode: Episode) -> int:
    episode.stream += np.uint64(0x9E3779B97F4A7C15)
    bits = episode.stream
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    choice = np.int64((bits ^ bits >> np.uint64(31)) % np.uint64(task.deal_count))
    if len(listed_deals):
        return int(listed_deals[choice])
    return int(task.first_deal + choice * task.deal_stride)


@helper
def begin(task: Task, board: Board, episode: Episode, keys: Array, index: Array, deal: int) -> None:
    """Start an episode on a board that has been laid out."""
    _forget_history(episode, keys, index)
    episode.deal = deal
    episode.steps = 0
    episode.status = PLAYING
    episode.is_over = False
    episode.was_illegal = False
    episode.played = 0
    _offer_moves(task, board, episode, keys, index)


@helper
def _forget_history(episode: Episode, keys: Array, index: Array) -> None:
    seen.forget(keys, index, episode.remembered)
    episode.remembered = 0


@helper
def _offer_moves(task: Task, board: Board, episode: Episode, keys: Array, index: Array) -> None:
    """List the moves of a position that has just been reached, as the helps allow."""
    episode.listed = list_moves(board, episode.moves, task.prune_symmetric)
    if not task.no_repeat:
        return
    seen.add(keys, index, board.words, seen.find(keys, index, board.words), episode.remembered)
    episode.remembered += 1
    if task.auto_play and safe_move(board) != NO_MOVE:
        return  # A first position: any move sends a card home, so none can repeat.
    kept = 0
    for number in range(episode.listed):
        move = episode.moves[number]
        episode.moves[kept] = move
        kept += not _repeats(board, move, keys, index)
    episode.listed = kept


@helper
def _repeats(board: Board, move: int, keys: Array, index: Array) -> bool:
    _, destination, _ = unpack(move)
    if destination == board.piles:
        return False
    # A move changes one byte of the key, so there is no need to play it.
    head = head_of(board, move)
    support = board.under[head]
    board.under[head] = support_at(board, destination)
    bucket = seen.find(keys, index, board.words)
    board.under[head] = support
    return bool(index[bucket])


@helper
def move_for(board: Board, episode: Episode, action: int) -> int:
    """The move in the mask that `action` stands for, or NO_MOVE."""
    for number in range(episode.listed):
        if action_of(board, episode.moves[number]) == action:
            return int(episode.moves[number])
    return NO_MOVE


@helper
def advance(
    task: Task, board: Board, episode: Episode, keys: Array, index: Array, action: int
) -> float:
    """Take one step of a running episode, and return its reward."""
    move = move_for(board, episode, action)
    episode.steps += 1
    episode.played = 0
    episode.was_illegal = move == NO_MOVE and episode.listed > 0
    reward = 0.0
    if move != NO_MOVE:
        were_home = board.cards_home
        play(board, move)
        episode.actions[0] = action
        episode.played = play_safe_moves(board, episode.actions, 1) if task.auto_play else 1
        if task.no_repeat and board.cards_home > were_home:
            _forget_history(episode, keys, index)  # No card comes back, so none of it can recur.
        _offer_moves(task, board, episode, keys, index)
        reward = task.rewards_cards * (board.cards_home - were_home) / 52 + (board.cards_home == 52)
    elif episode.was_illegal:
        reward = task.illegal_reward
        if task.illegal_ends:
            episode.status = ILLEGAL
            episode.listed = 0
    if episode.listed == 0 and episode.status == PLAYING:
        episode.status = WON if board.cards_home == 52 else EMPTY_MASK
    episode.is_over = (episode.status != PLAYING) | (episode.steps >= task.step_limit)
    return reward
