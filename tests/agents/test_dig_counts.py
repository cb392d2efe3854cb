"""The dig counts beside a naive twin, which moves cards between lists."""

import copy

import numpy as np
from hypothesis import assume, given, settings
from solitaire_agents.networks.card_inputs import TOKEN_SIZE, card_inputs
from solitaire_agents.networks.dig_counts import count_digs
from support import positions

from solitaire_env import Position, observe

KINGS = range(52, 56)


class Table:
    def __init__(self, position):
        self.columns = [list(column) for column in position.columns]
        self.parked = {card for card in position.cells if card}
        self.cells = len(position.cells)
        self.wanted = [4 * (rank + 1) + suit for suit, rank in enumerate(position.foundations)]
        self.built = set()  # Where these lie is not tracked: they stay within reach.
        self.kings_built = self.home = 0

    @property
    def empty_cells(self):
        return self.cells - len(self.parked)

    def can_build(self, card, dug):
        if card in KINGS:
            return sum(not column for column in self.columns) > self.kings_built
        tops = [c[-1] for number, c in enumerate(self.columns) if c and number != dug]
        return card + 4 in tops or card + 4 in self.built

    def settle(self, dug):
        while any(self.moves(card, dug) for card in sorted({*self.wanted, *self.parked})):
            pass
        return self

    def moves(self, card, dug):
        if card in self.wanted and card < 56 and not any(card in c[:-1] for c in self.columns):
            self.columns = [[other for other in c if other != card] for c in self.columns]
            self.wanted[card % 4] += 4
            self.home += 1
        elif card in self.parked and self.can_build(card, dug):
            self.built.add(card)
            self.kings_built += card in KINGS
        else:
            return False
        self.parked.discard(card)
        return True


def dig(start, number):
    table = copy.deepcopy(start).settle(number)
    fewest, rows = table.empty_cells, []
    for card in reversed(start.columns[number]):
        before, needs_cell = table.empty_cells, False
        if card in table.columns[number]:
            needs_cell = card not in table.wanted and not table.can_build(card, number)
            fewest = min(fewest, before - needs_cell)
            table.parked.add(table.columns[number].pop())
            table.settle(number)
        after, home = max(table.empty_cells, -3), min(table.home, 12)
        rows.insert(0, [max(before, -3), needs_cell, max(fewest, -3), fewest >= 0, after, home])
    for level, row in enumerate(rows):
        possible = [other for other in rows[: level + 1] if other[3]]
        row += [max([-3] + [o[4] for o in possible]), max([0] + [o[5] for o in possible])]
    return rows


def suit(table, card):
    own = set(range(table.wanted[card % 4], card + 1, 4))
    covering = {c[j] for c in table.columns for j in range(len(c)) if own & set(c[:j])} - own
    stuck = sum(not table.can_build(other, None) for other in covering)
    sequences = [
        next(n for n in range(14) if card + step * (n + 1) not in table.parked) for step in (-4, 4)
    ]
    return [max(table.empty_cells + len(own & table.parked) - stuck, -6), *sequences]


def naive_counts(position):
    table = Table(position)
    cards = [card for column in position.columns for card in column]
    rows = [row for number in range(len(table.columns)) for row in dig(table, number)]
    cards, rows = cards + [c for c in position.cells if c], rows + [[0] * 8] * len(table.parked)
    reach = copy.deepcopy(table).settle(None).empty_cells
    return [(*row, *suit(table, card), reach) for row, card in zip(rows, cards, strict=True)]


@given(positions())
@settings(max_examples=150)
def test_the_counts_equal_the_twins(position):
    assume(position.variant.build == "suit")
    counts = count_digs(position.variant, observe([position], "board")[0])
    assert counts.tolist() == naive_counts(position)


def test_they_can_be_left_out():
    position = Position.deal("EightOff", 1)
    batch = observe([position], "board")
    full, bare = (card_inputs(position.variant, *batch, digs).tokens for digs in (True, False))
    assert (full.shape, bare.shape) == ((52, TOKEN_SIZE + 12), (52, TOKEN_SIZE))
    np.testing.assert_array_equal(full[:, :TOKEN_SIZE], bare)
