"""A beam search on `Position` and `observe`. Put a learned value in the place of `value`.

python experiments/examples/tree_search.py
"""

from typing import Any

import numpy as np

from solitaire_env import Position, observation_layout, observe

GAME, WIDTH, DEPTH = "EightOff-v0", 30, 200
FIELDS = observation_layout(GAME)


def value(features: Any) -> Any:
    """Cards home, empty cells and long runs are good. Deeply buried low cards are bad."""
    gaps = features[:, FIELDS["card_gaps"]]  # by position, column and depth
    burial = ((gaps > 0) * (1 - gaps) ** 4 * np.arange(gaps.shape[2])).sum(axis=(1, 2))
    cards_home, empty_cells = (
        features[:, FIELDS[name][0]] for name in ("cards_home", "empty_cells")
    )
    return (
        104 * cards_home
        + 12 * empty_cells
        + 13 * features[:, FIELDS["run"]].sum(axis=1)
        - burial / 2
    )


def search(start: Position) -> list[int] | None:
    beam: dict[Position, list[int]] = {start: []}
    seen = {start.canonical()}
    for _ in range(DEPTH):
        children = {}
        for position, path in beam.items():
            for action in position.legal_actions():
                child = position.play(action)
                if child.is_won:
                    return [*path, action]
                if (key := child.canonical()) not in seen:
                    seen.add(key)
                    children[child] = [*path, action]
        if not children:
            break
        positions = list(children)
        features, _masks = observe(positions)
        beam = {positions[i]: children[positions[i]] for i in np.argsort(-value(features))[:WIDTH]}
    return None


if __name__ == "__main__":
    for deal in range(32_001, 32_006):
        actions = search(Position.deal(GAME, deal))
        print(f"deal {deal}:", "not won" if actions is None else f"won in {len(actions)} moves")
