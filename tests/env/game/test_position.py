import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import board, positions

from solitaire_env import Position, Variant, features_from_boards, observation_layout, observe
from solitaire_env.envs.settings import Settings


@given(positions())
@settings(max_examples=200)
def test_either_observation_gives_the_position_back(position):
    variant, seen = position.variant, {}
    for kind in ("board", "features"):
        (seen[kind],), (mask,) = observe([position], kind)
        assert seen[kind] in Settings(variant, observation=kind).observation_space()
        assert Position.from_observation(variant, seen[kind]) == position
        assert np.flatnonzero(mask).tolist() == position.legal_actions()
        places = np.concatenate([p.ravel() for p in observation_layout(variant, kind).values()])
        assert sorted(places) == list(range(len(seen[kind])))
    np.testing.assert_array_equal(features_from_boards(variant, seen["board"]), seen["features"])


@given(positions())
def test_features_say_what_their_names_say(position):
    variant, home = position.variant, position.foundations
    (features,), _ = observe([position])
    field = {name: features[places] for name, places in observation_layout(variant).items()}
    piles = [*position.columns, *((card,) if card else () for card in position.cells)]
    cover = {card: len(pile) - 1 - level for pile in piles for level, card in enumerate(pile)}

    def builds(card, parent):
        same_colour = (card % 4 in (1, 2)) == (parent % 4 in (1, 2))
        suits_fit = card % 4 == parent % 4 if variant.build == "suit" else not same_colour
        return parent // 4 == card // 4 + 1 and suits_fit

    def nearness(cards):
        return max((1 / (1 + cover[card]) for card in cards), default=0)

    for number, pile in enumerate(piles):
        if not pile:
            assert field["occupied"][number] == field["height"][number] == 0
            continue
        top, run = pile[-1], 1
        while run < len(pile) and builds(pile[-run], pile[-run - 1]):
            run += 1
        expected = {
            "gap": (top // 4 - home[top % 4]) / 13,
            "can_go_home": top // 4 == home[top % 4] + 1,
            "on_parent": run > 1,
            "blocks_suit": any(card < top and card % 4 == top % 4 for card in pile),
            "parent_nearness": nearness(card for card in cover if builds(top, card)),
            "child_nearness": nearness(card for card in cover if builds(card, top)),
            "height": len(pile) / 25,
            "run": run / 13,
            "home_nearness": nearness(card for card in pile if card // 4 == home[card % 4] + 1),
        }
        for name, value in expected.items():
            assert field[name][number] == pytest.approx(float(value)), name
    assert field["empty_cells"] == pytest.approx(position.cells.count(0) / 8)
    assert field["empty_columns"] == pytest.approx(position.columns.count(()) / 10)
    assert field["cards_home"] == pytest.approx(position.cards_home / 52)


@given(positions(), st.integers(0, 500), st.integers(-300, 300))
@settings(max_examples=400)
def test_a_damaged_board_never_reaches_a_kernel(position, place, value):
    codes = observe([position], "board")[0].astype(np.int64)
    before = codes[0, place % codes.shape[1]]
    codes[0, place % codes.shape[1]] = value
    if value == before:
        return
    with pytest.raises(ValueError, match="board 0 is not a position"):
        features_from_boards(position.variant, codes)


def test_equality_respects_the_order_of_piles_and_the_canonical_form_does_not():
    one, other = (
        board("HalfCell", ["KC", "KD QD"], "KH"),
        board("HalfCell", ["KD QD", "", "KC"], "- KH"),
    )
    assert one != other
    assert len({one.canonical(), other.canonical()}) == 1
    assert Position.deal("HalfCell", 1) == Position.deal("FreeCell-v0", 1)
    assert Position.deal("HalfCell", 1) != Position.deal("BakersGame", 1)


def test_positions_are_immutable_values():
    position = Position.deal("EightOff", 617)
    assert pickle.loads(pickle.dumps(position)) == copy.deepcopy(position) == position
    assert eval(repr(position)) == position
    with pytest.raises(AttributeError):
        position.variant = Variant.of("HalfCell")


def test_moves_in_words_and_notation():
    position = Position.deal("EightOff", 1)
    assert position.describe(position.parse_move("3B")) == "8D from column 3 to cell b"
    assert position.parse_move("1k") == position.parse_move("1i") == position.variant.action(0, 15)
    for text, reason in {
        "3a": "cell a already holds 6S",
        "b1": "cell b is empty",
        "ab": "from one cell to another",
        "1h": "6D cannot go home before AD",
        "12": "6D does not go on 8S",
        "h1": "no card comes back",
        "91": "no pile 9",
        "1": "not a move",
    }.items():
        with pytest.raises(ValueError, match=reason):
            position.parse_move(text)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Position.deal("EightOf", 1), "did you mean 'EightOff-v0'"),
        (lambda: Position.deal("EightOff", 0), "from 1 to 8589934591, not 0"),
        (lambda: Position.deal("EightOff", 2**33), "not 8589934592"),
        (lambda: Position.deal("EightOff", 1, head_start=13), "from 0 to 12, not 13"),
        (lambda: Position.deal("EightOff", 1).play(272), "from 0 to 271, not 272"),
        (lambda: Position.from_observation("EightOff", np.zeros(7)), r"shape \(7,\)"),
        (lambda: observe([]), "at least one"),
        (
            lambda: observe([Position.deal("EightOff", 1), Position.deal("HalfCell", 1)]),
            "other rules",
        ),
        (lambda: features_from_boards("EightOff", np.zeros((2, 3))), r"shape \(2, 3\)"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
