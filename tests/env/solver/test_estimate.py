"""The solver's tallies, beside counts made the slow and obvious way."""

import numpy as np
import reference
from hypothesis import given
from hypothesis import strategies as st
from support import positions

from solitaire_env.compiler.decorators import kernel
from solitaire_env.core.board import CARD_END, load
from solitaire_env.game import encoding
from solitaire_env.game.position import stack_codes
from solitaire_env.solver.kernels import estimate

GONE = 99  # the depth of a card that is home or does not exist


def naive_counts(rules, state):
    columns = [column for column in state.columns if column]
    held = [card for card in state.cells if card]
    depths = {card: column[::-1].index(card) for column in columns for card in column}
    depths |= dict.fromkeys(held, 0)

    def nearest_parent(card):
        return min([depths[c] for c in depths if reference.fits(rules, card, c)], default=GONE)

    def breaks_in(column):
        pairs = [(card, column[:level]) for level, card in enumerate(column) if level]
        return [
            (card, under) for card, under in pairs if not reference.fits(rules, card, under[-1])
        ]

    def over_lower(pairs):
        return sum(any(low[0] < card[0] for low in under) for card, under in pairs)

    def over_suit(pairs):
        return sum(any(low < card and low[1] == card[1] for low in under) for card, under in pairs)

    def covering(gap):
        cards = [(rank + gap, suit) for suit, rank in enumerate(state.home)]
        return [depths[card] for card in cards if card in depths]

    cards = [(card, column[:level]) for column in columns for level, card in enumerate(column)]
    breaks = [pair for column in columns for pair in breaks_in(column)]
    last_breaks = [(column, breaks_in(column)[-1][0]) for column in columns if breaks_in(column)]
    empty_cells = state.cells.count(None)
    return {
        "BREAKS": len(breaks),
        "OVER_LOWER": over_lower(cards),
        "BREAKS_OVER_LOWER": over_lower(breaks),
        "OVER_SUIT": over_suit(cards),
        "BREAKS_OVER_SUIT": over_suit(breaks),
        "BREAKS_OVER_PARENT": sum(
            any(reference.fits(rules, card, low) for low in under) for card, under in breaks
        ),
        "BREAKING_KINGS": sum(card[0] == 13 for card, _ in breaks),
        "FLOOR_KINGS": sum(column[0][0] == 13 for column in columns),
        "BREAK_RISE": sum(max(card[0] - min(under)[0], 0) for card, under in breaks),
        "BURIAL": sum(13 - low[0] for _, under in breaks for low in under),
        "FLOOR_RANKS": sum(column[0][0] for column in columns),
        "SQUARED_HEIGHTS": sum(len(column) ** 2 for column in columns),
        "SORTED_COLUMNS": sum(
            [card[0] for card in column] == sorted(card[0] for card in column)[::-1]
            for column in columns
        ),
        "LOOSE_RUNS": sum(not breaks_in(column) and column[0][0] < 13 for column in columns),
        "ONE_BREAK_COLUMNS": sum(len(breaks_in(column)) == 1 for column in columns),
        "BUILT_ON_BREAKS": sum(depths[card] for _, card in last_breaks),
        "CARDS_LEFT": len(depths),
        "EMPTY_CELLS": empty_cells,
        "NO_EMPTY_CELL": empty_cells == 0,
        "ONE_EMPTY_CELL": empty_cells == 1,
        "EMPTY_COLUMNS": state.columns.count(()),
        "FULL_CELLS": len(held),
        "OVER_NEXT": sum(covering(1)),
        "OVER_NEAREST_NEXT": min([*covering(1), 8]),
        "OVER_SECOND": sum(covering(2)),
        "OVER_THIRD": sum(covering(3)),
        "HOME_SPREAD": max(state.home) - min(state.home),
        "CELL_GAPS": sum(rank - state.home[suit] for rank, suit in held),
        "CELL_KINGS": sum(rank == 13 for rank, _ in held),
        "PLACEABLE_CELLS": sum(nearest_parent(card) == 0 for card in held),
        "OVER_CELL_PARENTS": sum(min(nearest_parent(card), 6) for card in held),
        "PLACEABLE_RUNS": sum(nearest_parent(card) == 0 for _, card in last_breaks),
    }


@kernel
def count_child(boards, codes, destination, tallies, tallied, counts):
    load(boards[0], codes[0])
    load(boards[1], codes[1])
    estimate.update_tallies(boards[0], tallies, tallied)
    estimate.count(boards[1], boards[0], destination, tallies, counts)


@given(positions(), st.integers(0, 2**32))
def test_tallies_equal_naive_counts_as_a_search_jumps_about(start, seed):
    rules, rng, met = start.variant, np.random.default_rng(seed), [start]
    boards, counts = encoding.new_boards(rules, 2), np.empty(estimate.COUNTS, np.float32)
    tallies, tallied = np.zeros(estimate.TALLIES, estimate.TALLY), np.zeros(CARD_END, np.int8)
    for _ in range(8):
        parent = met[rng.integers(len(met) // 2, len(met))]
        if not parent.legal_actions():
            continue
        action = rng.choice(parent.legal_actions())
        child = parent.play(action)
        for home in child.safe_actions():
            child = child.play(home)
        met.append(child)
        codes = stack_codes([parent, child])
        count_child(boards, codes, rules.pair(action)[1], tallies, tallied, counts)
        expected = naive_counts(rules, reference.from_position(child))
        assert {name: counts[getattr(estimate, name)] for name in expected} == expected
        assert len(expected) == estimate.COUNTS
