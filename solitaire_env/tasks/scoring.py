"""What a reply to a text task earns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from solitaire_env import files
from solitaire_env.core.board import DECK_SIZE
from solitaire_env.game.position import Position, answered_action
from solitaire_env.game.text.answer_text import read_answer
from solitaire_env.game.text.move_text import write_pair
from solitaire_env.game.variants import Variant
from solitaire_env.wrappers.text import TextWrapper

TASK_VERSION = 1
_KEYS = {"id", "solution", "losing_move", "game", "columns", "cells", "board"}


@dataclass(frozen=True)
class ReplyScore:
    """What `score_reply` gives.

    Attributes:
        solved: Whether the reply wins the game, or chooses the move of a fork that keeps the win.
        reward: From 0 to 1.
        answer: "played", "unreadable", or "illegal" if a move failed or is not one of a fork's two.
        moves: How many moves were played.
    """

    solved: bool
    reward: float
    answer: str
    moves: int


def score_reply(task: Mapping[str, Any], reply: str | None) -> ReplyScore:
    """Score a model's reply to a task. It keeps no state, and no text makes it raise.

    A win earns 0.5 + 0.5 * (the moves of the task's solution / the moves written), at most 1. Any
    other reply earns 0.25 * the share of the cards in play that it sent home. A fork earns 1 or 0.

    Args:
        task: A row of `text_tasks`.
        reply: The whole reply, reasoning included. None is unreadable.

    Raises:
        ValueError: `task` is no such row, or `reply` is neither text nor None.

    Example:
        >>> from solitaire_env import text_tasks
        >>> task = text_tasks("win", "validation")[0]
        >>> score_reply(task, task["solution"]).reward, score_reply(task, "I give up.").answer
        (1.0, 'unreadable')
    """
    files.check_version("the task", task, TASK_VERSION)
    if lacking := _KEYS.difference(task):
        raise ValueError(f"the task lacks {min(lacking)!r}; give a whole row of text_tasks")
    if not isinstance(reply, str | None):
        raise ValueError(f"a reply is text or None, not {type(reply).__name__}: pass its content")
    if task["id"].startswith("fork"):
        return _score_fork(task, reply or "")
    attempt = Attempt(task, turns=1)
    attempt.play(reply or "")
    return attempt.score()


class Attempt:
    """A "win" task in play, through `TextWrapper`."""

    def __init__(self, task: Mapping[str, Any], turns: int) -> None:
        self._start, self._shortest = start_of(task), len(read_answer(task["solution"]))
        game = gym.make(task["game"], game=self._start.variant)
        self._counter: Any = gym.wrappers.RecordEpisodeStatistics(game)
        self._env = TextWrapper(self._counter, turns)
        self.prompt, self._info = self._env.reset(options={"position": self._start})
        self.is_over, self._written = False, 0

    def play(self, reply: str) -> str:
        """Play a reply, and say whether it was "played", "illegal" or "unreadable"."""
        # Moves after the win count too, so that no padding is free.
        self._written = self._counter.episode_lengths + len(read_answer(reply))
        self.prompt, _, terminated, truncated, self._info = self._env.step(reply)
        self.is_over = terminated or truncated
        return str(self._info["answer"])

    def score(self) -> ReplyScore:
        solved, before = self._info["is_success"], self._start.cards_home
        if solved:
            reward = 0.5 + 0.5 * min(1, self._shortest / self._written)
        else:
            reward = 0.25 * (self._info["cards_home"] - before) / (DECK_SIZE - before)
        return ReplyScore(solved, reward, self._info["answer"], self._counter.episode_lengths)


def start_of(task: Mapping[str, Any]) -> Position:
    rules = Variant.of(task["game"], columns=task["columns"], cells=task["cells"])
    return Position.parse(rules, task["board"])


def _score_fork(task: Mapping[str, Any], reply: str) -> ReplyScore:
    start, moves = start_of(task), read_answer(reply)
    try:
        (move,) = moves
        action = answered_action(start, move, range(start.variant.piles + 1))
        chosen = write_pair(start.variant, action)
    except ValueError:
        chosen = None
    solved = chosen == read_answer(task["solution"])[0].notation
    if solved or chosen == task["losing_move"]:
        return ReplyScore(solved, float(solved), "played", 1)
    return ReplyScore(False, 0.0, "illegal" if moves else "unreadable", 0)
