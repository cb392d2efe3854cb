import io
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from solitaire_experiments.deal_text import parse_deals
from support import COMMAND, board, wait_until, wins

from solitaire_env import Position, Report, deal_numbers, format_moves, solve
from solitaire_env.jobs.folders import StoredRecords


def test_sets_of_deals():
    assert parse_deals("1-1000") == range(1, 1001)
    assert parse_deals("617, 1-2") == (617, 1, 2)
    assert parse_deals("hard-validation") == "hard-validation"


def test_evaluate_shows_the_helps_and_takes_overrides(solitaire):
    status, output, errors = solitaire(
        "evaluate EightOff-v0 --agent greedy --deals 1-20 --oracle --out run --set no_repeat=false"
    )
    assert (status, errors) == (0, "")
    assert "auto_play, prune_symmetric\n" in output
    assert output == f"{Report.load('run')}\n"


def test_a_search_keeps_to_the_budget_that_it_is_given(solitaire, refused):
    command = "evaluate HalfCell-v0 --agent search --deals 1-2 --jobs 1 --out run --resume"
    assert solitaire(f"{command} --budget 3")[0] == 0
    assert [episode.expanded for episode in Report.load("run").episodes] == [3, 3]
    assert "other weights or state" in refused(f"{command} --budget 4")


def test_solve_and_replay(solitaire):
    Path("board.txt").write_text(str(Position.deal("FreeCell", 617)))
    status, output, _ = solitaire("solve FreeCell-v0 --board board.txt --shorten 10")
    assert (status, output) == solitaire("solve FreeCell-v0 --deal 617 --shorten 10")[:2]
    Path("moves.txt").write_text(output)
    status, shown, _ = solitaire("replay FreeCell-v0 --deal 617 --moves moves.txt")
    assert (status, shown.splitlines()[-1]) == (0, f"Won in {output.split()[2]} moves.")
    Path("moves.txt").write_text(output.splitlines()[1])
    status, shown, _ = solitaire("replay FreeCell-v0 --board board.txt --moves moves.txt")
    assert (status, "can still be won" in shown) == (1, True)
    assert solitaire("solve FreeCell-v0 --deal 11982")[1].startswith("# lost")
    assert solitaire("solve FreeCell-v0 --deal 11982 --max-states 99")[1].startswith("# unknown")


def test_solve_a_range(solitaire):
    assert "lost      1: 465\n" in solitaire("solve EightOff-v0 --deals 461-470 --out run")[1]
    for record in StoredRecords(Path("run"), 10, dict):
        assert wins(Position.deal("EightOff", record["deal"]), record["actions"]) == (
            record["deal"] != 465
        )
    assert [solitaire(f"replay run --deal {deal}")[0] for deal in (464, 465)] == [0, 1]


def test_a_replay_marks_the_losing_move(solitaire, refused):
    solitaire("evaluate SeahavenTowers-v0 --agent greedy --deals 1-9 --oracle --out run")
    lost = next(episode for episode in Report.load("run").episodes if episode.losing_move)
    assert f"{lost.losing_move:>4}  " in next(
        line for line in solitaire(f"replay run --deal {lost.deal}")[1].splitlines() if "<-" in line
    )
    assert "no deal 10" in refused("replay run --deal 10")


def test_play(solitaire, monkeypatch):
    start = Position.deal("EightOff", 617)
    moves = [format_moves(start, [])]
    for action in solve(start).actions:
        moves.append(format_moves(start, [action]).strip())
        start = start.play(action)
    typed = ["undo", "1a", "zz", "1b", "u", "hint", *moves]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
    status, output, _ = solitaire("play EightOff-v0 --deal 617")
    assert status == 0
    for text in ("nothing to undo", "cell a already holds", "no pile z", "Try ", "You won."):
        assert text in output


@pytest.mark.parametrize(
    "keywords", ["--set auto_play=true", "--set mask_keys=obs,mask --set cells=7"]
)
def test_a_dataset_loads_in_minari_and_replays(solitaire, refused, monkeypatch, keywords):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", os.path.abspath("minari"))
    command = (
        f"dataset EightOff-v0 --agent solver --deals 464-466 --set max_episode_steps=150 {keywords}"
    )
    assert solitaire(command)[0] == 0
    assert list(minari.list_local_datasets()) == ["solitaire/eightoff/solver-v0"]
    dataset = minari.load_dataset("solitaire/eightoff/solver-v0")
    env, results = dataset.recover_environment(), []
    for episode, facts in zip(dataset, dataset.storage.get_episode_metadata(range(3)), strict=True):
        steps = [env.reset(options=facts["options"]), *map(env.step, episode.actions)]
        seen = episode.observations
        for number, step in enumerate(steps):
            stored = (
                {key: seen[key][number] for key in seen} if isinstance(seen, dict) else seen[number]
            )
            assert data_equivalence(step[0], stored)
            np.testing.assert_array_equal(
                step[-1]["action_mask"], episode.infos["action_mask"][number]
            )
        assert [step[1] for step in steps[1:]] == episode.rewards.tolist()
        assert steps[-1][2:4] == (episode.terminations[-1], episode.truncations[-1])
        results.append(steps[-1][-1]["is_success"])
    assert results == [True, False, True]
    assert "exists" in refused(command)


@pytest.mark.parametrize(
    ("command", "stop"),
    [
        ("solve HalfCell-v0 --deals 1-3000 --jobs 2", "kill"),
        ("solve HalfCell-v0 --deals 1-3000 --jobs 1", "SIGTERM"),
        ("evaluate HalfCell-v0 --agent random --deals 1-2000 --jobs 1", "kill"),
        ("evaluate HalfCell-v0 --agent random --deals 1-4000 --jobs 2", "SIGINT"),
    ],
)
def test_a_stopped_job_resumes_to_the_same_results(solitaire, refused, command, stop):
    if stop != "kill" and os.name == "nt":
        pytest.skip("needs POSIX signals")
    process = subprocess.Popen(
        [*COMMAND, *command.split(), "--out", "broken"], stderr=-1, text=True
    )
    lines = Path("broken/episodes.jsonl")
    wait_until(lambda: lines.exists() and lines.stat().st_size, process)
    if stop == "kill":
        process.kill()
    else:
        process.send_signal(signal.Signals[stop])
    errors = process.communicate(timeout=60)[1]  # This waits for the workers too.
    assert stop == "kill" or (process.returncode, "Traceback" in errors) == (130, False)
    assert "unfinished" in refused("replay broken --deal 1")
    assert "cells was 4, and is now 5" in refused(f"{command} --out broken --resume --set cells=5")
    command = command.replace("--jobs 2", "--jobs 1")
    assert solitaire(f"{command} --out broken --resume") == solitaire(f"{command} --out whole")
    for name in ("episodes.jsonl", "summary.json"):
        assert Path("broken", name).read_bytes() == Path("whole", name).read_bytes()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required"),
        ("evaluate EightOf-v0 --agent random", "did you mean 'EightOff-v0'"),
        ("evaluate EightOff-v0 --agent nobody", "unknown agent"),
        ("evaluate EightOff-v0 --agent random --deals 9-1", "empty"),
        ("evaluate EightOff-v0 --agent random --deals 0-5", "not 0"),
        ("evaluate EightOff-v0 --agent random --deals some", "such as 1-100"),
        ("evaluate EightOff-v0 --agent random --set cells", "NAME=VALUE"),
        ("evaluate EightOff-v0 --agent random --set no_repeat=maybe", "True or False"),
        ("evaluate EightOff-v0 --agent random --jobs 0", "at least 1"),
        ("evaluate EightOff-v0 --agent random --jobs 100000", "jobs must be an integer from 1 to"),
        ("evaluate EightOff-v0 --agent random --deals 1-8000000000", "would not fit in memory"),
        ("solve EightOff-v0 --deals train", "would not fit in memory"),
        ("evaluate EightOff-v0 --agent random --batch-size 0", "batch_size must be"),
        ("evaluate EightOff-v0 --agent random --wrapper no:thing", "cannot import the wrapper"),
        ("evaluate EightOff-v0 --agent random --vec-normalize no.pkl", "no.pkl: No such file"),
        ("evaluate EightOff-v0 --agent random --resume", "resume needs out"),
        ("evaluate BakersGame-v0 --agent pretrained", "solitaire train"),
        ("solve EightOff-v0 --deal 1 --set auto_play=true", "unknown keyword 'auto_play'"),
        ("solve EightOff-v0 --board nothing.txt", "nothing.txt: No such file"),
        ("solve EightOff-v0", "--deal"),
        ("replay EightOff-v0 --deal 1 --out game.mp4", "must end in .gif"),
        ("dataset EightOff-v0 --agent random --deals 1 --id ../up-v0", "id is like"),
        ("compare nothing", "not a results folder"),
    ],
)
def test_bad_input_gets_one_line(refused, command, message):
    assert message in refused(command)


def test_a_dataset_can_hold_another_observation_than_its_agent_needs(solitaire, monkeypatch):
    import minari

    shown = "--set observation=features --set mask_keys=obs,mask"
    assert (
        solitaire(f"dataset HalfCell-v0 --agent greedy --deals 1 --id a-v0 --out d {shown}")[0] == 0
    )
    monkeypatch.setenv("MINARI_DATASETS_PATH", "d")
    assert minari.load_dataset("a-v0")[0].observations["obs"].dtype == np.float32


def test_play_takes_a_count_of_cards(solitaire, monkeypatch):
    Path("board.txt").write_text(str(board("FreeCell", ["JC QC JD TS", "QD KD", "JS QS KS KC"])))

    def last_board(typed):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return solitaire("play FreeCell-v0 --board board.txt")[1].rpartition("> \n ")[2]

    assert last_board("14v3") == last_board("14") != last_board("14v2")


def test_the_commands_take_a_hard_set(solitaire, refused):
    deals = list(deal_numbers("hard-validation", "EightOff-v0"))
    for command, flags in (("solve", ""), ("evaluate", "--agent greedy")):
        line = f"{command} EightOff-v0 --deals hard-validation {flags} --jobs 1 --out {command}"
        assert solitaire(line)[0] == 0
        assert "hard_deals" in refused(f"{command} BakersGame-v0 --deals hard-test {flags}")
    assert [episode.deal for episode in Report.load("evaluate").episodes] == deals
    assert "1,000" in solitaire("compare evaluate")[1]
