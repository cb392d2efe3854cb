"""`evaluate` in the card view, and from positions."""

import json
import pickle

import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation
from sb3_contrib import MaskablePPO
from solitaire_agents import SolitaireVecEnv, greedy, load_agent, random
from stable_baselines3.common.vec_env import VecFrameStack
from support import wins

from solitaire_env import Agent, Position, Report, card_actions, evaluate, observe, solve

CARDS = {"observation": "cards", "actions": "cards"}
SMALL = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}


def lowest_action(observations, masks):
    return masks.argmax(axis=1)


def lowest_card_action_as_a_pair(boards, masks):
    pairs = card_actions("HalfCell", boards)
    return pairs[np.arange(len(pairs)), (pairs > 0).argmax(axis=1)]


@pytest.mark.parametrize("more", [{}, {"wrappers": [FlattenObservation], "auto_play": True}])
def test_card_actions_are_stored_as_pair_actions(more):
    job = {"game": "HalfCell-v0", "deals": range(1, 9), "head_start": 9, "max_episode_steps": 20}
    report = evaluate(lowest_action, **job, **CARDS, **more)
    same = evaluate(lowest_card_action_as_a_pair, **job, observation="board", **more)
    assert report.episodes == same.episodes
    assert report.win_rate > 0
    assert CARDS.items() <= report.summary["keywords"].items()


@pytest.mark.parametrize(
    ("keywords", "frames"),
    [
        (CARDS, 1),
        (CARDS | {"mask_keys": ["cards", "mask"]}, 2),
        ({"observation": "cards", "actions": "pairs"}, 1),
        ({"observation": "features", "actions": "cards"}, 1),
    ],
)
def test_a_models_keywords_are_read_off_its_spaces(tmp_path, keywords, frames):
    envs = SolitaireVecEnv("HalfCell-v0", 2, on_illegal="raise", end_when_lost=True, **keywords)
    envs = VecFrameStack(envs, frames) if frames > 1 else envs
    policy = "MultiInputPolicy" if "mask_keys" in keywords else "MlpPolicy"
    model = MaskablePPO(policy, envs, seed=0, **SMALL).learn(32)
    job = {"game": "HalfCell-v0", "deals": [1, 2], "head_start": 12, "on_illegal": "raise"}
    report = evaluate(model, **job)
    assert keywords.items() <= report.summary["keywords"].items()
    assert wins(Position.deal("HalfCell", 1, head_start=12), report.episodes[0].actions)
    other = {"cards": "pairs", "pairs": "cards"}[keywords["actions"]]
    with pytest.raises(ValueError, match="needs actions="):
        evaluate(model, **job, actions=other)
    if frames == 1:
        model.save(tmp_path / "model")
        assert evaluate(load_agent(tmp_path / "model"), **job).episodes == report.episodes


def test_a_card_view_model_plays_other_rules_and_keeps_its_actions_under_wrappers():
    model = MaskablePPO("MlpPolicy", SolitaireVecEnv("HalfCell-v0", 2, **CARDS), **SMALL)
    job = {"game": "EightOff-v0", "deals": [1], "head_start": 12, "on_illegal": "raise"}
    assert evaluate(model, **job).win_rate == 1
    assert evaluate(model, **job, observation="cards", wrappers=[lambda env: env]).win_rate == 1


def test_an_agent_is_held_to_the_actions_that_it_names():
    agent = Agent("first", lambda _: lowest_action, {"actions": "pairs"})
    with pytest.raises(ValueError, match="first needs actions='pairs', not 'cards'"):
        evaluate(agent, "HalfCell-v0", [1], actions="cards")


def on_the_way(deal, moves):
    position = Position.deal("HalfCell", deal)
    for action in solve(position).actions[:moves]:
        position = position.play(action)
    return position


@pytest.fixture(scope="module")
def starts():
    """Games in play, a lost one and a won one."""
    in_play = [on_the_way(deal, 10 * deal) for deal in range(1, 6)]
    return [*in_play, Position.deal("HalfCell", 11982), on_the_way(1, None)]


def test_a_folder_of_games_from_positions_replays_and_resumes(tmp_path, starts):
    job = {"game": "HalfCell-v0", "oracle": True, "batch_size": 2, "max_episode_steps": 80}
    report = evaluate(greedy, deals=starts, **job, out=tmp_path)
    episodes = list(Report.load(tmp_path).episodes)
    assert [(episode.deal, episode.start) for episode in episodes] == [(0, s) for s in starts]
    assert [wins(e.start, e.actions) for e in episodes] == [e.won for e in episodes]
    assert (episodes[-2].cause, episodes[-1].end, episodes[-1].actions) == ("unwinnable", "won", [])
    assert report.totals["illegal_actions"] == 0
    assert pickle.loads(pickle.dumps(report)).episodes == pickle.loads(pickle.dumps(episodes))
    wrapped = evaluate(greedy, deals=iter(starts), **job, wrappers=[FlattenObservation])
    assert wrapped.episodes == episodes

    path = tmp_path / "episodes.jsonl"
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match="other settings"):
        evaluate(greedy, deals=starts[::-1], **job, out=tmp_path, resume=True)
    evaluate(greedy, deals=starts, **job, out=tmp_path, resume=True, jobs=2)
    assert path.read_bytes() == whole


def test_a_policy_is_shown_the_positions(starts):
    def policy(observations, masks):
        np.testing.assert_equal((observations, masks), observe(starts[:5], **CARDS))
        return masks.argmax(axis=1)

    report = evaluate(policy, "HalfCell-v0", starts[:5], max_episode_steps=1, **CARDS)
    assert report.totals["mean_steps"] == 1


def test_starts_that_cannot_be_played_are_refused(starts):
    with pytest.raises(ValueError, match="set head_start to 0"):
        evaluate(random, "HalfCell-v0", starts, head_start=3)
    with pytest.raises(ValueError, match="rules"):
        evaluate(random, "EightOff-v0", starts)
    with pytest.raises(ValueError, match="the same position"):
        evaluate(random, "HalfCell-v0", starts * 2)


def test_a_folder_that_names_no_actions_had_pairs(tmp_path):
    job = {"game": "HalfCell-v0", "deals": [1], "max_episode_steps": 2, "out": tmp_path}
    summary = evaluate(random, **job).summary
    del summary["keywords"]["actions"]
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    with pytest.raises(ValueError, match="actions was 'pairs', and is now 'cards'"):
        evaluate(random, **job, resume=True, actions="cards")
    assert evaluate(random, **job, resume=True).totals == summary["totals"]
