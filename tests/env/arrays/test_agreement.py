"""`ArrayGame` plays as the kernels do. ARRAY_STEPS=1000000 sets the steps in each library."""

import os
from collections import Counter
from itertools import product

import numpy as np
import pytest
from support import GAMES

from solitaire_env import ArrayGame, Position, Variant, card_actions, observe, solve, step_boards

STEPS = int(os.environ.get("ARRAY_STEPS", 0))
BATCH, LENGTH = (256, 160) if STEPS else (48, 40)
QUICK_RULE_SETS = {"numpy": 24, "torch": 4, "jax": 2}  # JAX compiles each anew.
OUTSIDE = [-1, -5, -260, 260, 261, 256 + 260, 2**16 + 5, 2**31 - 1, -(2**31)]


def rule_sets(count, rng):
    """Each kind of building in turn, on random numbers of piles. Every third has no cell."""
    kinds = list(product((True, False), ("any", "kings"), ("alternate", "suit")))
    for number in range(count):
        supermoves, empty_column, build = kinds[3 * number % 8 if number < 8 else number % 8]
        cells = 0 if number % 3 == 2 else int(rng.integers(1, 9))
        dealt = rng.permutation(cells)[: rng.integers(5)].tolist()
        yield Variant(int(rng.integers(4, 11)), cells, build, empty_column, dealt, supermoves)


def deals(game, rng):
    numbers, ranks = rng.integers(1, 2**33, BATCH), rng.integers(12, size=BATCH)
    return np.stack([game.deal(n, head_start=rank) for n, rank in zip(numbers, ranks, strict=True)])


def choose(masks, rng):
    """Some games hurry home, and some build long runs. A tenth of the actions are any at all."""
    likes = np.array([[1, 0, 0, 0.5, 0.5], [0, 0, 0, 0, 0], [-0.5, 0, 0.3, 0.7, 0.7]])
    likes = np.tile(likes, 52)[np.arange(BATCH) % 3]
    actions = (rng.random(masks.shape) + likes + 4 * masks).argmax(axis=1)
    luck = rng.random(BATCH)
    actions = np.where(luck < 0.1, rng.integers(260, size=BATCH), actions)
    return np.where(luck < 0.02, rng.choice(OUTSIDE, BATCH), actions)


def same(ours, kernels, dtype, what):
    ours = np.asarray(ours)
    assert ours.dtype == dtype, what
    assert np.array_equal(ours, kernels.astype(dtype)), what
    assert not np.signbit(ours).any(), what  # A negative zero is equal, but has other bytes.


def compare(variant, convert, compile_, rng):
    """Plays both side by side, and counts what happened."""
    game, seen = ArrayGame(variant), Counter()

    @compile_
    def step(state, actions):
        state, *results = game.step(state, actions)
        return state, *results, game.boards(state), game.masks(state), game.cards(state)

    load, boards = compile_(game.load), deals(game, rng)
    state = load(convert(boards))
    for number in range(1, LENGTH + 1):
        pairs = card_actions(variant, boards)
        actions = choose(pairs > 0, rng)
        in_space = (actions >= 0) & (actions < 260)
        pair = pairs[np.arange(BATCH), actions % 260] * in_space
        before, (boards, _, rewards, ended) = boards, step_boards(variant, boards, pair)
        cards, masks = observe(boards, "cards", actions="cards", game=variant)

        state, *ours = step(state, convert(actions))
        same(ours[0], rewards, np.float32, f"rewards under {variant}")
        same(ours[1], ended, np.bool_, f"endings under {variant}")
        same(ours[2], boards, np.int8, f"boards under {variant}")
        same(ours[3], masks, np.bool_, f"masks under {variant}")
        same(ours[4], cards, np.float32, f"cards under {variant}")

        legal, is_run = pair > 0, (boards != before).sum(axis=1) > 2
        seen.update(f"kind {kind}" for kind in actions[legal] % 5)
        seen.update(f"run of kind {kind}" for kind in actions[is_run] % 5)
        seen.update(steps=BATCH, illegal=(in_space & ~legal).sum(), outside=(~in_space).sum())
        seen.update(won=(rewards > 1).sum(), lost=(legal & ended & (rewards < 1)).sum())
        if number % 20 == 0:  # This also loads games in play.
            boards = np.where(ended[:, None], deals(game, rng), boards)
            state = load(convert(boards))
    return seen


@pytest.mark.parametrize("library", QUICK_RULE_SETS)
def test_every_result_is_that_of_the_kernels(library):
    module, rng = pytest.importorskip(library), np.random.default_rng(list(library.encode()))
    convert = module.numpy.asarray if library == "jax" else module.asarray
    compile_ = module.jit if library == "jax" else lambda function: function
    count = -(-STEPS // (BATCH * LENGTH)) or QUICK_RULE_SETS[library]
    seen = sum((compare(v, convert, compile_, rng) for v in rule_sets(count, rng)), Counter())
    print(library, {name: int(times) for name, times in sorted(seen.items())})
    kinds = [f"kind {kind}" for kind in range(5)] + [f"run of kind {kind}" for kind in (2, 3, 4)]
    assert set(seen) == {"steps", "won", "lost", "illegal", "outside", *kinds}


@pytest.mark.parametrize("name", GAMES)
def test_a_solution_wins_a_whole_deal(name):
    game, position = ArrayGame(name), Position.deal(name, 5)
    state, total = game.load(game.deal(5)), 0
    for pair in solve(position).actions:
        pairs = card_actions(name, observe([position], "board")[0][0])
        assert (game.masks(state) == (pairs > 0)).all()
        state, reward, terminated = game.step(state, pairs.tolist().index(pair))
        position, total = position.play(pair), total + reward
        assert terminated == position.is_won
    assert total == pytest.approx(2)


@pytest.mark.parametrize("cells", [0, 1, 8])
@pytest.mark.parametrize("columns", range(4, 11))
def test_the_longest_runs_move_as_far_as_there_is_room(columns, cells):
    """Random play seldom has a run of twelve, or so many empty columns."""
    variant = Variant(columns, cells, "suit", "any")
    text = "Founds: C-Q D-K H-K S-0\n: KC QS JS TS 9S 8S 7S 6S 5S 4S 3S 2S AS\n: KS"
    boards, masks = observe(
        [Position.parse(variant, text + "\n:" * (columns - 2))], "board", actions="cards"
    )
    game = ArrayGame(variant)
    assert (game.masks(game.load(boards)) == masks).all()
