"""What several test files share."""

import os
import subprocess
import sys
import time
from functools import reduce
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from solitaire_env import Position, Variant
from solitaire_env.game.cards import DECK, card_name

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
SOURCES = {
    ".".join(source.relative_to(package.parent).with_suffix("").parts): source
    for package in (ROOT / "solitaire_env", *ROOT.glob("*/solitaire_*"))
    for source in package.rglob("*.py")
}
OUTSIDE_NAMES = {  # as fc-solve and pysol_cards call them
    "EightOff": "eight_off",
    "HalfCell": "freecell",
    "BakersGame": "bakers_game",
    "SeahavenTowers": "seahaven",
    "ForeCell": "forecell",
}
GAMES = list(OUTSIDE_NAMES)
IDS = [f"{name}-v0" for name in [*GAMES, "EightOn", "FreeCell"]]
HELPS = {"auto_play": True, "prune_symmetric": True, "no_repeat": True}
COMMAND = [sys.executable, "-m", "solitaire_experiments"]


def wins(position, actions):
    return reduce(Position.play, actions, position).is_won


def random_actions(masks, rng):
    return (rng.random(masks.shape) + masks).argmax(axis=-1)


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, "the process ended too soon"
        assert time.monotonic() < deadline
        time.sleep(0.01)


def board(game, columns, cells=""):
    """A position from a few named cards. Lower ranks are home, as far as they can be."""
    variant = Variant.of(game)
    named = " ".join([*columns, cells]).split()
    home = [
        min([c // 4 - 1 for c in DECK if c % 4 == s and card_name(c) in named] + [13])
        for s in range(4)
    ]
    founds = " ".join(f"{suit}-{rank}" for suit, rank in zip("CDHS", home, strict=True))
    columns = [*columns, *[""] * (variant.columns - len(columns))]
    text = f"Founds: {founds}\nFC: {cells}\n" + "".join(f": {column}\n" for column in columns)
    return Position.parse(variant, text)


@st.composite
def house_rules(draw):
    game = draw(st.sampled_from(GAMES))
    return game, {
        "columns": draw(st.integers(4, 10)),
        "cells": draw(st.integers(len(Variant.of(game).dealt_cells), 8)),
        "build": draw(st.sampled_from(["suit", "alternate"])),
        "empty_column": draw(st.sampled_from(["kings", "any"])),
        "supermoves": draw(st.booleans()),
    }


@st.composite
def positions(draw):
    """Positions from random play, under any rules."""
    game, rules = draw(house_rules())
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    deal, head_start = int(rng.integers(1, 2**33)), int(rng.integers(13))
    position = Position.deal(Variant.of(game, **rules), deal, head_start=head_start)
    for _ in range(rng.integers(60)):
        if actions := position.legal_actions():
            position = position.play(rng.choice(actions))
    return position
