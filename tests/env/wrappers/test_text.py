"""The game as prompts and answers."""

import hashlib
import pickle
import warnings
from contextlib import closing
from functools import partial
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from support import DATA, GAMES, HELPS, board

from solitaire_env import OracleWrapper, Position, TextWrapper, Variant, format_moves, solve

DEAL = Position.deal("HalfCell", 1)


def started(start=DEAL, max_turns=200, **keywords):
    env = TextWrapper(gym.make("HalfCell-v0", game=start.variant, **keywords), max_turns)
    env.reset(options={"position": start})
    return env


def test_the_prompts_words_are_fixed():
    assert DEAL.prompt() + "\n" == (DATA / "prompt.txt").read_text()
    prompts = []
    rules = product([0, 8], ["suit", "alternate"], ["any", "kings"], [False, True])
    for cells, build, empty_column, supermoves in rules:
        variant = Variant(10, cells, build, empty_column, supermoves=supermoves)
        prompts.append(Position.deal(variant, 1, head_start=3).prompt())
    assert len(set(prompts)) == 14  # With no cells and only kings to empty columns, no run moves.
    for game in GAMES[:2]:
        env = started(Position.deal(game, 1), 3, **HELPS)
        prompts += [env.step(answer)[0] for answer in ("Hello", "Moves: 1b 2b", "2d")]
    prompts.append(started(Position.deal("HalfCell", 1, head_start=12), **HELPS).step("1h")[0])
    assert hashlib.sha256("".join(prompts).encode()).hexdigest()[:16] == "fd7f8fc623be76a2"


def test_the_first_prompt_is_the_positions_with_the_count_of_replies():
    prompt, _ = started().reset(options={"deal": 1})
    assert prompt.replace("You have 200 replies left.\n\n", "") == DEAL.prompt()


@pytest.mark.parametrize("game", GAMES[:4])
@pytest.mark.parametrize("keywords", [{}, {"actions": "cards"}, {"prune_symmetric": True}], ids=str)
def test_a_whole_solution_wins_in_one_turn_whichever_empty_piles_it_names(game, keywords):
    start = Position.deal(game, 32_001, head_start=2)
    moves = format_moves(start, solve(start, shorten=10).actions)
    empty = "".join("abcdefgk"[cell] for cell, card in enumerate(start.cells) if not card)
    moves = moves.translate(str.maketrans(empty, empty[::-1]))
    _, reward, *ending, info = started(start, 1, **keywords).step(f"Moves: {moves} 1a")
    assert (reward, ending) == (pytest.approx(44 / 52 + 1), [True, False])
    assert (info["answer"], info["is_success"]) == ("played", True)


@pytest.mark.parametrize("keywords", [{"actions": "cards"}, {"prune_symmetric": True}], ids=str)
def test_a_move_to_a_second_empty_column_is_followed_within_the_answer(keywords):
    start = board("HalfCell", ["QS KD JS", "KS"])
    env = started(start, **keywords)
    assert env.step("Moves: 18 17 8h 1h 7h 2h")[2]
    assert env.unwrapped.position.is_won


@pytest.mark.parametrize(
    ("text", "answer", "news"),
    [
        ("I could play 1a", "unreadable", "No move could be read"),
        ("Move: 1h", "illegal", "Move 1 of your last reply, 1h, failed: 6S cannot go home before"),
        ("Move: 9a", "illegal", "this game has no pile 9"),
        ("Move: 1av2", "illegal", "that move would be 6S from column 1 to cell a"),
        ("Move: 9C from column 1 to cell a", "illegal", "that move would be 6S"),
    ],
)
@pytest.mark.parametrize("on_illegal", ["terminate", "raise"])
def test_a_failed_answer_costs_a_turn_and_nothing_else(text, answer, news, on_illegal):
    env = started(max_turns=2, on_illegal=on_illegal, illegal_reward=-1, max_episode_steps=1)
    prompt, *outcome, info = env.step(text)
    assert (outcome, info["answer"], env.unwrapped.position) == ([0, False, False], answer, DEAL)
    assert news in prompt
    assert "only this reply" in prompt
    assert prompt in env.observation_space
    assert env.step(text)[1:4] == (0, False, True)
    with pytest.raises(ResetNeeded):
        env.step("1a")


def test_moves_are_played_up_to_the_first_that_fails():
    env = started(board("HalfCell", ["KS QS", "KD"]))
    prompt, reward, *_, info = env.step("Moves: 1h 2h 2h 1h")
    assert (reward, info["answer"], info["cards_home"]) == (2 / 52, "illegal", 51)
    assert "Move 3 of your last reply, 2h, failed: column 2 is empty. The moves before" in prompt
    assert "failed" not in env.step("1a")[0]


def test_a_move_that_a_help_forbids_fails_with_that_reason():
    start = board("HalfCell", ["QS KS", "KD"])
    assert "23, failed: a whole column" in started(start, prune_symmetric=True).step("23")[0]
    assert "a2, failed: it would bring back" in started(start, no_repeat=True).step("2a a2")[0]
    assert "23, failed: it would bring back" in started(start, no_repeat=True).step("23")[0]


def test_the_environments_limit_counts_moves():
    env = started(max_episode_steps=2)
    assert env.step("1a 2b 3c")[1:4] == (0, False, True)
    assert np.count_nonzero(env.unwrapped.position.cells) == 2


def test_a_deal_with_no_move_ends_at_the_first_answer():
    assert started(Position.deal("ForeCell", 1)).step("Help")[1:4] == (0, True, False)


def test_each_turn_carries_the_oracles_verdict():
    inner = gym.make("HalfCell-v0", cells=1)
    env = TextWrapper(OracleWrapper(inner, label_actions=True, end_when_lost=True))
    start = next(
        start
        for start in (Position.deal(inner.unwrapped.variant, n) for n in range(32_001, 32_100))
        if solve(start).verdict == "winnable"
    )
    _, info = env.reset(options={"position": start})
    losing = format_moves(start, [info["action_labels"].argmin()])
    info["action_labels"][:] = 0  # The caller's own copy.
    info = env.step("Hmm")[-1]
    assert (info["winnable"], info["action_labels"].min()) == (1, -1)
    _, _, terminated, _, info = env.step(losing)
    assert (terminated, info["winnable"]) == (True, -1)


def vector_turns(mode, **keywords):
    wrappers = [partial(TextWrapper, max_turns=1)]
    with closing(gym.make_vec("HalfCell-v0", 3, mode, keywords, wrappers)) as envs:
        yield envs.reset(seed=0, options={"deal": 1})[0]
        prompts, _, _, truncated, infos = envs.step(("Move: 1a", "Move: 1h", "¿Qué?"))
        assert list(infos["answer"]) == ["played", "illegal", "unreadable"]
        assert truncated.all()
        yield prompts
        yield envs.step(("",) * 3)[0]


def test_both_vector_environments_give_the_same_prompts():
    first, second, third = turns = list(vector_turns("sync"))
    assert "Cell a: 6S" in second[0]
    assert all("only this reply" in prompt for prompt in first + third)
    assert list(vector_turns("async")) == turns
    assert list(map(tuple, vector_turns("async", copy=False))) == turns


def test_minari_records_the_prompts_and_the_infos(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(TextWrapper(gym.make("HalfCell-v0"), 3), record_infos=True)
    prompts = [env.reset(options={"deal": 1})[0], *(env.step(x)[0] for x in ("1a", "1a", "Hm"))]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Minari asks for an author and a link.
        episode = env.create_dataset("text-v0")[0]
    assert list(episode.observations) == prompts
    assert list(episode.infos["answer"]) == [b"", b"played", b"illegal", b"unreadable"]


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_it_passes_gymnasiums_checks_and_outlasts_a_pickle_and_its_spec():
    env = started(max_turns=3)
    env.step("1a")
    twin = pickle.loads(pickle.dumps(env))
    assert twin.step("2b")[0] == env.step("2b")[0]
    assert "You have 3 replies" in gym.make(env.spec).reset()[0]
    check_env(env, skip_render_check=True)


def test_bad_arguments_are_refused_and_cost_no_turn():
    with pytest.raises(TypeError, match="SyncVectorEnv"):
        TextWrapper(gym.make_vec("HalfCell-v0", 2))
    with pytest.raises(ValueError, match="max_turns"):
        started(max_turns=0)
    env = started(max_turns=1)
    with pytest.raises(ValueError, match="an answer is text, not int"):
        env.step(8)
    assert env.step("1a")[-1]["answer"] == "played"
