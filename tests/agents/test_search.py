"""The `search` agent."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from solitaire_agents import load_agent, load_pretrained, pretrained
from solitaire_agents.baselines import search
from support import HELPS, ROOT, wins

from solitaire_env import PolicyContext, Position, deal_numbers, evaluate, expand, observe

DEALS = range(32_001, 32_005)


@pytest.mark.parametrize("game", ["EightOff-v0", "HalfCell-v0"])
def test_it_wins_what_the_policy_loses_and_never_asks_the_solver(game, monkeypatch):
    deals = deal_numbers("hard-validation", game)[:24]
    played = evaluate(load_agent("pretrained-v1"), game, deals, max_episode_steps=100).episodes
    monkeypatch.setattr("solitaire_env.solver.best_first.Search.__init__", None)
    report = evaluate(load_agent("search", budget=200), game, [e.deal for e in played if not e.won])
    assert report.win_rate > 0.6
    for episode in report.episodes:
        assert wins(Position.deal(game, episode.deal), episode.actions) == episode.won
        assert episode.steps <= episode.expanded <= 200 or not episode.won


def test_the_network_sees_just_the_positions_that_are_counted():
    agent, rows = load_agent("search", budget=20), []
    policy = agent.policy_for("HalfCell-v0")
    policy.network.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    report = evaluate(policy, "HalfCell-v0", DEALS, max_episode_steps=2, **agent.keywords)
    assert [episode.expanded for episode in report.episodes] == [20] * len(DEALS)
    assert sum(rows) == (20 + 2) * len(DEALS)  # It found no win, so the policy chose two moves.
    assert "expansions       20.0 on average, 20 at most" in str(report)


def test_with_no_win_found_it_plays_as_its_network():
    searched = evaluate(load_agent("search", budget=3), "HalfCell-v0", DEALS)
    alone = evaluate(pretrained, "HalfCell-v0", DEALS)
    assert [e.actions for e in searched.episodes] == [e.actions for e in alone.episodes]
    assert searched.win_rate == 1
    assert "expansions" not in str(alone)


def test_it_is_led_by_the_newest_weights():
    network = load_agent("search").policy_for("HalfCell-v0").network
    torch.testing.assert_close(
        network.state_dict(), load_pretrained("HalfCell-v0").network.state_dict()
    )


def test_it_leaves_a_line_whose_value_falls():
    """By the policy alone, whose best move is free, each expansion would be a child of the last."""
    network, expanded = load_pretrained("HalfCell").network, []

    def doubtful(boards, masks):
        logits, values = network(boards, masks)
        return logits / 10, values * (len(expanded) != 3)

    def noted(_, boards):
        expanded.append(expand("HalfCell", boards, True))
        return expanded[-1]

    doubtful.variant = network.variant
    search.find_wins(doubtful, *observe([Position.deal("HalfCell", 32_001)], "board"), noted, 4)
    follows = [np.isin(expanded[n + 1].parent_keys, expanded[n].keys)[0] for n in range(3)]
    assert follows[0]
    assert not follows[2]


@pytest.mark.scripts
def test_the_plot_of_budgets_is_drawn_from_results(tmp_path):
    deals = deal_numbers("hard-test", "HalfCell")[:3]
    evaluate(load_agent("search", budget=60), "HalfCell-v0", deals, out=tmp_path / "results")
    script = ROOT / "experiments" / "benchmarks" / "search_budget.py"
    subprocess.run([sys.executable, script, "results"], cwd=tmp_path, check=True)
    assert (tmp_path / "search.png").read_bytes().startswith(b"\x89PNG")


def test_it_resumes_only_its_own_results(tmp_path):
    job = {"game": "HalfCell-v0", "deals": DEALS[:1], "head_start": 9, "out": tmp_path}
    evaluate(load_agent("search"), **job)
    evaluate(load_agent("search", budget=1000), **job, resume=True)
    for other in pretrained, load_agent("search", budget=999):
        with pytest.raises(ValueError, match="other weights"):
            evaluate(other, **job, resume=True)


def test_results_name_a_budget_that_is_not_the_tracks():
    names = [load_agent("search", budget=budget).name for budget in (1000, 30)]
    assert names == ["search", "search (budget 30)"]


def test_it_needs_none_of_the_helps():
    report = evaluate(load_agent("search"), "HalfCell-v0", DEALS, **dict.fromkeys(HELPS, False))
    assert (report.win_rate, report.totals["illegal_actions"]) == (1, 0)


@pytest.mark.parametrize("auto_play", [True, False])
def test_it_wins_in_a_loop_of_your_own(auto_play):
    """A context made by hand does not know whether the environment has `auto_play`."""
    policy = load_agent("search").policy_for("EightOff-v0")
    env = gym.make("EightOff-v0", auto_play=auto_play, on_illegal="raise")
    observation, info = env.reset(options={"deal": DEALS[0]})
    steps, is_over = 0, False
    while not is_over:
        positions = [env.unwrapped.position]
        context = PolicyContext(np.array([0]), np.array([not steps]), positions, env.np_random)
        [action] = policy(observation[None], info["action_mask"][None] > 0, context)
        observation, _, *ends, info = env.step(action)
        steps, is_over = steps + 1, any(ends)
    assert env.unwrapped.position.is_won


def test_off_its_plan_it_plays_only_allowed_moves():
    agent = load_agent("search")
    policy = agent.policy_for("HalfCell-v0")

    def strays(boards, masks, context):
        actions = policy(boards, masks, context)
        return np.where(context.episode_starts, masks.argmax(axis=1), actions)

    report = evaluate(strays, "HalfCell-v0", DEALS, max_episode_steps=20, **agent.keywords)
    assert report.totals["illegal_actions"] == 0


@pytest.mark.parametrize(
    ("name", "budget", "message"),
    [("search", 0, "at least 1"), ("search", 1.5, "integer"), ("greedy", 10, "only the agent")],
)
def test_a_bad_budget(name, budget, message):
    with pytest.raises(ValueError, match=message):
        load_agent(name, budget=budget)
