"""Runs every example in the docs, in order, with its budget cut down."""

import io
import re
import runpy
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from solitaire_agents import greedy, load_agent
from solitaire_experiments.cli import build_parser
from solitaire_experiments.scorecard import protocol
from support import ROOT

TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = [ROOT / "README.md", *sorted(set((ROOT / "docs").glob("*.md")) - {TUTORIAL})]
BLOCK = re.compile(r"```(.*?)\n(.*?)```", re.DOTALL)
COMMAND = re.compile(r"(?:\.venv\\Scripts\\)?(solitaire .*)")
SMALL = "--steps 64 --num-envs 8 --rollout-steps 4 --batch-size 32 --validations 1"
SMALL += " --validation-deals 2 --threads 1"
NAMED_DEALS = r'deals="(hard-)?(test|validation)"'


def blocks_of(page):
    return BLOCK.findall(page.read_text("utf-8"))


@pytest.fixture
def quick_benchmark(monkeypatch):
    """The benchmark fixes its 4,000 deals, so `greedy` stands in, and its games are cut short."""

    def stand_in(source):
        return replace(greedy, name=load_agent(source).name)

    monkeypatch.setattr(protocol, "load_agent", stand_in)
    monkeypatch.setattr(protocol, "STEP_LIMIT", 30)


def run_command(solitaire, line):
    words = shlex.split(
        line.replace("experiments/", f"{ROOT.as_posix()}/experiments/"), comments=True
    )[1:]
    options = build_parser().parse_args(words)
    if getattr(options, "ray", None):
        return  # It needs a cluster, which test_ray.py starts.
    if getattr(options, "optimal", False):
        words += ["--max-states", "20000"]
    if options.command == "train":
        words = re.sub(r"--minutes \S+", "", shlex.join(words)) + " " + SMALL
        words = shlex.split(words)
    elif getattr(options, "deals", None):
        words += ["--deals", "1000001-1000003" if options.command == "dataset" else "1-3"]
    status, _, errors = solitaire("", *words)
    assert status == 0, f"{line}\n{errors}"


@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, solitaire, quick_benchmark, monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\nquit\n"))
    names = {}
    for language, code in blocks_of(page):
        if language == "toml":
            Path("run.toml").write_text(code)
        elif language == "python":
            code = re.sub(NAMED_DEALS, "deals=range(32_001, 32_004)", code)
            code = code.replace("[:1000]", "[:2]")
            exec(re.sub(r"learn\([\d_]+\)", "learn(1)", code), names)
        elif language in ("sh", "powershell"):
            for line in code.splitlines():
                if command := COMMAND.match(line):
                    run_command(solitaire, command[1])
                elif line.startswith("python experiments/"):
                    assert (ROOT / line.split()[1]).is_file()
        else:
            example = re.search(r"(?m)^(solitaire \w+ |import \w|from \S+ import ).*", code)
            assert not example, "mark the block as sh or python, so that it is run"


def run_script(words, monkeypatch):
    """As its own process would, it alone sees the modules beside it."""
    with monkeypatch.context() as inside:
        inside.setattr(sys, "argv", words)
        inside.syspath_prepend(Path.cwd())
        runpy.run_path(words[0], run_name="__main__")
    del sys.modules["network"]


def test_the_tutorial_leads_to_a_table_and_plots(solitaire, refused, monkeypatch):
    monkeypatch.setattr(protocol, "STEP_LIMIT", 1)
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\nquit\n"))
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    cuts = {"range(6)": "range(2)", "65_536": "1", ", 128,": ", 8,", "[:200]": "[:1]"}
    for language, code in blocks_of(TUTORIAL):
        if language == "python":
            for whole, short in cuts.items():
                code = code.replace(whole, short)
            Path(code.split()[1]).write_text(code)
            continue
        for program, *words in map(shlex.split, code.splitlines()):
            if program == "python":
                run_script(words, monkeypatch)
            elif program == "solitaire":
                status, _, errors = solitaire("", *words, *["--jobs", "1"] * ("benchmark" in words))
                assert status == 0, errors
    assert re.search(r"mine & .*scratch & none & sampled & 3 & ", Path("table.tex").read_text())
    assert Path("scores.png").is_file()
    assert Path("curves.png").is_file()

    assert sys.path[-1] == str(Path.cwd())  # so that no file here hides an installed module
    del sys.modules["network"]
    Path("network.py").unlink()
    assert "needs the module network" in refused("evaluate EightOff-v0 --agent seed-0.zip")


def test_the_readme_has_examples_to_run():
    assert {"python", "sh"} <= {language for language, _ in blocks_of(ROOT / "README.md")}
