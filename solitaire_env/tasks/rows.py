"""Text tasks as rows of data."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from typing import Any

from tqdm import tqdm

from solitaire_env import checks
from solitaire_env.envs.single import SolitaireEnv
from solitaire_env.game.deals import DEALS, deal_numbers
from solitaire_env.game.text.prompt import write_prompt
from solitaire_env.game.variants import game_id
from solitaire_env.tasks import puzzles
from solitaire_env.tasks.scoring import TASK_VERSION
from solitaire_env.wrappers.text import TextWrapper


def text_tasks(
    kind: str, split: str, *, count: int | None = None, seed: int = 0
) -> list[dict[str, Any]]:
    """Tasks for a language model, which `score_reply` scores. The rungs take turns in the list.

    Args:
        kind: "win" asks for a whole solution, and "fork" which of two moves keeps the win.
        split: "test" or "validation", which are frozen, or "train", which shares no position with
            them.
        count: How many "train" tasks to make, up to 1,000,000.
        seed: Chooses the "train" tasks. A larger `count` only adds to them.

    Returns:
        Dicts of text and integers. "id", "rung" and "prompt" state the task, "solution" is a reply
        that earns 1, and the other keys are for `score_reply`.

    Raises:
        ValueError: An argument is not allowed, or `count` or `seed` is given for a frozen split.

    Example:
        >>> [task["rung"] for task in text_tasks("win", "validation")[:7]]
        [1, 2, 3, 4, 5, 6, 1]
    """
    kind = checks.one_of("kind", kind, puzzles.RUNGS)
    if checks.one_of("split", split, [*puzzles.FROZEN_SPLITS, "train"]) == "train":
        count = checks.whole_number('for "train", count', count, 0, 10**6)
        chosen = _fresh(kind, checks.whole_number("seed", seed, 0))
    elif count is not None or seed:
        raise ValueError(f"{split!r} is frozen, so it takes no count or seed; slice its list")
    else:
        chosen = puzzles.frozen(kind, split)
    bar = tqdm(islice(chosen, count), total=count, unit="task", leave=False, disable=None, delay=2)
    # The parity of the bits is balanced on each rung and game, and has no period to fall in with.
    return [_row(kind, puzzle, n.bit_count() % 2 == 1) for n, puzzle in enumerate(bar)]


def _fresh(kind: str, seed: int) -> Iterator[puzzles.Puzzle]:
    rng, find = random.Random(seed), puzzles.find_win if kind == "win" else puzzles.find_fork
    frozen = (puzzle for split in puzzles.FROZEN_SPLITS for puzzle in puzzles.frozen(kind, split))
    taken = {puzzle.start.canonical() for puzzle in frozen}
    streams = [map(partial(find, rung), _deals(kind, rung, rng)) for rung in puzzles.RUNGS[kind]]
    for stream in cycle(streams):
        puzzle = next(each for each in stream if each and each.start.canonical() not in taken)
        taken.add(puzzle.start.canonical())
        yield puzzle


def _deals(kind: str, rung: puzzles.Rung, rng: random.Random) -> Iterator[int]:
    if kind == "fork":  # The frozen ones are from hard deals too.
        hard = deal_numbers("hard-train", rung.rules)
        yield from rng.sample(hard, len(hard))
    while True:
        yield rng.choice(DEALS["train"])


def _row(kind: str, puzzle: puzzles.Puzzle, loser_first: bool) -> dict[str, Any]:
    rung, deal, start, moves, losing_move = puzzle
    if kind == "win":
        prompt, _ = TextWrapper(SolitaireEnv(rung.rules), 1).reset(options={"position": start})
    else:
        pair = [losing_move, *moves] if loser_first else [*moves, losing_move]
        named = " and ".join(f"{move} ({start.describe(start.parse_move(move))})" for move in pair)
        question = f"Of the moves {named}, one loses the game, and after the other it can still be "
        question += "won. Answer with only the one that keeps the win."
        prompt = write_prompt(rung.rules, start._piles(), news=question)
    game = game_id(rung.rules)
    return {
        "id": f"{kind}-{rung.number}-{game.removesuffix('-v0')}-{deal}",
        "rung": rung.number,
        "prompt": prompt,
        "solution": f"<answer>{' '.join(moves)}</answer>",
        "losing_move": losing_move,
        "game": game,
        "columns": rung.rules.columns,
        "cells": rung.rules.cells,
        "deal": deal,
        "board": str(start),
        "format_version": TASK_VERSION,
    }
