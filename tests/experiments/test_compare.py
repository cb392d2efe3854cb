import csv
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from solitaire_agents import greedy, load_agent, random
from solitaire_experiments.significance import difference, win_rate_interval
from solitaire_experiments.tables import latex_table, markdown_text
from support import DATA

from solitaire_env import Agent, Position, Report, evaluate


def test_results_side_by_side(solitaire, refused):
    base = "evaluate HalfCell-v0 --set head_start=6 --set max_episode_steps=200"
    solitaire(f"{base} --agent greedy --deals 1-40 --out $a$")
    for seed in range(3):
        solitaire(f"{base} --agent random --deals 1-40 --seed {seed} --out r{seed}")
    solitaire("evaluate BakersGame-v0 --agent greedy --deals 21-60 --out other")

    status, output, errors = solitaire("compare $a$ r0 --group luck r0 r1 r2 --plot plot.svg")
    assert status == 0
    assert errors == (
        "warning: the helps differ: auto_play, prune_symmetric, no_repeat in $a$; none in r0\n"
    )
    assert ["deterministic" in line for line in output.splitlines()[1:3]] == [True, False]
    assert "sampled" in output.splitlines()[2]
    first, second = ([e.won for e in Report.load(name).episodes] for name in ("$a$", "r0"))
    only = [sum(np.greater(first, second)), sum(np.less(first, second))]
    _, singles, mixed = (table.splitlines()[1:] for table in output.split("\n\n"))
    assert [row.split()[:5] for row in singles] == [["$a$", "r0", "40", *map(str, only)]]
    assert [row.split()[:2] for row in mixed] == [["$a$", "luck"], ["r0", "luck"]]
    mean = np.mean([Report.load(f"r{seed}").win_rate for seed in range(3)])
    assert f"{mean:.2%}" in next(line for line in output.splitlines() if "3 runs" in line)
    assert "$a$" in Path("plot.svg").read_text()

    _, output, errors = solitaire("compare $a$ other")
    assert output.splitlines()[-1].split()[2] == "20"
    assert "rules (build) differ: alternate in $a$; suit in other" in errors
    assert "step limits differ" in errors
    assert "exists" in refused("compare r0 --plot plot.svg")
    assert "twice" in refused("compare --group luck r0 r0")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"game": "BakersGame-v0"}, "rules (build) differ: alternate in a; suit in b"),
        ({"cells": 3}, "rules (cells) differ"),
        ({"deals": range(1, 6)}, "deals differ"),
        ({"deals": range(2, 6)}, "deals differ"),
        ({"head_start": 11}, "head starts differ"),
        ({"auto_play": True}, "helps differ"),
        ({"max_episode_steps": 9}, "step limits differ"),
        ({"on_illegal": "terminate"}, "illegal action differ"),
        ({"policy": replace(random, samples=False)}, "ways to play differ"),
    ],
)
def test_a_group_is_the_seeds_of_one_method(solitaire, refused, change, message):
    job = {"policy": random, "game": "HalfCell-v0", "deals": range(1, 5), "head_start": 12}
    evaluate(**job, out="a")
    evaluate(**job | change, out="b")
    assert message in refused("compare --group both a b --table t.md")
    assert not Path("t.md").exists()
    assert solitaire("compare a b")[0] == 0


def test_the_same_weights_are_not_two_seeds(refused):
    agent = load_agent(DATA / "v1" / "weights.safetensors")
    for seed in (0, 1):
        evaluate(agent, "HalfCell-v0", [1], seed, head_start=12, out=f"r{seed}")
    assert "same weights twice" in refused("compare --group both r0 r1")


def test_results_from_positions_are_paired_by_their_starts(solitaire):
    starts = [Position.deal("HalfCell", deal, head_start=10) for deal in range(1, 9)]
    wins = evaluate(greedy, "HalfCell-v0", starts, out="all").totals["wins"]
    evaluate(random, "HalfCell-v0", starts[:2:-1], max_episode_steps=1, out="some")
    _, output, errors = solitaire("compare all some")
    assert (wins, output.splitlines()[-1].split()[:5]) == (8, ["all", "some", "5", "5", "0"])
    assert "the deals differ: 8 positions" in errors
    assert solitaire("replay all --deal 8")[0] == 0


def test_learning_curves(solitaire, refused):
    for name in ("a", "b"):
        shutil.copytree(DATA / "v1" / "training", name)
    settings = Path("b/settings.json")
    settings.write_text(settings.read_text().replace('"cells": 4', '"cells": 3'))
    status, output, errors = solitaire("compare a b --plot curves.png --x seconds")
    assert "rules (cells) differ: 4 in a; 3 in b" in refused("compare --group both a b")
    assert errors == "warning: the rules (cells) differ: 4 in a; 3 in b\n"
    assert (status, len(output.splitlines())) == (0, 3)
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")
    assert "is a training run" in refused("compare a", DATA / "v1" / "evaluate")


def test_a_run_beside_the_reference_curves(solitaire, refused):
    shutil.copytree(DATA / "v1" / "training", "a")
    status, output, errors = solitaire("compare a --reference cards --plot curves.png")
    assert (status, Path("curves.png").is_file()) == (0, True)
    assert re.search(r"cards \(reference\) +\S+ +none +3 +999,424 +\d\d\.\d", output)
    assert "helps" in errors
    assert "did you mean 'cards'" in refused("compare a --reference card")
    assert "by steps" in refused("compare a --reference cards --x seconds")
    assert "does not exist" in refused("compare b --reference cards")
    assert "are for CSV files" in refused("compare a --game HalfCell-v0")
    Path("a/settings.json").unlink()
    assert "not the settings.json" in refused("compare a --reference cards")


def test_csv_files_as_the_seeds_of_a_method(solitaire, refused):
    Path("a.csv").write_text("steps,win_rate\n100,0.1\n300,0.5\n")
    Path("b.csv").write_text("steps,win_rate\n200,0.4\n310,0.7\n900,0.9\n")
    command = "compare --group mine a.csv b.csv --reference cards --plot curves.svg"
    assert "needs --game" in refused(command)
    assert "no reference curves" in refused(f"{command} --game BakersGame-v0")
    status, output, errors = solitaire(f"{command} --game HalfCell")
    assert (status, errors) == (0, "")
    rows = [" ".join(line.split()) for line in output.splitlines()]
    assert rows[1] == "mine HalfCell-v0 - 2 305 60.0% 50.0% to 70.0%"  # where a.csv ends
    assert rows[2].startswith("cards (reference) HalfCell-v0 none 3 999,424")
    assert "mine (2 runs)" in Path("curves.svg").read_text()
    assert solitaire("compare a.csv", DATA / "v1" / "training")[::2] == (0, "")
    Path("late.csv").write_text("steps,win_rate\n400,0.1\n")
    assert "no steps in common" in refused("compare --group mine a.csv late.csv")


def test_a_groups_curve_is_its_mean_where_all_its_seeds_have_one():
    from matplotlib.figure import Figure
    from solitaire_experiments.plots import draw_curves

    axes = Figure().subplots()
    seeds = [np.array([[100, 300], [0.1, 0.5]]), np.array([[200, 500], [0.4, 0.7]])]
    draw_curves(axes, {"mine": seeds}, "steps")
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [[200, 0.35], [300, 0.5]])


def test_two_groups_of_seeds_in_each_format(solitaire, refused):
    rates = {}
    for name, helps in (("a", {}), ("b", {"auto_play": True})):
        job = {"head_start": 8, "max_episode_steps": 25, **helps}
        rates[name] = [
            evaluate(random, "HalfCell-v0", range(1, 51), seed, out=f"{name}{seed}", **job).win_rate
            for seed in range(3)
        ]
    groups = ["--group", "=1+1", "a0", "a1", "a2", "--group", "50% & |b|", "b0", "b1", "b2"]
    output = solitaire("compare --table t.csv --table t.md --table t.tex", *groups)[1]
    wins = {
        name: np.array([[e.won for e in Report.load(f"{name}{s}").episodes] for s in range(3)])
        for name in rates
    }
    for shown, first in (
        (output, wins["a"]),
        (solitaire("compare a0", *groups[5:])[1], wins["a"][:1]),
    ):
        mean, (low, high), p_value = difference(first, wins["b"])
        row = f"{len(first)} and 3 {mean:+.2%} {low:+.2%} to {high:+.2%} {p_value:.3g}"
        assert " ".join(shown.split()).endswith(row)

    first, second = csv.DictReader(Path("t.csv").read_text().splitlines())
    assert (first["results"], second["results"]) == ("'=1+1", "50% & |b|")
    assert (float(second["win rate"]), second["deals"]) == (
        pytest.approx(np.mean(rates["b"])),
        "50",
    )
    ends = (float(second["95% interval low"]), float(second["95% interval high"]))
    assert ends == win_rate_interval(rates["b"], 50)
    episodes = [e for seed in range(3) for e in Report.load(f"b{seed}").episodes]
    lengths = [len(episode.actions) for episode in episodes if episode.won]
    assert float(second["actions a win"]) == pytest.approx(np.mean(lengths))
    assert "\n| 50% \\& \\|b\\| | HalfCell-v0" in Path("t.md").read_text()
    assert "\n50\\% \\& \\textbar{}b\\textbar{} & HalfCell-v0" in Path("t.tex").read_text()
    assert Path("t.tex").read_text().count("\\begin{tabular}") == 2
    assert "--force" in refused("compare a0 --table t.md")
    assert "must end in" in refused("compare a0 --table t.xls")


def test_names_stay_text():
    assert markdown_text("_a_ no_repeat <b>*[x]") == r"\_a\_ no_repeat \<b\>\*\[x\]"
    row = latex_table([{"name": "[1]\\input{a_b}--#$^~\n"}]).splitlines()[4]
    assert row == (
        r"{[}1{]}\textbackslash{}input\{a\_b\}-{}-\#\$\textasciicircum{}\textasciitilde{}? \\"
    )


def test_a_latex_table_takes_any_name(tmp_path):
    assert latex_table([{"name": "PPO (λ=0.9), Δ≤e\u0301"}]).splitlines()[4] == (
        r"PPO ($\lambda$=0.9), $\Delta$$\leq$\'{e} \\"
    )
    names = [{"name": "".join(map(chr, range(first, first + 16)))} for first in range(0, 0x500, 16)]
    with pytest.warns(UserWarning, match="pdflatex has no letter"):
        table = latex_table([*names, {"name": "空当接龙 🂡 ≈∞…\u2014“”"}])
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}", "utf-8"
    )
    command = ["pdflatex", "-halt-on-error", "-draftmode", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-500:]


def test_actions_a_win_in_results_that_did_not_total_them(solitaire):
    stored = DATA / "v1" / "evaluate"
    solitaire("compare --table t.csv", stored)
    (row,) = csv.DictReader(Path("t.csv").read_text().splitlines())
    lengths = [len(episode.actions) for episode in Report.load(stored).episodes if episode.won]
    assert (float(row["actions a win"]), row["play"]) == (np.mean(lengths), "not known")


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no escape in a name")
def test_escapes_in_names_reach_no_screen(solitaire):
    name = "a\x1b[2Jb"
    report = evaluate(Agent(name, random.policy_for), "HalfCell-v0", [1], head_start=12, out=name)
    screens = [str(report), repr(report)]
    screens += solitaire("compare --plot p.svg", name, DATA / "v1" / "evaluate")[1:]
    screens += [solitaire("compare", name + "c")[2], Path("p.svg").read_text()]
    assert all("a?[2Jb" in screen and "\x1b" not in screen for screen in screens)
