from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from pysol_cards.cards import CardRenderer
from pysol_cards.deal_game import Game
from pysol_cards.random_base import RandomBase
from support import GAMES, OUTSIDE_NAMES, board, positions, random_actions

from solitaire_env import Position, SolitaireVectorEnv, Variant, observation_layout, observe, solve
from solitaire_env.core.batch import load_boards
from solitaire_env.core.board import NOWHERE
from solitaire_env.game.encoding import new_boards
from solitaire_env.game.position import cards_carried, trusted_position
from solitaire_env.game.supermoves import expand

NUMBERS = [1, 617, 11982, 32000, 2**31 - 1, 2**31, 3_000_000_000, 2**32 - 1, 2**32, 6 * 10**9]


@pytest.mark.parametrize(("game", "name"), OUTSIDE_NAMES.items())
def test_deals_equal_pysol_cards(game, name):
    for number in [*NUMBERS, 2**33 - 1, *range(2, 40)]:
        text = Game(name, number, RandomBase.DEALS_MS).calc_layout_string(CardRenderer(True))
        assert Position.parse(game, text) == Position.deal(game, number), number


def test_eight_off_deal_1():
    assert str(Position.deal("EightOff-v0", 1)).splitlines()[:3] == [
        "Foundations: C-0 D-0 H-0 S-0",
        "Freecells: 6S - 9C - 2H - 6H -",
        ": JD KD 2S 4C 3S 6D",
    ]


@pytest.mark.parametrize(
    ("game", "counts"),
    [
        ("EightOff", [33, 845, 15_800, 202_669]),
        ("HalfCell", [32, 792, 14_004, 155_940]),
        ("BakersGame", [34, 890, 16_676, 199_508]),
        ("SeahavenTowers", [22, 288, 1_636, 8_258]),
        ("ForeCell", [0, 0, 0, 0]),
    ],
)
def test_move_counts_from_deal_1(game, counts):
    level = [Position.deal(game, 1)]
    for count in counts[:-1]:
        level = [position.play(action) for position in level for action in position.legal_actions()]
        assert len(level) == count
    assert sum(len(position.legal_actions()) for position in level) == counts[-1]


@given(positions())
@settings(max_examples=300)
def test_positions_equal_the_reference(position):
    rules, state = position.variant, reference.from_position(position)
    moves = reference.moves(rules, state)
    assert position.legal_actions() == sorted(moves)
    for action, move in moves.items():
        assert reference.from_position(position.play(action)) == reference.play(state, *move)
    tidy = reduce(Position.play, position.safe_actions(), position)
    assert reference.from_position(tidy) == reference.play_safe_cards(rules, state)


def one_card_at_a_time(position):
    return trusted_position(replace(position.variant, supermoves=False), position._codes)


@given(positions())
@settings(max_examples=300)
def test_sequence_moves_and_single_moves_can_each_make_the_other(position):
    several, single = position._with_supermoves(), one_card_at_a_time(position)
    for mover, follower in ((several, single), (single, several)):
        for action, count in cards_carried(mover).items():
            actions = expand(follower, *mover.variant.pair(action), count)
            assert str(reduce(Position.play, actions, follower)) == str(mover.play(action))


@pytest.mark.parametrize("cells", [0, 1, 2])
@pytest.mark.parametrize("game", ["HalfCell", "BakersGame"])
def test_the_same_positions_are_reachable_with_and_without_sequence_moves(game, cells):
    def reachable(supermoves):
        rules = Variant.of(game, columns=4, cells=cells, supermoves=supermoves)
        seen, waiting = set(), [Position.deal(rules, 5, head_start=11)]
        while waiting:
            position = waiting.pop()
            for child in (position.play(a).canonical() for a in position.legal_actions()):
                if child._codes not in seen:
                    seen.add(child._codes)
                    waiting.append(child)
        return seen

    assert reachable(True) == reachable(False)
    assert len(reachable(True)) > 100


@pytest.mark.parametrize(("run", "is_legal"), [(8, True), (9, False)])
def test_one_empty_cell_and_two_empty_columns_carry_8_cards(run, is_legal):
    cards = ["QH", "JS", "TH", "9S", "8H", "7S", "6H", "5S", "4H"]
    rest = ["KH JH 9H 7H 5H", "QS TS 8S 6S", " ".join(["KC", *cards[run:]]), "KD"]
    position = board("HalfCell", [" ".join(cards[:run]), "KS", *rest], "QC QD JD")
    assert (position.variant.action(0, 1) in position.legal_actions()) == is_legal
    if is_legal:
        single = one_card_at_a_time(position)
        assert reduce(Position.play, expand(single, 0, 1, 8), single).columns[0] == ()
    else:
        with pytest.raises(ValueError, match=r"run of 9 cards.*allow only 8"):
            position.parse_move("12")


@pytest.mark.parametrize("empty", range(8))
def test_every_empty_column_takes_only_a_king(empty):
    columns = ["KC", "QD", "KH", "QS", "KD", "QC", "KS"]
    columns.insert(empty, "")
    position = board("EightOff", columns, "QH")
    sources = {s for s, d in map(position.variant.pair, position.legal_actions()) if d == empty}
    assert sources == {column for column, cards in enumerate(columns) if cards.startswith("K")}


def test_full_cells_and_only_a_move_home_is_not_a_loss():
    rules = Variant.of("BakersGame", columns=4, cells=1)
    position = board(rules, ["JC KC", "JD KD", "QC KH", "QD QH QS JS"], "KS")
    assert position.variant.action(3, 5) in position.legal_actions()


@pytest.mark.parametrize("deal", [1941, 98714])
def test_safe_play_keeps_the_deals_that_greedy_foundation_play_loses(deal):
    position = Position.deal("FreeCell", deal)
    for _ in range(3):
        position = position.play(solve(position).actions[0])
        position = reduce(Position.play, position.safe_actions(), position)
        assert solve(position).verdict == "winnable"


@given(positions())
@settings(max_examples=40)
def test_every_illegal_action_has_a_reason(position):
    legal = position.legal_actions()
    for action in range(position.variant.num_actions):
        assert ("not possible" in position.describe(action)) == (action not in legal)
        if action not in legal:
            with pytest.raises(ValueError, match=r"illegal: \w"):
                position.play(action)


def test_house_rules_move_the_dealt_cells_only_if_one_is_gone():
    assert Variant.of("EightOff", cells=7).dealt_cells == (0, 2, 4, 6)
    assert Variant.of("EightOff", cells=6).dealt_cells == (0, 1, 2, 3)
    with pytest.raises(ValueError, match="from 4 to 8, not 3"):
        Variant.of("EightOff", cells=3)


def test_a_loaded_board_equals_one_that_was_played_to_the_same_position():
    """`load` fills the tables in bulk, and `put` card by card."""
    rng = np.random.default_rng(0)
    for game in GAMES:
        envs = SolitaireVectorEnv(game, 50, columns=int(rng.integers(4, 11)), observation="board")
        envs.reset(seed=0)
        for _ in range(80):
            codes = envs.step(random_actions(envs.action_masks(), rng))[0]
        played, loaded = envs._games.boards, new_boards(envs.variant, 50)
        load_boards(loaded, codes)
        in_piles = played["pile"] != NOWHERE
        for name in set(played.dtype.names) - {"words"}:
            matters = in_piles[:, : played[name].shape[1]] if name in ("level", "run") else ...
            assert np.array_equal(played[name][matters], loaded[name][matters]), name


def test_a_column_of_more_than_sixteen_cards_is_seen_whole():
    spades = " ".join(rank + "S" for rank in "KQJT98765432")
    position = board("EightOff", [f"AS KC KD KH QH {spades}"])
    for kind in ("board", "features"):
        [seen], _ = observe([position], kind)
        assert Position.from_observation("EightOff", seen) == position
    assert seen[observation_layout("EightOff")["blocks_suit"][0]] == 1  # the ace, 16 cards down
