"""`context.expand`, and its count."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from solitaire_env import PolicyContext, Position, Report, evaluate, expand, observe
from solitaire_env.evaluation.policies import as_agent
from solitaire_env.evaluation.rollout import Play

JOB = {"game": "HalfCell-v0", "observation": "board", "head_start": 10, "max_episode_steps": 14}


def test_expansions_count_against_their_games_with_jobs_and_after_a_resume(tmp_path):
    def by_slot(boards, masks, context):
        """At each step, a game expands one board more than its slot."""
        rows = np.repeat(np.arange(len(boards)), context.slots + 1)
        context.slots[:] = 0  # Nothing that a policy does to its context moves the count.
        context.expand(rows, boards[rows])
        return (context.rng.random(masks.shape) + masks).argmax(axis=1)

    job = {**JOB, "deals": range(1, 21), "batch_size": 8, "head_start": 12}
    episodes = evaluate(by_slot, **job, out=tmp_path).episodes
    expected = [episode.steps * (place % 8 + 1) for place, episode in enumerate(episodes)]
    assert len({episode.steps for episode in episodes}) > 1  # so that rows are not slots
    assert [episode.expanded for episode in episodes] == expected

    path = tmp_path / "episodes.jsonl"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    evaluate(by_slot, **job, out=tmp_path, resume=True, jobs=2)
    assert [episode.expanded for episode in Report.load(tmp_path).episodes] == expected


def test_a_context_cut_down_to_some_rows_charges_their_games():
    def last_only(boards, masks, context):
        replace(context, slots=context.slots[-1:]).expand(0, boards[-1:])
        return masks.argmax(axis=1)

    report = evaluate(last_only, **{**JOB, "deals": [1, 2, 3], "max_episode_steps": 3})
    assert [episode.expanded for episode in report.episodes] == [0, 0, 3]


@pytest.mark.parametrize("keywords", [{}, {"auto_play": True}, {"actions": "cards"}], ids=str)
def test_the_children_are_the_environments(keywords):
    def policy(boards, masks, context):
        children = context.expand(1, boards)
        np.testing.assert_equal(asdict(children), asdict(expand("HalfCell", boards, **keywords)))
        assert len(context.expand([], boards[:0]).boards) == 0
        return masks.argmax(axis=1)

    report = evaluate(policy, **JOB | {"max_episode_steps": 1}, deals=[1, 2, 3], **keywords)
    assert [episode.expanded for episode in report.episodes] == [0, 3, 0]


def test_a_refused_call_counts_nothing():
    def policy(boards, masks, context):
        for rows in ([0, 2], [-1, 0], [True, False], [0.0, 1.0], [0], [[0, 1]]):
            with pytest.raises(ValueError, match="rows must"):
                context.expand(rows, boards)
        with pytest.raises(ValueError, match="board"):
            context.expand([0, 1], boards * 0)
        return masks.argmax(axis=1)

    report = evaluate(policy, **JOB | {"max_episode_steps": 1}, deals=[1, 2])
    assert [episode.expanded for episode in report.episodes] == [0, 0]


def test_a_context_of_ones_own_expands_too():
    positions = [Position.deal("EightOff", 1)]
    context = PolicyContext(np.arange(1), np.ones(1, bool), positions, np.random.default_rng(0))
    boards, _ = observe(positions, "board")
    np.testing.assert_equal(context.expand(0, boards).keys, expand("EightOff", boards).keys)


def test_an_agent_that_may_not_expand_is_stopped_at_once():
    def policy(boards, masks, context):
        context.expand(0, boards)
        return masks.argmax(axis=1)

    play = Play.of(as_agent(policy), "HalfCell", 0, False, 1, {"observation": "board"})
    assert play.run((0, (1,))).expanded.tolist() == [1]
    with pytest.raises(ValueError, match="only the search track"):
        replace(play, may_expand=False).run((0, (1,)))
