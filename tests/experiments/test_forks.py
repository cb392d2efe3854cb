"""`solitaire forks`, and the reference rows that it shows."""

import re

import pytest
from solitaire_agents import load_agent
from solitaire_experiments.commands.forks import REFERENCE_FILE

from solitaire_env import Forks, files

RESULTS = files.read_shipped(REFERENCE_FILE)["results"]


def test_the_score_stands_above_the_reference_rows(solitaire):
    status, output, _ = solitaire("forks HalfCell-v0 --agent greedy")
    assert status == 0
    assert output.startswith("500 near and 500 far forks")
    own, *reference = (re.split(r"  +", line) for line in output.splitlines()[3:])
    assert {row[0] for row in reference} > {"random", "greedy", "masked_ppo", "pretrained"}
    assert own[:4] in [row[:4] for row in reference]


def test_other_deals_and_rules_have_no_reference_rows(solitaire):
    status, output, _ = solitaire("forks EightOff-v0 --agent random --deals 465 --set cells=7")
    assert status == 0
    assert output.splitlines()[-1].split()[:4] == ["random", "sampled", "-", "-"]


def test_endless_deals_are_refused(refused):
    assert "too many" in refused("forks EightOff-v0 --agent random --deals train")


@pytest.mark.parametrize("game", RESULTS)
def test_the_row_of_pretrained_is_that_of_the_shipped_weights(game):
    rows = RESULTS[game]["hard-validation"]
    [row] = (row for row in rows if (row["method"], row["play"]) == ("pretrained", "deterministic"))
    score = Forks(game, "hard-validation").score_policy(load_agent("pretrained"))
    assert score.rates == pytest.approx(row["rates"], abs=0.005)  # Near ties go by the processor.


def test_nothing_cheap_tells_the_far_forks():
    rows = [row for sets in RESULTS.values() for rows in sets.values() for row in rows]
    cheap = [
        row["rates"]["far"] for row in rows if row["method"] not in ("masked_ppo", "pretrained")
    ]
    assert len(cheap) >= 28
    assert 0.35 < min(cheap) <= max(cheap) < 0.65
