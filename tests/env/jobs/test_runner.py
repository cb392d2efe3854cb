import json
import shutil
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from solitaire_agents import solver
from support import DATA

from solitaire_env import Position, Variant, __version__, evaluate, solve, winnable_deals
from solitaire_env.game.variants import rules_of
from solitaire_env.jobs import folders
from solitaire_env.jobs.runner import Job, distinct_deals, run_job

RULES = Variant.of("EightOff")
STARTS = [Position.deal(RULES, deal, head_start=9) for deal in range(1, 8)]
STARTS = [start.play(start.legal_actions()[-1]) for start in STARTS]


def solved(starts, out, resume=False):
    """Runs a job that wins each start, and returns the numbers of the chunks that it worked on."""
    chunks = Counter()

    def work(chunk):
        chunks[chunk[0]] += 1
        return [{"actions": solve(start).actions} for start in chunk[1]]

    settings = {"id": "EightOff-v0", "keywords": rules_of(RULES) | {"head_start": 0}}
    deals = distinct_deals(starts, RULES)
    job = Job(settings, deals, 3, work, lambda counts, _: counts.update(deals=1), dict, dict)
    run_job(job, out=out, resume=resume, jobs=1, ray=None, progress=False)
    return list(chunks)


def test_a_job_over_positions_resumes_and_replays(solitaire, refused):
    assert solved(STARTS, "run") == [0, 1, 2]
    lines = Path("run/episodes.jsonl")
    whole = lines.read_text()
    records = list(map(json.loads, whole.splitlines()))
    assert [folders.start_of(record, RULES, 0) for record in records] == STARTS
    assert {record["deal"] for record in records} == {0}

    kept = whole.splitlines(keepends=True)
    lines.write_text("".join(kept[:3] + kept[:3]))  # The second chunk holds other games.
    assert solved(STARTS, "run", resume=True) == [1, 2]
    assert lines.read_text() == whole
    with pytest.raises(ValueError, match="other settings: list_sha256"):
        solved(STARTS[::-1], "run", resume=True)

    status, output, _ = solitaire("replay run --deal 7")
    assert (status, STARTS[6].describe(records[6]["actions"][0]) in output) == (0, True)
    assert "place in their list, from 1 to 7" in refused("replay run --deal 0")


@pytest.mark.parametrize(
    ("deals", "message"),
    [
        ([*STARTS, STARTS[2]], r"deals\[2\] and deals\[7\] are the same position"),
        ([STARTS[0], 5], "Position"),
        ([Position.deal("HalfCell", 1)], "other rules"),
    ],
)
def test_a_bad_list_of_positions(deals, message):
    with pytest.raises(ValueError, match=message):
        distinct_deals(deals, RULES)


def test_only_numbers_are_filtered():
    with pytest.raises(ValueError, match="must be numbers"):
        winnable_deals(RULES, STARTS)


def test_a_folder_names_every_version_that_wrote_to_it(solitaire, recwarn):
    stored = DATA / "v1" / "unfinished"
    command = json.loads((stored / "solve.json").read_text())["command"] + " --out old --resume"
    path = Path(shutil.copytree(stored / "solve", "old"), "summary.json")
    first = json.loads(path.read_text())["versions"]
    with pytest.warns(UserWarning, match=f"mix the results.*env 0.1.0, now {__version__}"):
        assert solitaire(command)[0] == 0
    assert folders.writers([json.loads(path.read_text())]) == [first, folders.package_versions()]

    # One that writes nothing is not named, and nor is one whose records are all gone.
    path = Path(shutil.copytree(DATA / "v1" / "solve", "done"), "summary.json")
    solitaire("solve EightOff-v0 --deals 464-465 --out done --resume")
    assert [each["solitaire-env"] for each in folders.writers([json.loads(path.read_text())])] == [
        "0.1.0"
    ]
    Path("done/episodes.jsonl").unlink()
    solitaire("solve EightOff-v0 --deals 464-465 --out done --resume")
    assert folders.writers([json.loads(path.read_text())]) == [folders.package_versions()]
    assert not recwarn


def test_a_function_resumes_though_its_label_was_mended(tmp_path):
    job = {"deals": [1], "head_start": 11, "out": tmp_path, "resume": True}
    evaluate(replace(solver, samples=True), RULES, **job)
    assert evaluate(replace(solver, samples=False), RULES, **job).summary["sampled"] is False


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_a_full_disk_names_the_file(solitaire, refused, monkeypatch):
    from solitaire_env import files

    with pytest.raises(OSError, match="No space left on device: '/dev/full'"):
        files.append_each(Path("/dev/full"), [b"line"])
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", full)
        assert "standard output: No space left" in refused("solve EightOff-v0 --deal 1")
