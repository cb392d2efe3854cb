import csv
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from solitaire_agents import random
from solitaire_experiments.significance import (
    lone_seed_test,
    mean_interval,
    paired_p_value,
    welch_test,
    win_rate_interval,
)
from solitaire_experiments.tables import latex_table, markdown_text
from support import DATA

from solitaire_env import Agent, Report, evaluate
from solitaire_env.evaluation.totals import wilson_interval


@pytest.mark.parametrize(("first", "second"), [(0, 1), (5, 5), (3, 12), (480, 520), (0, 60)])
def test_the_paired_test_equals_scipys(first, second):
    assert paired_p_value(first, second) == pytest.approx(
        stats.binomtest(first, first + second).pvalue
    )


@pytest.mark.parametrize("count", [2, 3, 4, 5, 10, 31])
def test_the_interval_over_seeds_equals_scipys(count):
    values = np.random.default_rng(count).random(count).tolist()
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values)[1:] == pytest.approx(tuple(expected))


def test_results_side_by_side(solitaire, refused):
    base = "evaluate HalfCell-v0 --set head_start=6 --set max_episode_steps=200"
    solitaire(f"{base} --agent greedy --deals 1-40 --out $a$")
    for seed in range(3):
        solitaire(f"{base} --agent random --deals 1-40 --seed {seed} --out r{seed}")
    solitaire("evaluate BakersGame-v0 --agent greedy --deals 21-60 --out other")

    status, output, errors = solitaire("compare $a$ r0 --group luck r0 r1 r2 --plot plot.svg")
    assert status == 0
    assert errors == (
        "warning: the helps differ: auto_play + prune_symmetric + no_repeat in $a$, none in r0\n"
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
    assert "rules (build) differ: alternate in $a$, suit in other" in errors
    assert "step limits differ" in errors
    assert "exists" in refused("compare r0 --plot plot.svg")
    assert "twice" in refused("compare --group luck r0 r0")


def test_learning_curves(solitaire, refused):
    for name in ("a", "b"):
        shutil.copytree(DATA / "v1" / "training", name)
    settings = Path("b/settings.json")
    settings.write_text(settings.read_text().replace('"cells": 4', '"cells": 3'))
    status, output, errors = solitaire("compare a --group both a b --plot curves.png --x seconds")
    assert errors == "warning: the rules (cells) differ: 4 in a, 3 in b\n"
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


@pytest.mark.parametrize(("sizes", "gap"), [((2, 2), 0), ((3, 2), 1), ((3, 9), 4), ((40, 50), 1)])
def test_the_test_between_groups_equals_scipys(sizes, gap):
    rng = np.random.default_rng(sizes)
    first, second = rng.normal(gap, 1, sizes[0]), rng.normal(0, 0.2, sizes[1])
    expected = stats.ttest_ind(first, second, equal_var=False)
    found = welch_test(first.tolist(), second.tolist())
    assert found.p_value == pytest.approx(expected.pvalue, rel=1e-6, abs=0)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert welch_test([0.5, 0.5], [0.25, 0.25]) == (0.25, None, None)


@pytest.mark.parametrize("sizes", [(1, 2), (3, 1), (1, 30)])
def test_the_test_between_one_seed_and_a_group_equals_scipys(sizes):
    rng = np.random.default_rng(sizes)
    first, second = rng.normal(2, 1, sizes[0]), rng.normal(0, 1, sizes[1])
    expected = stats.ttest_ind(first, second)
    found = lone_seed_test(first.tolist(), second.tolist())
    assert found.p_value == pytest.approx(expected.pvalue, rel=1e-6, abs=0)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert lone_seed_test([0.5], [0.25, 0.25]) == (0.25, None, None)


def test_the_bootstrap_draws_both_seeds_and_deals():
    rng = np.random.default_rng(0)
    wins = rng.random(200) + rng.normal(0, 0.2, (4, 200)) < np.c_[[0.4, 0.45, 0.5, 0.6]]
    naive = [wins[rng.integers(4, size=4)][:, rng.integers(200, size=200)] for _ in range(5000)]
    expected = np.quantile(np.mean(naive, axis=(1, 2)), [0.025, 0.975])
    assert win_rate_interval(wins) == pytest.approx(tuple(expected), abs=0.007)
    assert win_rate_interval(wins[:1]) == wilson_interval(wins[0].sum(), 200)
    assert win_rate_interval(np.ones((3, 200), bool)) == wilson_interval(200, 200)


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
    expected = stats.ttest_ind(rates["a"], rates["b"], equal_var=False)
    assert output.split()[-1] == f"{expected.pvalue:.3g}"
    expected = stats.ttest_ind(rates["a"][:1], rates["b"])
    assert solitaire("compare a0", *groups[5:])[1].split()[-1] == f"{expected.pvalue:.3g}"

    first, second = csv.DictReader(Path("t.csv").read_text().splitlines())
    assert (first["results"], second["results"]) == ("'=1+1", "50% & |b|")
    assert (float(second["win rate"]), second["deals"]) == (
        pytest.approx(np.mean(rates["b"])),
        "50",
    )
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


def test_actions_a_win_in_results_that_did_not_total_them(solitaire):
    stored = DATA / "v1" / "evaluate"
    solitaire("compare --table t.csv", stored)
    (row,) = csv.DictReader(Path("t.csv").read_text().splitlines())
    lengths = [len(episode.actions) for episode in Report.load(stored).episodes if episode.won]
    assert (float(row["actions a win"]), row["play"]) == (np.mean(lengths), "not known")


def test_escapes_in_names_reach_no_screen(solitaire):
    name = "a\x1b[2Jb"
    report = evaluate(Agent(name, random.policy_for), "HalfCell-v0", [1], head_start=12, out=name)
    screens = [str(report), repr(report)]
    screens += solitaire("compare --plot p.svg", name, DATA / "v1" / "evaluate")[1:]
    screens += [solitaire("compare", name + "c")[2], Path("p.svg").read_text()]
    assert all("a?[2Jb" in screen and "\x1b" not in screen for screen in screens)
