import json
import runpy

import pytest
from support import ROOT

from solitaire_env import Position, Variant, fewest_actions, solve

PUBLISHED = [82, 73, 70, 79, 85, 75, 76, 74, 81, 80]  # Paul and Helmert, FreeCell deals 1 to 10


def test_the_table_has_the_winnable_deals():
    assert set(range(1, 1001)) - set(fewest_actions("EightOff-v0")) == {465, 644}
    assert list(fewest_actions("HalfCell-v0")) == list(range(1, 1001))
    assert all(52 <= low == high for low, high in fewest_actions("EightOn").values())
    assert all(52 <= low <= high for low, high in fewest_actions("FreeCell").values())
    assert sum(low == high for low, high in fewest_actions("FreeCell").values()) >= 950


def test_the_table_has_the_published_lengths():
    lengths = [81, *PUBLISHED[1:]]  # Deal 1 has a win that is one action shorter.
    assert [fewest_actions("HalfCell")[deal] for deal in range(1, 11)] == [(n, n) for n in lengths]


@pytest.mark.parametrize("game", ["EightOff", "HalfCell"])
def test_a_sample_agrees_with_a_new_search(game):
    for deal in range(50, 1001, 100):
        solution = solve(Position.deal(game, deal), 10_000, optimal=True)
        low, high = fewest_actions(game)[deal]
        assert max(low, solution.lower_bound) <= min(high, len(solution.actions))


def test_other_rules_are_refused_and_the_table_cannot_be_changed():
    others = [Variant.of("HalfCell", cells=3), Variant.of("EightOff", supermoves=False)]
    for game in ("BakersGame-v0", *others):
        with pytest.raises(ValueError, match=r"ships only for .* optimal=True"):
            fewest_actions(game)
    with pytest.raises(TypeError):
        fewest_actions("HalfCell")[1] = (0, 0)


def test_the_script_goes_on_from_its_table(tmp_path, capsys):
    script = runpy.run_path(ROOT / "experiments/fitting/find_fewest_actions.py")
    improve, read_table = script["improve"], script["stored"]
    path, deals = tmp_path / "table.json", range(463, 467)
    shipped = {deal: fewest_actions("EightOff")[deal] for deal in (463, 464, 466)}
    improve(path, "EightOff", deals, 3_000)
    proven = [deal for deal, (low, high) in read_table(path)["EightOff"].items() if low == high]
    assert 0 < len(proven) < 3
    capsys.readouterr()
    improve(path, "EightOff", deals, 10**6)
    assert f"deal {proven[0]}:" not in capsys.readouterr().out
    assert read_table(path) == {"EightOff": shipped, "HalfCell": {}}

    wrong = json.dumps({"format_version": 1, "EightOff": {"464": [52, 53]}, "HalfCell": {}})
    path.write_text(wrong)
    with pytest.raises(SystemExit, match="contradicts"):
        improve(path, "EightOff", [464], 10**6)
    assert path.read_text() == wrong
