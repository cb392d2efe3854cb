"""Score a function from text to text, such as a language model. Put yours in the place of `guess`.

python experiments/examples/text_agent.py
"""

import random
from collections.abc import Callable, Iterable
from typing import Any

from solitaire_env import Position, Report, evaluate

RULES = """You are playing FreeCell. Win by moving all cards home, each suit from ace to king.
The last card of a column can go home, to an empty cell, to an empty column, or onto a card that is
one rank higher and of the other colour. A cell's card can go home or to a column. A run of such
cards moves as one if there are enough empty cells and columns. Safe cards go home by themselves.
A move is a source and a destination: columns are 1 to 8, cells are a to d, and h is home.
So 3a moves the last card of column 3 to cell a. End your answer with one move on a line of its own.
Below, T is ten, - is an empty cell, and the lines that begin with ':' are columns 1 to 8.
"""


def prompt(position: Position) -> str:
    return f"{RULES}\n{position}"


def score(answer: Callable[[str], str], deals: Iterable[int]) -> Report:
    def text_agent(observations: Any, masks: Any, context: Any) -> list[int]:
        actions = []
        for position, mask in zip(context.positions, masks, strict=True):
            last_line = answer(prompt(position)).strip().rpartition("\n")[2]
            # An answer that is unreadable or illegal costs a step, and is counted.
            actions.append(position.action_for(last_line, mask))
        return actions

    # One game at a time: with `out=` and `resume=True`, a failed call then loses only that game.
    return evaluate(
        text_agent,
        "HalfCell-v0",
        deals,
        batch_size=1,
        max_episode_steps=200,
        auto_play=True,
        prune_symmetric=True,
    )


def guess(prompt: str) -> str:
    return f"Let me think.\n{random.choice('12345678abcd')}{random.choice('12345678abcdh')}"


if __name__ == "__main__":
    print(score(guess, range(32_001, 32_006)))
