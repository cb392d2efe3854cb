import json
import shutil
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from solitaire_agents import greedy, solver
from solitaire_experiments import benchmark
from solitaire_experiments.scorecard import scores
from solitaire_experiments.scorecard.verification import verify_results
from support import DATA, HELPS, python

from solitaire_env import Position, Variant, evaluate
from solitaire_env.evaluation.totals import wilson_interval
from solitaire_env.solver.deal_verdicts import solve_deals

SCORES, SUMMARY, EPISODES = "scores.json", "summary.json", "episodes.jsonl"
TEST, HARD = "agent-1/test/", "agent-1/hard-test/"


def edit(path, change):
    """Each edit has to change something."""
    path = Path(path)
    is_lines = path.suffix == ".jsonl"
    text = path.read_text()
    read = (
        (lambda: list(map(json.loads, text.splitlines()))) if is_lines else lambda: json.loads(text)
    )
    change(content := read())
    assert content != read()
    path.write_text(
        "".join(json.dumps(each) + "\n" for each in (content if is_lines else [content]))
    )


def put(*keys_and_value):
    *keys, last, value = keys_and_value

    def change(content):
        for key in keys:
            content = content[key]
        content[last] = value

    return change


def first(won, /, **fields):
    return lambda games: next(game for game in games if game["won"] == won).update(fields)


def total_again(folder):
    """As a careful cheat would, make scores.json agree with its seeds."""
    card = json.loads(Path(folder, SCORES).read_text())
    Path(folder, SCORES).write_text(json.dumps(scores.scores_of(card, card["seeds"])))


@pytest.fixture
def untrue(solitaire):
    def run(folder):
        status, output, errors = solitaire("verify", folder)
        assert (status, output, len(errors.splitlines())) == (1, "", 1), errors
        return errors

    return run


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    """On 40 deals of each set, so that it can be verified many times."""
    folder = tmp_path_factory.mktemp("honest")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scores, "_MOST_DEALS", 40)
        benchmark(greedy, "HalfCell-v0", track="policy", out=folder / "entry")
        benchmark(solver, "HalfCell-v0", out=folder / "solver")
        benchmark([greedy, greedy], "HalfCell-v0", out=folder / "twice")
    evaluate(greedy, "EightOff-v0", range(463, 467), oracle=True, out=folder / "results")
    solve_deals("EightOff-v0", range(464, 467), out=folder / "solved")
    return folder


@pytest.fixture
def copies(honest, solitaire, monkeypatch):
    monkeypatch.setattr(scores, "_MOST_DEALS", 40)
    shutil.copytree(honest, ".", dirs_exist_ok=True)


@pytest.mark.parametrize("folder", ["entry", "solver", "twice", "results", "solved"])
def test_an_honest_folder_passes(copies, solitaire, folder):
    status, output, errors = solitaire("verify", folder)
    assert (status, errors) == (0, "")
    assert "how the agent was trained" in output


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (SCORES, put("win_rates", "test", 0.9), "win_rates test is given as 0.9"),
        (SCORES, put("intervals", "hard-test", 0, 0.3), "intervals hard-test"),
        (SCORES, put("excess_actions", 1.0), "excess_actions"),
        (SCORES, put("sampled", True), "sampled"),
        (SCORES, put("helps", []), "helps"),
        (SCORES, put("rules", {"cells": 1}), "rules"),
        (SCORES, put("id", "EightOff-v0"), "rules"),
        (SCORES, put("track", "scratch"), "does not allow helps or a look-ahead"),
        (SCORES, put("track", "search"), "uncounted"),
        (SCORES, put("by_budget", {"100": {"test": 0.5, "hard-test": 0.5}}), "by_budget"),
        (SCORES, put("seeds", 0, "wins", "test", "ff" * 5), "agent 1: wins test"),
        (SCORES, put("seeds", 0, "win_actions", 9), "win_actions"),
        (SCORES, lambda card: card["seeds"].append(card["seeds"][0]), "agent-2"),
        (SCORES, put("format_version", 1), "a later release"),
        (SCORES, put("format_version", 2), "a later release"),
        (HARD + SUMMARY, put("agent", "another"), "agent is given as 'greedy'"),
        (TEST + SUMMARY, put("totals", "win_rate", 0.9), "totals win_rate"),
        (TEST + SUMMARY, put("max_episode_steps", 5000), "max_episode_steps"),
        (TEST + SUMMARY, put("keywords", "head_start", 6), "head_start"),
        (TEST + SUMMARY, put("keywords", "cells", 8), "rules"),
        (HARD + SUMMARY, put("agent_fingerprint", "another seed's"), "agent_fingerprint"),
        (TEST + EPISODES, first(False, won=True, end="won", cards_home=52), "won is given as True"),
        (TEST + EPISODES, lambda games: games.pop(), "39 lines"),
    ],
)
def test_an_edit_of_a_scorecard_is_caught(copies, untrue, file, change, message):
    edit(f"entry/{file}", change)
    assert message in untrue("entry")


def test_a_track_or_a_seed_that_was_added_is_caught(copies, untrue):
    edit(f"solver/{SCORES}", put("track", "policy"))
    assert "the solver's moves" in untrue("solver")
    edit(f"solver/{SCORES}", put("seeds", 0, "uses", []))
    assert "the solver's moves" in untrue("solver")
    edit(f"twice/{SCORES}", put("seeds", 1, "uses", ["helps"]))
    assert "agent 2 repeats" in untrue("twice")

    shutil.copytree("entry/agent-1", "entry/agent-2")
    assert "an unfinished seed" in untrue("entry")  # as when the worst seed is struck out
    edit(f"entry/{SCORES}", lambda card: card["seeds"].append(card["seeds"][0]))
    total_again("entry")
    assert "agent 2 repeats" in untrue("entry")
    for name in ("test", "hard-test"):
        edit(f"entry/agent-2/{name}/{SUMMARY}", lambda s: s.update(agent_fingerprint="new", seed=1))
    assert "agent 2 repeats" in untrue("entry")


def test_easier_deals_are_caught(copies, untrue):
    shutil.rmtree(f"entry/{HARD}")
    shutil.copytree(f"entry/{TEST}", f"entry/{HARD}")
    edit(
        f"entry/{SCORES}",
        lambda card: (w := card["seeds"][0]["wins"]).update({"hard-test": w["test"]}),
    )
    total_again("entry")
    assert "deals first" in untrue("entry")
    shutil.copy(f"solver/{HARD}{SUMMARY}", "described.json")
    described = json.loads(Path("described.json").read_text())["deals"]
    edit(f"entry/{HARD}{SUMMARY}", put("deals", described))
    assert f"{SUMMARY}: deals first" in untrue("entry")


def test_a_false_verdict_cannot_hide_behind_a_small_search(copies, untrue):
    edit(f"results/{EPISODES}", first(False, verdict="lost"))
    edit(f"results/{SUMMARY}", put("oracle_max_states", 1))
    assert "line 1: verdict" in untrue("results")


@pytest.mark.parametrize("fields", [{"verdict": "unwinnable"}, {"cause": "unwinnable"}])
def test_another_releases_verdicts_must_still_agree_with_their_causes(copies, untrue, fields):
    edit(f"results/{EPISODES}", first(False, **fields))
    edit(f"results/{SUMMARY}", put("versions", "solitaire-env", "0.3.0"))
    assert "line 1: " in untrue("results")


def test_a_won_game_in_place_of_a_lost_one_is_caught(copies, untrue):
    edit(f"results/{EPISODES}", lambda games: games.__setitem__(0, games[1]))
    assert "deal 464 is listed 2 times" in untrue("results")


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (SUMMARY, put("totals", "wins", 3), "totals wins is given as 3, but is 2"),
        (SUMMARY, put("totals", "interval", list(wilson_interval(200, 400))), "totals interval"),
        (SUMMARY, put("totals", "oracle", "win_rate", 1.0), "oracle win_rate"),
        (SUMMARY, put("totals", "mean_win_actions", 60.0), "mean_win_actions"),
        (SUMMARY, put("deals", "first", 1), "deals first"),
        (SUMMARY, put("sampled", True), "sampled"),
        (SUMMARY, put("keywords", "auto_play", False), "line 1: steps"),
        (SUMMARY, put("keywords", "cells", 7), "line 1"),
        (SUMMARY, put("max_episode_steps", 20), "line 2"),
        (EPISODES, first(False, verdict="lost"), "line 1: verdict is given as 'lost'"),
        (EPISODES, first(False, verdict="unknown"), "line 1: verdict"),
        (EPISODES, first(True, verdict="unknown"), "line 2: verdict"),
        (EPISODES, first(False, verdict="unwinnable"), "line 1: verdict"),
        (EPISODES, first(False, cause="unwinnable"), "line 1: cause"),
        (EPISODES, first(False, losing_move=1), "line 1: losing_move"),
        (EPISODES, first(False, cards_home=40), "cards_home"),
        (EPISODES, first(True, steps=5), "steps"),
        (EPISODES, first(True, illegal_actions=-1), "illegal_actions"),
        (EPISODES, lambda games: games[1]["actions"].pop(), "line 2: actions"),
        (EPISODES, first(True, actions=[10**30]), "damaged"),
        (EPISODES, lambda games: games[0].pop("steps"), "damaged"),
    ],
)
def test_an_edit_of_results_is_caught(copies, untrue, file, change, message):
    edit(f"results/{file}", change)
    assert message in untrue("results")


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (SUMMARY, put("totals", "winnable", 3), "totals winnable"),
        (EPISODES, put(1, "verdict", "winnable"), "line 2: verdict"),
        (EPISODES, lambda games: games[0].update(verdict="lost", actions=[]), "line 1: verdict"),
        (EPISODES, lambda games: games[0]["actions"].pop(), "line 1"),
    ],
)
def test_an_edit_of_solutions_is_caught(copies, untrue, file, change, message):
    edit(f"solved/{file}", change)
    assert message in untrue("solved")


def clumsy(share, observations, masks, context):
    """Picks among all actions in this share of its steps."""
    heeds = context.rng.random((len(masks), 1)) > share
    return (context.rng.random(masks.shape) + masks * heeds).argmax(axis=1)


@pytest.mark.parametrize("on_illegal", ["ignore", "terminate"])
def test_any_honest_play_passes(tmp_path, on_illegal):
    rng = np.random.default_rng(0)
    odd = replace(Variant.of("SeahavenTowers", supermoves=False), dealt_cells=(0,))
    ends = set()
    for place, (game, helps) in enumerate(product(["ForeCell", odd], product([0, 1], repeat=3))):
        keywords = dict(zip(HELPS, map(bool, helps), strict=True))
        head_start = int(rng.choice([0, 7, 10]))
        deals = [range(40, 0, -3), [5, 1, 2, 3], [1]][place % 3]
        if place % 5 == 0:
            deals, head_start = [Position.deal(game, n, head_start=head_start) for n in deals], 0
        report = evaluate(
            partial(clumsy, 0.05),
            game,
            deals,
            max_episode_steps=30,
            out=tmp_path / str(place),
            head_start=head_start,
            on_illegal=on_illegal,
            **keywords,
        )
        assert verify_results(tmp_path / str(place)) == len(deals)
        ends |= {episode.end for episode in report.episodes}
    assert ends >= {"won", "no_moves", "blocked_by_helps", "step_limit"}


@pytest.mark.parametrize("release", ["v2", "v3", "v4"])
def test_a_stored_scorecard_passes_until_it_is_edited(solitaire, untrue, release):
    shutil.unpack_archive(DATA / release / "benchmark.tar.xz", ".", filter="data")
    assert solitaire("verify finished")[0] == 0
    assert "unfinished" in untrue("unfinished")
    edit(f"finished/{SCORES}", put("sampled", True))
    assert "sampled" in untrue("finished")


def test_every_stored_results_folder_passes_without_pytorch():
    stored = [path for path in DATA.rglob(SUMMARY) if json.loads(path.read_text())["complete"]]
    assert len(stored) >= 5
    code = f"""
import sys
from solitaire_experiments.cli import main
assert not any(main(["verify", folder]) for folder in {[str(path.parent) for path in stored]})
assert "torch" not in sys.modules
"""
    assert python(code).count("games replay") == len(stored)


def test_what_is_no_such_folder_is_bad_input(refused):
    assert "no folder with" in refused("verify nowhere")
