import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import board, house_rules, positions, random_actions

from solitaire_env import Position, observe, step_boards

START = observe([Position.deal("EightOff", deal) for deal in (1, 2)], "board")[0]


def compare_with_the_vector_environment(game, size, steps, auto_play, **keywords):
    envs = gym.make_vec(
        game, size, observation="board", auto_play=auto_play, autoreset_mode="Disabled", **keywords
    )
    boards, _ = envs.reset(seed=0)
    rng, wins = np.random.default_rng(0), 0
    for _ in range(steps):
        actions = random_actions(envs.action_masks(), rng)
        is_wild = rng.random(size) < 0.05
        actions[is_wild] = rng.integers(envs.variant.num_actions, size=is_wild.sum())
        found = step_boards(envs.variant, boards, actions, auto_play=auto_play)
        boards, rewards, terminated, truncated, infos = envs.step(actions)
        for ours, theirs in zip(
            found, (boards, envs.action_masks(), rewards, terminated), strict=True
        ):
            assert ours.dtype == theirs.dtype
            assert np.array_equal(ours, theirs)
        wins += infos["is_success"].sum()
        if (terminated | truncated).any():
            boards, _ = envs.reset(options={"reset_mask": terminated | truncated})
    return wins


@pytest.mark.parametrize("game", ["EightOff-v0", "HalfCell-v0"])
@pytest.mark.parametrize("auto_play", [False, True])
def test_it_agrees_with_the_vector_environment_on_a_million_steps(game, auto_play):
    head_start = 0 if auto_play else 7  # so that random play wins some
    assert compare_with_the_vector_environment(game, 1000, 250, auto_play, head_start=head_start)


@given(house_rules(), st.booleans(), st.integers(0, 12))
@settings(max_examples=40)
def test_it_agrees_under_house_rules(game_rules, auto_play, head_start):
    game, rules = game_rules
    compare_with_the_vector_environment(
        f"{game}-v0", 16, 30, auto_play, head_start=head_start, **rules
    )


@given(positions(), st.integers(0, 2**32))
@settings(max_examples=60)
def test_a_spoilt_board_is_refused_just_if_it_is_no_position(position, seed):
    rng, [good] = np.random.default_rng(seed), observe([position], "board")[0]
    for _ in range(20):
        codes, (here, there) = good.copy(), rng.integers(len(good), size=2)
        here = rng.choice([here, rng.choice(np.flatnonzero(good))])
        if rng.random() < 0.7:
            codes[[here, there]] = codes[[there, here]]
        else:
            codes[here] = rng.choice([0, rng.integers(56), rng.integers(-128, 128)])
        try:
            legal = Position.from_observation(position.variant, codes).legal_actions()
        except ValueError:
            with pytest.raises(ValueError, match="board 1 is not a position"):
                step_boards(position.variant, [good, codes], [0, 0])
        else:
            after, mask, _, _ = step_boards(position.variant, codes, 0)
            assert (after.tolist(), np.flatnonzero(mask).tolist()) == (codes.tolist(), list(legal))


def test_a_win_pays_once():
    position = board("HalfCell", ["KC"])
    [codes], _ = observe([position], "board")
    for reward in (1 + 1 / 52, 0):
        codes, mask, *rest = step_boards("HalfCell", codes, position.variant.action(0, 12))
        assert (mask.any(), *rest) == (False, reward, True)


def test_any_leading_axes_and_integer_type_will_do_and_no_argument_changes():
    expected = step_boards("EightOff", START, [9, 11])
    assert not np.shares_memory(expected[0], START)
    assert (expected[0] != START).any(axis=1).all()
    boards = np.broadcast_to(START.astype(np.int32), (3, 2, 156))
    found = step_boards("EightOff-v0", boards, np.broadcast_to(np.uint8([9, 11]), (3, 2)))
    assert all(np.array_equal(f, [e] * 3) for f, e in zip(found, expected, strict=True))
    assert step_boards("EightOff", START[:0], [])[1].shape == (0, 272)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("EightOf", START, [0, 0]), "unknown game 'EightOf'"),
        (("HalfCell", START, [0, 0]), r"160 numbers.*\(2, 156\)"),
        (("EightOff", START.astype(np.float32), [0, 0]), "integers, not float32"),
        (("EightOff", None, [0, 0]), "integers, not object"),
        (("EightOff", START * 0, [0, 0]), "board 0 is not a position: missing"),
        (("EightOff", START.astype(int) + 256, [0, 0]), "board 0 is not a position"),
        (("EightOff", START, [0]), r"shape \(2,\).*not \(1,\)"),
        (("EightOff", START, [0.0, 1.0]), "integers from 0 to 271, not float64"),
        (("EightOff", START, [0, 272]), "board 1 must be .* 0 to 271, not 272"),
        (("EightOff", START, [-1, 0]), "board 0 must be .* not -1"),
        (("EightOff", START, [0, 0], "yes"), "auto_play must be True or False"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        step_boards(*arguments)
