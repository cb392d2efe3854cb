import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from solitaire_experiments.significance import mean_interval, paired_p_value
from support import DATA

from solitaire_env import Report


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
    assert (status, errors) == (0, "")
    greedy, random = ([e.won for e in Report.load(name).episodes] for name in ("$a$", "r0"))
    only = [sum(np.greater(greedy, random)), sum(np.less(greedy, random))]
    assert output.splitlines()[-1].split()[:5] == ["$a$", "r0", "40", *map(str, only)]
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
