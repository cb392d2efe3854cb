"""A complete entry to the search track. Put a network in the place of `distance`.

python experiments/examples/tree_search.py --deals 100
cd experiments/examples
solitaire benchmark EightOff-v0 --agent tree_search:entry --track search --validation
"""

import argparse
import heapq
from itertools import count
from typing import Any

from solitaire_env import DEALS, Agent, Variant, evaluate, observation_layout, observe

BUDGET = 1_000  # expansions in a deal
GIVE_UP = 0  # No mask allows this pair action, so on_illegal="terminate" ends the game.
FIELD = observation_layout("EightOff", "cards")


def distance(rules: Variant, boards: Any) -> Any:
    """A guess at how far each board is from a win: cards left, out of order, and in the way."""
    cards, _ = observe(boards, "cards", game=rules)
    field = {name: cards[..., place] for name, place in FIELD.items()}
    misplaced = field["in_play"] - field["on_parent"] - field["on_floor"] - field["in_cell"]
    buried = 32 * field["covering"] * field["inverse_gap"] ** 2
    return (field["in_play"] + 2 * misplaced + 1.5 * field["in_cell"] + buried).sum(axis=1)


def search(rules: Variant, start: Any, row: int, context: Any) -> list[int]:
    """The actions of a win, last one first, or none. Expansions count against `row`'s game."""
    queue: list[tuple[float, int, Any, list[int]]] = [(0, 0, start, [])]
    order, seen = count(1), set()
    for _ in range(BUDGET):
        if not queue:
            break
        *_, board, line = heapq.heappop(queue)
        children = context.expand(row, board[None])
        seen.update(children.parent_keys)
        for child, guess in enumerate(distance(rules, children.boards)):
            longer = [children.actions[child], *line]
            if children.won[child]:
                return longer
            if children.keys[child] not in seen:
                seen.add(children.keys[child])
                heapq.heappush(queue, (guess, next(order), children.boards[child], longer))
    return []


def policy_for(rules: Variant) -> Any:
    plans: dict[int, list[int]] = {}

    def policy(boards: Any, masks: Any, context: Any) -> list[int]:
        for row in context.episode_starts.nonzero()[0]:
            plans[context.slots[row]] = search(rules, boards[row], row, context)
        return [plans[slot].pop() if plans[slot] else GIVE_UP for slot in context.slots]

    return policy


KEYWORDS = {"observation": "board", "auto_play": True, "on_illegal": "terminate"}
entry = Agent("best-first", policy_for, KEYWORDS, samples=False)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Try the entry on validation deals.")
    parser.add_argument("game", nargs="?", default="EightOff-v0")
    parser.add_argument("--deals", type=int, default=20)
    options = parser.parse_args()
    print(evaluate(entry, options.game, DEALS["validation"][: options.deals]))
