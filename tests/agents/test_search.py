"""The `search` agent."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from solitaire_agents import load_agent, load_pretrained, pretrained
from solitaire_agents.baselines import search
from solitaire_experiments import benchmark
from support import HELPS, ROOT, wins

from solitaire_env import Position, deal_numbers, evaluate, expand, observe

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
    assert sum(rows) == 20 * len(DEALS)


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
    search.find_wins(doubtful, observe([Position.deal("HalfCell", 32_001)], "board")[0], noted, 4)
    follows = [np.isin(expanded[n + 1].parent_keys, expanded[n].keys)[0] for n in range(3)]
    assert follows[0]
    assert not follows[2]


@pytest.mark.scripts
def test_the_plot_of_budgets_is_drawn_from_a_scorecard(tmp_path):
    benchmark(load_agent("search", budget=1), "HalfCell-v0", out=tmp_path / "card")
    script = ROOT / "experiments" / "benchmarks" / "search_budget.py"
    subprocess.run([sys.executable, script, "card"], cwd=tmp_path, check=True)
    assert (tmp_path / "search.png").read_bytes().startswith(b"\x89PNG")


def test_it_resumes_only_its_own_results(tmp_path):
    job = {"game": "HalfCell-v0", "deals": DEALS[:1], "head_start": 9, "out": tmp_path}
    evaluate(load_agent("search"), **job)
    evaluate(load_agent("search", budget=1000), **job, resume=True)
    for other in pretrained, load_agent("search", budget=999):
        with pytest.raises(ValueError, match="other weights"):
            evaluate(other, **job, resume=True)


def test_it_needs_none_of_the_helps():
    report = evaluate(load_agent("search"), "HalfCell-v0", DEALS, **dict.fromkeys(HELPS, False))
    assert (report.win_rate, report.totals["illegal_actions"]) == (1, 0)


@pytest.mark.parametrize(
    ("name", "budget", "message"),
    [("search", 0, "at least 1"), ("search", 1.5, "integer"), ("greedy", 10, "only the agent")],
)
def test_a_bad_budget(name, budget, message):
    with pytest.raises(ValueError, match=message):
        load_agent(name, budget=budget)
