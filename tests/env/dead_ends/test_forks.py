import shutil
import subprocess
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
import reference
from solitaire_agents import random
from support import HELPS, OUTSIDE_NAMES, ROOT

from solitaire_env import (
    Agent,
    Forks,
    Position,
    Variant,
    card_actions,
    deal_numbers,
    observe,
    solve,
)

SEED_GAMES = ["EightOff", "HalfCell"]
SIZES = {"hard-validation": 500, "hard-test": 1000}


@cache
def few(game="HalfCell"):
    return Forks(game, deal_numbers("hard-train", game)[:5])


def fork_at(forks, row):
    """The position, and those after its right move and its wrong one."""
    position, losing = (
        Position.from_observation(forks.variant, forks.boards[row]),
        forks.losing[row],
    )
    return position, *(position.play(forks.actions[row, side]) for side in (1 - losing, losing))


def children(position):
    return {position.play(action).canonical() for action in position.legal_actions()}


def reached(position, most):
    seen = frontier = {position.canonical()}
    while frontier and len(seen) <= most:
        frontier = set().union(*map(children, frontier)) - seen
        seen = seen | frontier
    return seen


def assert_is_fork(forks, row, counts_reach=True):
    position, keeps, loses = fork_at(forks, row)
    assert (solve(keeps).verdict, solve(loses).verdict) == ("winnable", "lost")
    assert not any(each.safe_actions() for each in (position, keeps, loses))
    assert position.canonical() not in children(keeps) | children(loses)
    first, second = (
        (each.cells.count(0), each.columns.count(()), each.cards_home, len(each.legal_actions()))
        for each in (keeps, loses)
    )
    assert first == second
    if not forks.far[row]:
        assert len(reached(loses, 30)) <= 30
    elif counts_reach:
        assert len(reached(loses, 1000)) > 1000


@pytest.mark.parametrize("deals", SIZES)
@pytest.mark.parametrize("game", SEED_GAMES)
def test_the_shipped_forks_meet_the_definition(game, deals):
    forks = Forks(f"{game}-v0", deals)
    assert np.bincount(forks.far).tolist() == [SIZES[deals]] * 2
    assert set(forks.deals.tolist()) <= set(deal_numbers(deals, game))
    assert len(set(zip(forks.deals, forks.far, strict=True))) == len(forks)
    assert len(np.unique(forks.boards, axis=0)) == len(forks)
    assert 0.45 < forks.losing.mean() < 0.55
    for row in range(0, len(forks), 50):
        assert_is_fork(forks, row, counts_reach=False)
    assert_is_fork(forks, forks.far.argmax())


@pytest.mark.skipif(not shutil.which("fc-solve"), reason="fc-solve is not installed")
@pytest.mark.parametrize("deals", SIZES)
@pytest.mark.parametrize("game", SEED_GAMES)
def test_a_sample_against_fc_solve(game, deals, tmp_path):
    forks, confirmed = Forks(game, deals), []
    search = ["--method", "soft-dfs", "-to", "01ABCDE", "-m", "-snx", "-mi", "30000"]
    for row in [*np.flatnonzero(forks.far)[:5], *np.flatnonzero(~forks.far)[:3]]:
        for child, is_winnable in zip(fork_at(forks, row)[1:], (True, False), strict=True):
            (tmp_path / "board").write_text(str(child))
            command = ["fc-solve", "-g", OUTSIDE_NAMES[game], *search, tmp_path / "board"]
            output = subprocess.run(command, capture_output=True, text=True).stdout
            if "states checked is 30000" not in output:  # It words its limit as it does a loss.
                assert ("This game is solveable" if is_winnable else "I could not solve") in output
                confirmed.append((bool(forks.far[row]), is_winnable))
    assert len(set(confirmed)) == 4


def test_a_search_finds_forks_that_do_not_depend_on_the_other_deals():
    forks = few()
    assert set(forks.far) == {False, True}
    for row in range(len(forks)):
        assert_is_fork(forks, row, counts_reach=False)
    last = forks.deals[-1]
    alone = Forks("HalfCell", [Position.deal("HalfCell", last)])
    assert not alone.deals.any()
    for name in ("boards", "actions", "losing", "far"):
        np.testing.assert_array_equal(
            getattr(alone, name), getattr(forks, name)[forks.deals == last]
        )


@pytest.mark.parametrize("supermoves", [True, False])
def test_forks_under_house_rules_equal_brute_force(supermoves):
    rules = Variant.of("HalfCell", columns=4, cells=1, supermoves=supermoves)
    forks = Forks(
        rules, [Position.deal(rules, deal, head_start=8) for deal in range(32_001, 32_021)]
    )
    assert len(forks)
    for row in range(len(forks)):
        assert_is_fork(forks, row)
        assert not reference.can_be_won(rules, reference.from_position(fork_at(forks, row)[2]))


def knowing(label, actions="pairs"):
    """A policy that takes the allowed move with this verdict."""

    def policy(observations, masks, context):
        assert (masks.sum(axis=1) == 2).all()
        chosen = []
        for position, mask in zip(context.positions, masks, strict=True):
            pairs = np.arange(len(mask))
            if actions == "cards":
                pairs = card_actions(position.variant, observe([position], "board")[0])[0]
            verdicts = {solve(position.play(pairs[a])).verdict: a for a in mask.nonzero()[0]}
            chosen.append(verdicts[label])
        return chosen

    return policy


@pytest.mark.parametrize("keywords", [{}, HELPS, {"actions": "cards", "batch_size": 3}])
def test_a_policy_scores_by_its_choice(keywords):
    for label, rate in (("winnable", 1), ("lost", 0)):
        policy = knowing(label, keywords.get("actions", "pairs"))
        assert few().score_policy(policy, **keywords).rates == {"near": rate, "far": rate}


def test_an_answer_that_is_neither_move_is_wrong():
    agent = Agent("zero", lambda _: lambda _, masks: [0] * len(masks), {"on_illegal": "raise"})
    assert not few().score_policy(agent).marks.any()


def test_a_policy_sees_its_own_view_with_two_moves_in_the_mask():
    def policy(observations, masks):
        np.testing.assert_array_equal(observations["mask"], masks)
        np.testing.assert_array_equal(observations["board"], few().boards)
        return masks.argmax(axis=1)

    score = few().score_policy(policy, observation="board", mask_keys=("board", "mask"))
    assert score.marks.tolist() == (few().actions.argmin(axis=1) != few().losing).tolist()

    def flat(observations, masks):
        assert observations.shape == (len(few()), 52 * 20)
        return masks.argmax(axis=1)

    few().score_policy(flat, observation="cards", wrappers=[gym.wrappers.FlattenObservation])


def test_a_model_is_scored_by_its_larger_logit():
    from sb3_contrib import MaskablePPO

    model = MaskablePPO("MlpPolicy", gym.make("HalfCell-v0"), seed=0)
    shown, _ = model.policy.obs_to_tensor(observe(few().boards, game="HalfCell")[0])
    logits = model.policy.get_distribution(shown).distribution.logits.detach().numpy()
    expected = np.take_along_axis(logits, few().actions, axis=1).argmin(axis=1) == few().losing
    score = few().score_policy(model, deterministic=True)
    assert (score.marks.tolist(), score.sampled) == (expected.tolist(), False)


def test_a_seed_decides_a_sampled_score():
    forks = Forks("EightOff")
    first, again, other = (forks.score_policy(random, seed) for seed in (1, 1, 2))
    assert first.marks.tolist() == again.marks.tolist() != other.marks.tolist()
    assert first.sampled
    assert 0.4 < first.rates["far"] < 0.6


def test_values_score_by_the_higher_child_and_a_tie_counts_half():
    def value(boards):
        return [bool(solve(Position.from_observation("HalfCell", b)).actions) for b in boards]

    assert few().score_values(value, "board").rates == {"near": 1, "far": 1}
    assert few().score_values(lambda b: -np.c_[value(b)].astype(int), "board").marks.max() == 0
    tied = Forks("HalfCell").score_values(lambda cards: 0 * cards[:, 0, 0], observation="cards")
    assert tied.rates == {"near": 0.5, "far": 0.5}
    assert tied.intervals["far"] == pytest.approx((0.4563, 0.5437), abs=1e-4)
    assert str(tied).splitlines()[1] == "far   50.00% (95% interval 45.63% to 54.37%)"


def test_values_may_be_a_tensor_with_gradients():
    import torch

    weight = torch.ones(1, requires_grad=True)
    score = few().score_values(lambda shown: weight * torch.tensor(shown[:, :20].sum(axis=1)))
    plain = few().score_values(lambda shown: shown[:, :20].sum(axis=1))
    assert score.marks.tolist() == plain.marks.tolist()


def test_deals_with_no_fork_have_no_rate():
    forks = Forks("EightOff", [465])
    assert forks.boards.shape == (0, 156)
    for score in (forks.score_policy(random, actions="cards"), forks.score_values(len)):
        assert np.isnan(score.rates["far"])
        assert str(score) == "near  no forks\nfar   no forks"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Forks("EightOff", "train"), "too many; take at most 100,000"),
        (lambda: Forks("EightOff", [32_001, 32_001]), "listed 2 times"),
        (lambda: Forks("EightOff", "hard"), "named set"),
        (lambda: few().score_policy(random, cells=3), "other rules"),
        (lambda: few().score_policy("random"), "a policy is a function"),
        (lambda: few().score_values(0.5), "value must be a function"),
        (lambda: few().score_values(lambda shown: 0.5), "numbers, one a row, not float"),
        (lambda: few().score_values(lambda shown: shown), "numbers"),
        (lambda: few().score_values(lambda shown: (shown, shown[:, 0])), "numbers"),
        (lambda: few().score_values(lambda shown: shown[:, 0] * np.nan), "NaN"),
        (lambda: few().score_values(len, "pixels"), "observation must be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_shipped_files_have_the_format_that_is_read():
    paths = list((ROOT / "solitaire_env" / "dead_ends" / "shipped").iterdir())
    assert len(paths) == 4
    for path in paths:
        with np.load(path) as stored:
            assert stored["format_version"] == 1
