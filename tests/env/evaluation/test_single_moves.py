"""The step that lost a game, and one choice among given moves."""

from functools import reduce

import gymnasium as gym
import numpy as np
import pytest
from solitaire_agents import greedy, load_agent

from solitaire_env import Agent, Position, Report, evaluate, solve
from solitaire_env.evaluation.rollout import Play


def test_the_losing_step_counts_the_policys_own_steps_with_the_illegal_ones(tmp_path):
    chosen = {}

    def clumsy(boards, masks, context):
        actions = greedy.policy_for("HalfCell")(boards, masks)
        actions[context.rng.random(len(actions)) < 0.2] = 0
        for slot, action in zip(context.slots, actions, strict=True):
            chosen.setdefault(slot, []).append(action)
        return actions

    agent = Agent("clumsy", lambda _: clumsy, greedy.keywords)
    evaluate(agent, "HalfCell-v0", range(32_001, 32_013), oracle=True, out=tmp_path)
    episodes = Report.load(tmp_path).episodes
    assert any(episode.losing_step != episode.losing_move for episode in episodes)
    env = gym.make("HalfCell-v0", **greedy.keywords)
    for slot, episode in enumerate(episodes):
        assert (episode.losing_step is None) == (episode.cause != "move")
        if episode.losing_step:
            env.reset(options={"deal": episode.deal})
            start = env.unwrapped.position
            for action in chosen[slot][: episode.losing_step - 1]:
                env.step(action)
            before = reduce(Position.play, episode.actions[: episode.losing_move - 1], start)
            assert (env.unwrapped.position, solve(before).verdict) == (before, "winnable")
            env.step(chosen[slot][episode.losing_step - 1])
            assert solve(env.unwrapped.position).verdict == "lost"


@pytest.mark.parametrize("name", ["solver", "search"])
def test_an_agent_that_plans_keeps_to_the_moves_that_it_is_allowed(name):
    games = evaluate(greedy, "HalfCell-v0", range(32_001, 32_013), oracle=True).episodes
    starts, allowed, right = [], [], []
    for game in (game for game in games if game.losing_move):
        moves = game.actions[: game.losing_move]
        start = reduce(Position.play, moves[:-1], Position.deal("HalfCell", game.deal))
        keep = [a for a in start.legal_actions() if solve(start.play(a)).verdict == "winnable"]
        if others := [action for action in keep if action != solve(start).actions[0]]:
            starts.append(start)
            right.append(others[0])
            allowed.append(np.isin(np.arange(156), [others[0], moves[-1]]))
    play = Play.of(load_agent(name), "HalfCell", 0, False, None, {"prune_symmetric": False})
    choices, expanded = play.first_choices((0, tuple(starts)), np.array(allowed))
    assert len(right) > 2
    assert (choices.tolist(), expanded.all()) == (right, name == "search")
