import csv
import importlib.util
import json
import re
import shutil
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from solitaire_agents import greedy, load_agent, load_pretrained, random
from solitaire_agents.baselines.pretrained import shipped_file
from solitaire_agents.runs import history_of
from solitaire_agents.saved_models import load_model
from solitaire_experiments import TrainSettings, train
from solitaire_experiments.comparison import Entry
from solitaire_experiments.scorecard.card import Scorecard
from solitaire_experiments.scorecard.protocol import benchmark
from solitaire_experiments.scorecard.reference import REFERENCE_FILE, reference_results
from solitaire_experiments.scorecard.scores import scores_of, variant_of, wins_in
from solitaire_experiments.scorecard.verification import verify_scorecard
from support import DATA, HELPS, ROOT

from solitaire_env import (
    Report,
    Variant,
    deal_numbers,
    evaluate,
    fewest_actions,
    observation_layout,
    observe,
)
from solitaire_env.files import sole_writer
from solitaire_env.game.deals import TIERS

# Games that end soon, since each agent plays 4,000.
QUICK = replace(random, keywords={"observation": "board", **HELPS})
LABELS = {"name": "dice", "track": "policy", "rests_on": "luck & no_more"}


def idle(observations, masks):
    return np.zeros(len(masks), int)


def script(name):
    path = ROOT / "experiments" / "benchmarks" / f"{name}.py"
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """Two seeds of one method."""
    folder = tmp_path_factory.mktemp("scored")
    card = benchmark([QUICK, QUICK], "EightOff-v0", out=folder, **LABELS)
    assert card == Scorecard.load(folder)
    return folder


def test_the_scores_are_those_of_the_episodes(scored):
    scores = json.loads((scored / "scores.json").read_text())
    sets = {"test": range(1, 2001), "hard-test": deal_numbers("hard-test", "EightOff-v0")}
    for name, deals in sets.items():
        reports = [Report.load(scored / f"agent-{place}" / name) for place in (1, 2)]
        assert [episode.deal for episode in reports[1].episodes] == list(deals)
        assert [(r.summary["seed"], r.summary["max_episode_steps"]) for r in reports] == [
            (0, 1000),
            (1, 1000),
        ]
        assert scores["win_rates"][name] == pytest.approx(np.mean([r.win_rate for r in reports]))
        assert (
            tuple(scores["intervals"][name]) == Entry("as compare has it", reports).mark().rate[1:]
        )
    excess = [
        len(episode.actions) - fewest_actions("EightOff-v0")[episode.deal][1]
        for place in (1, 2)
        for episode in Report.load(scored / f"agent-{place}" / "test").episodes[:1000]
        if episode.won
    ]
    assert scores["excess_actions"] == pytest.approx(np.mean(excess))
    assert (scores["helps"], scores["sampled"]) == (list(HELPS), True)
    lines = str(Scorecard.load(scored)).splitlines()
    assert [line.split()[0] for line in lines[3:6]] == ["random", "random", "dice"]
    assert (scores["name"], scores["track"], lines[5].split()[1]) == ("dice", "policy", "policy")
    assert (scores["by_budget"], scores["uncounted"]) == (None, False)
    assert f"{reports[1].win_rate:.2%} ({100 * reports[1].interval[0]:.2f} to" in lines[4]
    assert f"{scores['win_rates']['test']:.2%}" in lines[5]


def test_a_stopped_benchmark_resumes_to_the_same_files(scored, refused):
    shutil.copytree(scored, "cut")
    Path("cut/scores.json").unlink()
    episodes = Path("cut/agent-2/hard-test/episodes.jsonl")
    episodes.write_bytes(episodes.read_bytes()[:-100])
    assert "unfinished" in refused("compare cut")
    assert "holds a benchmark" in refused("benchmark EightOff-v0 --agent random --out cut")
    assert "more agents" in refused("benchmark EightOff-v0 --agent random --out cut --resume")
    with pytest.raises(ValueError, match="seed was 0, and is now 5"):
        benchmark([QUICK, QUICK], "EightOff-v0", 5, out="cut", resume=True)
    with sole_writer(Path("cut")), pytest.raises(ValueError, match="another process"):
        benchmark([QUICK, QUICK], "EightOff-v0", out="cut", resume=True)
    for labels in (LABELS, {}):  # A finished folder keeps its own.
        benchmark([QUICK, QUICK], "EightOff-v0", out="cut", resume=True, **labels)
        assert contents("cut") == contents(scored)


def test_the_command_gives_the_shipped_result(solitaire):
    status, output, errors = solitaire("benchmark EightOn-v0 --agent greedy --jobs 1 --out new")
    assert (status, errors) == (0, "")
    own, shipped = (
        line.split()[2:] for line in output.splitlines() if line[:7] == "greedy " and "%" in line
    )
    assert own == shipped
    output = solitaire("compare new --reference greedy --reference solver")[1]
    assert "test new greedy (reference) 2,000 0 0 1 " in " ".join(output.split())


def test_a_scorecard_is_drawn_beside_the_reference_results(scored, solitaire, monkeypatch):
    from solitaire_experiments import plots

    drawn, card = [], Scorecard.load(scored)
    monkeypatch.setattr(plots, "_draw_marks", lambda _, marks: drawn.append(marks))
    assert solitaire("compare --plot all.svg", scored)[0] == 0
    assert solitaire("compare --plot one.svg --reference cards", scored)[0] == 0
    assert "greedy (reference)" in Path("all.svg").read_text()
    for (own, shipped), name in zip(drawn[2:], ["test", "hard-test"], strict=True):
        assert own.rate == (card.win_rates[name], *card.intervals[name])
        assert np.mean(own.seeds) == pytest.approx(card.win_rates[name])
        assert (own.is_reference, shipped.is_reference) == (False, True)


def test_an_earlier_scorecard_gets_todays_intervals(scored, tmp_path):
    today = Scorecard.load(scored).scores
    old = {key: today[key] for key in ("id", "helps", "sampled", "win_rates", "excess_actions")}
    old["seeds"] = [
        {k: seed[k] for k in ("agent", "wins", "win_actions")} for seed in today["seeds"]
    ]
    old |= {"format_version": 1, "intervals": {"test": [0, 0], "hard-test": [0, 0]}}
    (tmp_path / "scores.json").write_text(json.dumps(old))
    unsaid = dict.fromkeys(LABELS) | {"format_version": 1, "seeds": None, "versions": None}
    assert Scorecard.load(tmp_path).scores | unsaid == today | unsaid
    assert "mean rests on: not stated" in str(Scorecard.load(tmp_path))
    assert "\nmean " in str(Scorecard.load(tmp_path))

    for seed in old["seeds"]:
        seed["wins"] = seed["wins"] | {"test": seed["wins"]["test"][:-2]}
    (tmp_path / "scores.json").write_text(json.dumps(old))
    with pytest.raises(ValueError, match="is damaged"):
        Scorecard.load(tmp_path)


def test_scorecards_side_by_side(scored, solitaire, refused):
    _, output, errors = solitaire("compare --reference random --table t.csv", scored)
    assert [line.split()[0] for line in output.splitlines()[-2:]] == ["test", "hard-test"]
    assert "Welch's p" in output
    shipped = reference_results("EightOff")["random"]
    for line, (name, rate) in zip(
        output.splitlines()[-2:], Scorecard.load(scored).win_rates.items(), strict=True
    ):
        assert line.split()[8] == f"{rate - shipped['win_rates'][name]:+.2%}"
    assert output.splitlines()[1].split()[:3] == ["dice", "EightOff-v0", "policy"]
    shutil.copytree(scored, "copy")
    output = solitaire("compare copy", scored, "--group", "mine", "copy")[1]
    assert [line.split("  ")[0] for line in output.splitlines()[1:4]] == [
        "dice (copy)",
        f"dice ({scored})",
        "mine",
    ]
    assert "the helps differ" in errors
    assert repr(Scorecard.load(scored).intervals["test"][1]) in Path("t.csv").read_text()
    assert "did you mean 'greedy'" in refused("compare --reference gredy", scored)
    assert "of one kind" in refused("compare", scored, scored / "agent-1" / "test")


@pytest.mark.parametrize(
    "stored",
    [DATA / "v1" / "training", shipped_file("pretrained", Variant.of("HalfCell"))],
    ids=["run", "weights"],
)
def test_a_run_plays_as_it_was_validated(refused, stored):
    """Both trained with no_repeat, and only a model that samples differs from greedy."""
    seeds = f"--agent {stored} --agent"
    helps = " ".join(f"--set {name}=true" for name in HELPS)
    assert "ways to play differ: deterministic in" in refused(
        f"benchmark HalfCell-v0 {helps} {seeds} random"
    )
    assert "differ: sampled in" in refused(
        f"benchmark HalfCell-v0 --no-deterministic {seeds} greedy"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("BakersGame-v0 --agent greedy", "and the benchmark needs it"),
        ("EightOff-v0 --agent greedy --set cells=7", "and the benchmark needs it"),
        ("EightOff-v0 --agent greedy --set head_start=1", "fixes head_start"),
        ("EightOff-v0 --agent greedy --track scratch", "allow helps or a look-ahead, as in greedy"),
        ("EightOff-v0 --agent random --set auto_play=true --track scratch", "the policy track"),
        ("HalfCell-v0 --agent pretrained-plain --track scratch", "shipped weights"),
        ("HalfCell-v0 --agent search --track policy", "enter the search track"),
        ("HalfCell-v0 --agent search --budget 5 --track policy --validation", "not allow search"),
        ("HalfCell-v0 --agent solver --track scratch", "in no track"),
        ("HalfCell-v0 --agent solver --track policy", "in no track"),
        ("HalfCell-v0 --agent solver --track search", "in no track"),
        ("HalfCell-v0 --agent greedy --agent greedy --track policy", "each training seed once"),
        ("EightOff-v0 --agent greedy --rests-on=", "rests_on must be"),
        ("EightOff-v0 --agent greedy --budget 5", "only the agent search takes a budget"),
        ("EightOff-v0 --agent greedy --name=", "name must be"),
        ("EightOff-v0 --agent greedy --set max_episode_steps=50", "fixes max_episode_steps"),
        ("EightOff-v0 --agent greedy --agent solver", "the helps differ"),
        ("EightOff-v0 --agent greedy --agent nobody", "unknown agent"),
        ("EightOff-v0 --agent greedy --agent greedy --vec-normalize a", "give 2 of"),
        ("EightOff-v0 --agent greedy --jobs 0", "at least 1"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(refused, arguments, message):
    assert message in refused(f"benchmark {arguments} --out new")
    assert not Path("new").exists()


def test_bad_agents_and_folders_in_python(tmp_path):
    with pytest.raises(ValueError, match="head start"):
        benchmark(replace(greedy, keywords={"head_start": 3}), "EightOff-v0")
    with pytest.raises(ValueError, match="policy's answer"):
        benchmark(lambda observations, masks: 0, "EightOff-v0", out=tmp_path)
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes.txt").touch()
    with pytest.raises(FileExistsError, match="not an empty folder"):
        benchmark(greedy, "EightOff-v0", out=tmp_path, resume=True)


def test_a_dry_run_spends_no_test_deal_and_is_never_set_beside_one(scored, solitaire, refused):
    command = "benchmark HalfCell-v0 --agent greedy --track policy --jobs 1 --out dry"
    output = solitaire(command, "--validation")[1]
    card = Scorecard.load("dry")
    sets = {"validation": range(32_001, 34_001)}
    sets["hard-validation"] = deal_numbers("hard-validation", "HalfCell")
    for name, deals in sets.items():
        report = Report.load(f"dry/agent-1/{name}")
        assert [episode.deal for episode in report.episodes] == list(deals)
        assert (card.win_rates[name], card.intervals[name]) == (report.win_rate, report.interval)
    assert (list(card.win_rates), card.excess_actions) == (list(sets), None)
    assert solitaire("verify dry")[0] == solitaire("compare dry --table t.tex --plot p.svg")[0] == 0
    for shown in (output, Path("t.tex").read_text(), Path("p.svg").read_text()):
        assert "(dry run)" in shown
        assert not re.search("(?i)reference|test", shown)
    assert "only with other dry runs" in refused("compare dry", scored)
    assert "only with other dry runs" in refused("compare dry --reference greedy")
    assert "cannot share dry" in refused(command, "--resume")
    named = benchmark(greedy, "HalfCell-v0", name="x", validation=True, out="dry", resume=True)
    assert named.scores["rests_on"] == reference_results("HalfCell")["greedy"]["rests_on"]
    with pytest.raises(ValueError, match="is a dry run"):
        script("reference_results").new_row(Path("dry"))


def test_every_table_says_what_each_result_rests_on(scored, solitaire):
    benchmark(idle, "EightOff-v0", on_illegal="terminate", out="mute")
    flags = "--reference pretrained-plain --table t.csv --table t.md --table t.tex"
    output = solitaire(f"compare {flags} mute", scored)[1]
    mute, dice, shipped = csv.DictReader(Path("t.csv").read_text().splitlines())
    assert (mute["rests on"], dice["rests on"]) == ("not stated", LABELS["rests_on"])
    assert "imitated the solver" in shipped["rests on"]
    for table in (output, Path("t.md").read_text(), Path("t.tex").read_text()):
        assert all(words in table for words in ("not stated", "luck", "imitated the solver"))
    assert "luck \\& no\\_more" in Path("t.tex").read_text()


def test_an_agent_that_expands_is_stopped_at_once_outside_the_search_track(tmp_path, monkeypatch):
    monkeypatch.setattr("solitaire_experiments.scorecard.scores._MOST_DEALS", 8)
    calls = []

    def peeks(boards, masks, context):
        calls.append(context.expand(0, boards[:1]))
        return idle(boards, masks)

    job = {"observation": "board", "on_illegal": "terminate", "out": tmp_path, "resume": True}
    for track in ("scratch", "policy"):
        with pytest.raises(ValueError, match="only the search track"):
            benchmark(peeks, "EightOff-v0", track=track, **job)
    assert (len(calls), list(tmp_path.iterdir())) == (2, [])
    benchmark(peeks, "EightOff-v0", **job)
    with pytest.raises(ValueError, match="search track"):  # Nor can its games be relabelled.
        benchmark(peeks, "EightOff-v0", track="policy", **job)
    assert Scorecard.load(tmp_path).scores["track"] is None


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Tiny runs in the plain game, each with one change."""
    folder = tmp_path_factory.mktemp("runs")
    small = {"policy": "mlp", "steps": 16, "num_envs": 4, "rollout_steps": 4, "batch_size": 16}
    small |= {"validations": 1, "validation_deals": 1, "threads": 1, "width": 4}
    changes = {
        "fair": {},
        "leaked": {"deals": "31990-32010"},
        "heir": {"init": folder / "leaked"},
        "imitator": {"imitation": 0.5},
    }
    for name, change in changes.items():
        settings = TrainSettings("EightOff-v0", dict.fromkeys(HELPS, False), **small | change)
        with pytest.warns(UserWarning, match="test deals") if name == "leaked" else nullcontext():
            train(settings, folder / name)
    return folder


@pytest.mark.parametrize(
    ("agents", "track", "message"),
    [
        ("leaked", "policy", "test deals in training"),
        ("leaked/latest.zip", "search", "test deals in training"),
        ("heir", "policy", "test deals in training"),
        ("imitator", "scratch", "allow imitation of the solver, as in"),
        ("fair fair/best.zip", "policy", "each training seed once"),
    ],
)
def test_a_run_that_breaks_the_track_is_refused(runs, refused, agents, track, message):
    flags = [word for agent in agents.split() for word in ("--agent", runs / agent)]
    assert message in refused(f"benchmark EightOff-v0 --track {track} --out new", *flags)
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("change", "use"),
    [
        ({"steps": 1_000_001}, "more than a million steps"),
        ({"deals": "hard-train"}, "deals other than train"),
        ({"deals": "1000001, 32001"}, "deals other than train"),
        ({"deals": "hard-test"}, "test deals in training"),
        ({"end_when_lost": True}, "the solver in training"),
        ({"hardest": 0.5}, "the solver in training"),
        ({"init": "pretrained"}, "shipped weights"),
        ({"env": {"no_repeat": True}}, "helps"),
    ],
)
def test_the_scratch_track_reads_a_runs_settings(runs, change, use):
    model = load_model(runs / "fair" / "latest.zip")
    history_of(model)[-1]["settings"].update(change)
    with pytest.raises(ValueError, match=f"does not allow {use}"):
        benchmark(model, "EightOff-v0", track="scratch")


def test_a_track_knows_our_agents_by_their_policies_too():
    for agents, track, use in [
        (load_agent("solver").policy_for(None), "search", "the solver's moves"),
        (load_pretrained("HalfCell").network.best_actions, "scratch", "shipped weights"),
        (["greedy", greedy], "policy", "a repeated agent"),
    ]:
        with pytest.raises(ValueError, match=f"does not allow .*{use}"):
            benchmark(agents, "HalfCell-v0", track=track, observation="board")


def test_the_scratch_track_knows_of_helps_in_an_earlier_training():
    from sb3_contrib import MaskablePPO

    model = MaskablePPO("MlpPolicy", gym.make("HalfCell-v0", auto_play=True))
    model.set_env(gym.make("HalfCell-v0"))
    with pytest.raises(ValueError, match="does not allow helps"):
        benchmark(model, "HalfCell-v0", track="scratch")


def test_the_scratch_track_knows_shipped_weights_and_dig_counts_in_any_form():
    with pytest.raises(ValueError, match="a look-ahead or shipped weights"):
        benchmark(load_pretrained("EightOff", name="pretrained-plain"), "EightOff", track="scratch")


def test_runs_and_our_agents_say_what_they_rest_on(runs, monkeypatch, tmp_path):
    monkeypatch.setattr("solitaire_experiments.scorecard.scores._MOST_DEALS", 1)
    monkeypatch.setattr("solitaire_experiments.scorecard.protocol.STEP_LIMIT", 1)

    def grounds(agents, **job):
        return benchmark(agents, "EightOff-v0", validation=True, **job).scores["rests_on"]

    fair, job = (
        "16 steps of MaskablePPO, network mlp, deals train",
        {"out": tmp_path, "resume": True},
    )
    assert grounds(runs / "fair", track="scratch", **job) == fair
    both = [runs / "fair", runs / "imitator"]
    assert grounds(both[1]).endswith(", with imitation of the solver")
    with pytest.raises(ValueError, match="scratch track"):  # The folder keeps its track.
        grounds(both, **job)
    assert grounds(both, track="policy", **job) == f"{fair} / {grounds(both[1])}"
    assert grounds(both, rests_on="my words", **job) == grounds(both, **job) == "my words"
    assert grounds(runs / "heir").endswith(f"with test deals in training; then {fair}")

    model = load_model(runs / "fair" / "latest.zip")
    model.num_timesteps = 2_000_000  # as after `learn`
    assert grounds(model) is None
    with pytest.raises(ValueError, match="a million steps"):
        grounds(model, track="scratch")
    assert "at most 3 expansions" in grounds(load_agent("search", budget=3))
    assert "imitated the solver" in grounds(load_pretrained("EightOff"))


def test_a_scratch_entry_is_incomplete_until_it_has_three_seeds(solitaire):
    agents = [partial(idle) for _ in range(3)]
    job = {"on_illegal": "terminate", "out": "run", "resume": True}
    card = benchmark(agents[:2], "EightOff-v0", track="scratch", **job)
    for shown in (str(card), solitaire("compare run")[1]):
        assert "scratch (incomplete)" in shown
    card = benchmark(agents, "EightOff-v0", **job)
    assert (card.scores["track"], card.scores["incomplete"]) == ("scratch", False)
    assert solitaire("verify run")[0] == 0
    repeated = benchmark([idle, idle], "EightOff-v0", on_illegal="terminate")
    assert "(an agent repeats)" in str(repeated)


def test_the_shipped_results_and_their_page_are_up_to_date(scored, tmp_path):
    page = ROOT / "docs" / "protocol.md"
    copies = [Path(shutil.copy(path, tmp_path)) for path in (REFERENCE_FILE, page)]
    main, flags = script("reference_results").main, [f"--file={copies[0]}", f"--page={copies[1]}"]
    main(flags)
    for copy, path in zip(copies, (REFERENCE_FILE, page), strict=True):
        # An interval's last digits depend on NumPy's version.
        new, old = (re.sub(r"(\.\d{9})\d+", r"\1", p.read_text("utf-8")) for p in (copy, path))
        is_current = new == old
        assert is_current, "run experiments/benchmarks/reference_results.py"

    main([*flags, str(scored)])
    assert "| `dice` | policy | all | sampled | 2 |" in copies[1].read_text("utf-8")
    assert "| luck \\& no_more |" in copies[1].read_text("utf-8")


@pytest.mark.parametrize("game", ["EightOff", "HalfCell"])
@pytest.mark.parametrize("name", ["pretrained", "pretrained-v2"])
def test_the_shipped_result_is_that_of_the_shipped_weights(game, name):
    row = reference_results(game)[name]
    report = evaluate(load_agent(name), game, deal_numbers("hard-test", game)[:64])
    differ = wins_in(row, row["seeds"], "hard-test")[0, :64] != [e.won for e in report.episodes]
    assert differ.sum() <= 2  # Another processor may round a tie the other way.


def test_a_seed_that_fails_at_once_leaves_a_finished_folder_as_it_was(tmp_path):
    options = {"out": tmp_path, "resume": True, "on_illegal": "terminate"}
    card = benchmark(idle, "EightOff-v0", **options)
    with pytest.raises(ZeroDivisionError):
        benchmark([idle, lambda observations, masks: 1 / 0], "EightOff-v0", **options)
    assert Scorecard.load(tmp_path).scores == card.scores
    (tmp_path / "agent-2").mkdir()
    with pytest.raises(ValueError, match="an unfinished seed"):
        Scorecard.load(tmp_path)


COSTS = (0, 100, 101, 300, 1000, 1001)


class Spendthrift:
    """Plays at random, in the card view. Once a game goes well, it expands so many positions."""

    in_play = observation_layout("EightOff", "cards")["in_play"]

    def __init__(self):
        self.has_paid = np.zeros(256, bool)

    def __call__(self, observations, masks, context):
        self.has_paid[context.slots[context.episode_starts]] = False
        goes_well = observations[..., self.in_play].sum(axis=1) <= 42
        for row in np.flatnonzero(goes_well & ~self.has_paid[context.slots]):
            if cost := COSTS[context.slots[row] % len(COSTS)]:
                boards, _ = observe([context.positions[row]], "board")
                context.expand(np.full(cost, row), boards.repeat(cost, axis=0))
        self.has_paid[context.slots[goes_well]] = True
        return (context.rng.random((len(masks), 260)) + masks).argmax(axis=1)


def test_the_search_track_counts_only_wins_within_its_budget(solitaire, tmp_path):
    spendthrift = Spendthrift()
    job = {"observation": "cards", "actions": "cards", "out": "run", "resume": True, **HELPS}
    free = benchmark(spendthrift, "EightOff-v0", **job)
    card = benchmark(spendthrift, "EightOff-v0", track="search", name="spendthrift", **job)
    for name in ("test", "hard-test"):
        won = [game for game in Report.load(f"run/agent-1/{name}").episodes if game.won]
        costs = np.array([game.expanded for game in won])
        shares = {str(most): (costs <= most).sum() / 2000 for most in (100, 300, 1000)}
        assert {most: own[name] for most, own in card.scores["by_budget"].items()} == shares
        assert (card.win_rates[name], free.win_rates[name]) == (shares["1000"], len(won) / 2000)
        if name == "test":
            assert set(costs) == set(COSTS)
            fewest = fewest_actions("EightOff")
            kept = [game for game in won if game.expanded <= 1000 and game.deal in fewest]
            excess = [len(game.actions) - fewest[game.deal][1] for game in kept]
            assert card.excess_actions == pytest.approx(np.mean(excess))
    assert (free.scores["by_budget"], card.scores["uncounted"]) == (card.scores["by_budget"], False)
    row = " ".join(f"{share:.2%}" for share in shares.values())
    for screen in (str(card), solitaire("compare run")[1]):
        assert f"spendthrift hard-test {row}" in " ".join(screen.split())
    assert verify_scorecard(Path("run")) == 4000

    # A release that counted nothing began this one.
    path = Path("run/agent-1/test/summary.json")
    summary = json.loads(path.read_text())
    summary |= {"versions": {"solitaire-env": "0.2.0"}, "resumed_with": [{"solitaire-env": "9"}]}
    path.write_text(json.dumps(summary))
    mixed = benchmark(spendthrift, "EightOff-v0", **job).scores
    assert (mixed["by_budget"], mixed["versions"]) == (None, summary["versions"])


def test_a_search_that_never_expanded_is_uncounted(scored, tmp_path):
    folder = shutil.copytree(scored, tmp_path / "copy")
    card = benchmark([QUICK, QUICK], "EightOff-v0", track="search", out=folder, resume=True)
    assert (card.scores["uncounted"], card.win_rates) == (True, Scorecard.load(scored).win_rates)
    assert str(card).splitlines()[5].split()[:3] == ["dice", "search", "(uncounted)"]


def test_the_totals_of_several_seeds():
    fewest = fewest_actions("HalfCell")
    deal = next(deal for deal, (low, high) in fewest.items() if low < high)  # not proven

    def seed(within):
        wins = np.packbits(np.arange(1, 2001) == deal).tobytes().hex()
        return {
            "wins": {"test": wins, "hard-test": wins},
            "win_actions": fewest[deal][1] + 5,
            "wins_by_budget": within and {"100": {"test": within, "hard-test": 0}},
        }

    card = {"id": "HalfCell-v0", "rules": {}, "track": "search", "validation": False}
    totals = scores_of(card, [seed(100), seed(300)])
    assert (totals["by_budget"]["100"]["test"], totals["excess_actions"]) == (0.1, 5)
    totals = scores_of(card, [seed(100), seed(None)])
    assert (totals["by_budget"], totals["uncounted"]) == (None, True)


def test_house_rules_have_their_own_reference_rows(solitaire, tmp_path):
    job = {"on_illegal": "terminate", "out": "run", "name": "greedy", "rests_on": "nothing"}
    card = benchmark(idle, "FreeCell-v0", supermoves=False, **job)
    assert (card.scores["rules"], card.excess_actions) == ({"supermoves": False}, None)
    assert Report.load("run/agent-1/hard-test").summary["keywords"]["supermoves"] is False
    assert "Reference results" not in str(card)
    assert "no reference results ship" in solitaire("compare run --reference greedy")[2]

    copy, page = shutil.copy(REFERENCE_FILE, "rows.json"), Path("page.md")
    page.write_text("<!-- reference -->\n<!-- end -->")
    script("reference_results").main(["run", "--file=rows.json", "--page=page.md"])
    new, old = (json.loads(Path(path).read_text())["results"] for path in (copy, REFERENCE_FILE))
    assert len(new) == len(old) + 1
    assert "**HalfCell-v0 supermoves=False**" in page.read_text()


@pytest.mark.parametrize("rules", TIERS.values(), ids=TIERS)
def test_all_rules_whose_hard_sets_ship_are_scored(rules, tmp_path):
    card = benchmark(idle, rules, on_illegal="terminate", out=tmp_path)
    deals = len(deal_numbers("hard-test", rules))
    assert variant_of(Scorecard.load(tmp_path).scores) == rules
    assert card.intervals["hard-test"] == Report.load(tmp_path / "agent-1" / "hard-test").interval
    assert f"{deals:,} deals of hard-test" in str(card)
