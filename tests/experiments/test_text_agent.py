import json
import re
import sys
from types import SimpleNamespace

import pytest
import text_agent

from solitaire_env import Position, format_moves, solve


def position_in(prompt):
    """The board, from the prompt alone."""
    home = re.findall(r"up to (\w\w)", prompt.partition("Home:")[2].partition("\n")[0])
    cells, columns = (re.findall(rf"{pile} \w+: (.*)", prompt) for pile in ("Cell", "Column"))
    lines = ["Home: " + " ".join(home), "Cells: " + " ".join(cells), *(f": {c}" for c in columns)]
    return Position.parse("HalfCell", "\n".join(lines))


def expert(prompt):
    position = position_in(prompt)
    moves = format_moves(position, solve(position, optimal=True).actions)
    if "only this reply" in prompt:
        return f"<answer>{moves}</answer>"
    slips = {"9": "I would rather not say.", "8": "Move: 11", "7": "Moves: 1a a8"}
    return slips.get(re.search(r"(\d+) replies", prompt)[1], f"Not 12.\n**{moves[:2]}**")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(reply):
        monkeypatch.setitem(sys.modules, "player", SimpleNamespace(reply=reply))
        flags = ["--function", "player:reply", "--head-starts", "12", "--deals", "2"]
        flags += ["--turns", "9", "1"]
        text_agent.main([*flags, "--out", str(tmp_path / "out")])
        return [line.split() for line in capsys.readouterr().out.splitlines()[-2:]]

    return run


def test_the_table_counts_wins_slips_and_moves_past_the_shortest_win(run):
    # Four kings are left. Each game has two slips, one reply of two needless moves, and four more.
    assert run(expert) == [
        ["12", "9", "2/2", "14%", "14%", "2.0"],
        ["12", "1", "2/2", "0%", "0%", "0.0"],
    ]


def test_a_failed_call_loses_no_finished_game(run, tmp_path):
    def failing(prompt):
        if "only this reply" in prompt:
            raise ConnectionError
        return expert(prompt)

    def rest(prompt):
        assert "only this reply" in prompt
        return expert(prompt)

    with pytest.raises(ConnectionError):
        run(failing)
    with (tmp_path / "out").open("a") as file:
        file.write('{"task": ["player:re')  # as a full disk leaves it
    assert [row[2] for row in run(rest)] == ["2/2", "2/2"]
    games = list(map(json.loads, (tmp_path / "out").read_text().splitlines()))
    assert [len(game["replies"]) for game in games] == [7, 7, 1, 1]


def test_a_function_is_found_in_the_current_folder(tmp_path, monkeypatch, capsys):
    (tmp_path / "silent_player.py").write_text("def reply(prompt): return ''")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    flags = "--function silent_player:reply --head-starts 12 --deals 1 --turns 1 --out out"
    text_agent.main(flags.split())
    assert capsys.readouterr().out.splitlines()[-1].split()[2:5] == ["0/1", "0%", "100%"]
    text_agent.main(flags.split())
    assert "in out are not played again" in capsys.readouterr().err
