import json
import shutil
from pathlib import Path

from support import DATA, wins

from solitaire_env import Position, parse_moves, solve


def test_one_deal_or_board(solitaire):
    start = Position.deal("FreeCell", 3)
    Path("board.txt").write_text(str(start))
    status, output, errors = solitaire("solve FreeCell-v0 --board board.txt --optimal")
    assert (status, output, errors) == solitaire("solve FreeCell-v0 --deal 3 --optimal")
    assert (status, errors) == (0, "")
    assert output.startswith("# winnable: 70 moves, proven shortest\n")
    assert wins(start, parse_moves(start, output))
    assert solitaire("solve EightOff-v0 --deal 465 --optimal")[1].startswith("# lost")

    low = solve(Position.deal("FreeCell", 9), 2_000, optimal=True).lower_bound
    output = solitaire("solve FreeCell-v0 --deal 9 --optimal --max-states 2000")[1]
    assert f"no win has fewer than {low}; stopped at" in output


def test_jobs_and_ray_are_not_ignored_in_silence(solitaire):
    plain = solitaire("solve FreeCell-v0 --deal 3")
    for flag, value in (("--jobs", 2), ("--ray", "auto")):
        status, output, errors = solitaire("solve FreeCell-v0 --deal 3", flag, value)
        assert (status, output) == plain[:2]
        assert f"{flag} shares out many" in errors


def test_a_range_resumes_and_is_the_same_on_two_processes(solitaire, refused):
    command = "solve EightOff-v0 --deals 461-470 --max-states 16000"
    status, output, _ = solitaire(f"{command} --optimal --jobs 1 --out run")
    lines = Path("run/episodes.jsonl").read_text().splitlines(keepends=True)
    won = [record for record in map(json.loads, lines) if record["actions"]]
    unproven = [str(r["deal"]) for r in won if r["lower_bound"] < len(r["actions"])]
    assert (status, len(won)) == (0, 9)
    assert f"shortest  {9 - len(unproven)} proven\n" in output
    assert f"unproven  {len(unproven)}: {' '.join(unproven)}\n" in output
    totals = json.loads(Path("run/summary.json").read_text())["totals"]
    assert totals["mean_lower_bound"] == sum(record["lower_bound"] for record in won) / 9
    assert solitaire("replay run --deal 464")[0] == 0

    Path("run/episodes.jsonl").write_text("".join(lines[:5]))
    assert "optimal was True, and is now False" in refused(f"{command} --out run --resume")
    assert "holds results" in refused(f"{command} --optimal --out run")
    assert solitaire(f"{command} --optimal --jobs 2 --out run --resume")[:2] == (0, output)
    assert Path("run/episodes.jsonl").read_text() == "".join(lines)


def test_a_folder_of_the_first_release_does_not_resume_as_optimal(refused):
    shutil.copytree(DATA / "v1" / "solve", "run")
    error = refused("solve EightOff-v0 --deals 464-465 --out run --resume --optimal")
    assert "optimal was False, and is now True" in error
