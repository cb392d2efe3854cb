"""Each setting has its effect, as seen from inside tiny runs."""

from copy import deepcopy
from dataclasses import fields, replace
from itertools import count, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from solitaire_agents import load_agent
from solitaire_agents.saved_models import load_model
from solitaire_experiments import TrainSettings, train
from solitaire_experiments.training import loop
from solitaire_experiments.training.logs import Log

from solitaire_env import Position, SolitaireVectorEnv, Variant, evaluate, observe, solve

TINY = {"game": "HalfCell-v0", "policy": "mlp", "width": 16, "layers": 1, "threads": 1}
TINY |= {"num_envs": 8, "rollout_steps": 8, "batch_size": 64, "epochs": 1, "steps": 64}
TINY |= {"imitation": 0, "teacher_beam": 0, "validations": 1, "validation_deals": 1}
PLAIN = {"auto_play": False, "prune_symmetric": False}
SHOWN = set()


def shows(*names):
    SHOWN.update(names)
    return lambda test: test


def test_every_setting_is_shown():
    assert {setting.name for setting in fields(TrainSettings)} == SHOWN


@pytest.fixture
def watch(tmp_path, monkeypatch):
    """Trains, and returns all that the run played, logged and validated."""
    numbers, real_threads = count(), torch.get_num_threads()
    real = SimpleNamespace(train=loop.Run.train, add=Log.add, step=SolitaireVectorEnv.step)

    def run(judge=lambda report: report, out=None, **settings):
        folder = out or tmp_path / str(next(numbers))
        seen = SimpleNamespace(folder=folder, rows=[], rates=[], weights=[], steps=[], reports=[])

        def start(self, progress):
            seen.model, seen.env = self.model, self.env.native
            seen.weights.append(deepcopy(self.model.policy.state_dict()))
            real.train(self, progress)

        def add(log, row):
            real.add(log, row)
            seen.rows.append(row)
            seen.rates.append(seen.model.policy.optimizer.param_groups[0]["lr"])
            seen.weights.append(deepcopy(seen.model.policy.state_dict()))

        def step(envs, actions):
            before, result = envs.positions, real.step(envs, actions)
            facts = {"before": before, "actions": np.array(actions), "cut": result[3].copy()}
            seen.steps.append(SimpleNamespace(deals=result[4]["deal"].tolist(), **facts))
            return result

        def validate(*arguments, **keywords):
            seen.reports.append(evaluate(*arguments, **keywords))
            return judge(seen.reports[-1])

        monkeypatch.setattr(loop.Run, "train", start)
        monkeypatch.setattr(loop, "evaluate", validate)
        monkeypatch.setattr(Log, "add", add)
        monkeypatch.setattr(SolitaireVectorEnv, "step", step)
        train(TrainSettings(**TINY | settings), folder, resume=True)
        seen.deals = {deal for step in seen.steps for deal in step.deals}
        return seen

    yield run
    torch.set_num_threads(real_threads)


def column(seen, name):
    return [row.get(name) for row in seen.rows]


def changed(before, after):
    return {name for name in before if not torch.equal(before[name], after[name])}


@shows("deals")
@pytest.mark.parametrize("more", [{}, {"hardest": 0.5}, {"hardest": 0.5, "hardest_by": "value"}])
def test_both_phases_play_only_the_training_deals(watch, more):
    more = more | {"imitation": 0.5, "steps": 128, "episode_steps": 2}
    seen = watch(**more)
    assert column(seen, "phase") == ["imitation", "ppo"]
    assert len(seen.deals) > 20
    assert min(seen.deals) > 1_000_000
    assert watch(deals="70001-70003, 90000", **more).deals == {70_001, 70_002, 70_003, 90_000}


@shows("validations", "validation_deals")
def test_validations_are_evenly_spaced_and_play_the_first_validation_deals(watch):
    seen = watch(steps=384, validations=3, validation_deals=5, env={"head_start": 9})
    rates = [report.win_rate for report in seen.reports]
    assert column(seen, "validation_win_rate") == [None, rates[0], None, rates[1], None, rates[2]]
    for report in seen.reports:
        assert [episode.deal for episode in report.episodes] == list(range(32_001, 32_006))


@shows("game", "env")
@pytest.mark.parametrize("no_repeat", [False, True])
def test_training_and_validation_play_the_given_game(watch, no_repeat):
    env = {"cells": 7, "head_start": 11, "no_repeat": no_repeat, "auto_play": False}
    seen = watch(game="EightOff", env=env)
    start = Position.deal(Variant.of("EightOff", cells=7), seen.steps[0].deals[0], head_start=11)
    assert seen.steps[0].before[0] == start
    summary = seen.reports[0].summary
    assert (summary["id"], summary["sampled"]) == ("EightOff-v0", not no_repeat)
    assert summary["keywords"].items() >= (env | {"prune_symmetric": True}).items()


def test_the_best_checkpoint_has_the_most_wins_then_cards_also_across_a_resume(watch, tmp_path):
    scores = iter([(0.2, 40), (0.5, 10), (0.5, 30), None, (0.5, 20), (0.1, 50)])

    def judge(report):
        if not (score := next(scores)):
            raise KeyboardInterrupt
        totals = dict(zip(("win_rate", "mean_cards_home"), score, strict=True))
        return replace(report, summary={"totals": totals})

    settings = {"judge": judge, "out": tmp_path / "run", "steps": 320, "validations": 5}
    with pytest.raises(KeyboardInterrupt):
        watch(**settings)
    seen = watch(**settings)
    best, latest = (load_model(seen.folder / name) for name in ("best.zip", "latest.zip"))
    assert (best.num_timesteps, latest.num_timesteps) == (192, 320)
    assert not changed(best.policy.state_dict(), seen.weights[0])
    assert not changed(latest.policy.state_dict(), seen.weights[-1])
    assert load_agent(seen.folder).policy_for(seen.env.variant).num_timesteps == 192


@shows("hardest", "hardest_by")
@pytest.mark.parametrize("judge", ["solver", "value"])
def test_ppo_plays_only_the_hardest_deals(watch, judge):
    deals = range(70_001, 70_013)
    seen = watch(deals="70001-70012", hardest=0.01, hardest_by=judge, env={"head_start": 3})
    starts = [Position.deal("HalfCell", deal, head_start=3) for deal in deals]
    seen.model.policy.load_state_dict(seen.weights[0])
    values = seen.model.policy.predict_values(torch.as_tensor(observe(starts, "features")[0]))
    hardest = {
        "solver": deals[np.argmax([solve(start).states for start in starts])],
        "value": deals[values.argmin()],
    }
    assert hardest["solver"] != hardest["value"]
    assert seen.deals == {hardest[judge]}


@shows("end_when_lost")
@pytest.mark.parametrize("end_when_lost", [False, True])
def test_a_lost_game_goes_on_only_without_end_when_lost(watch, end_when_lost):
    rules = {"head_start": 6, "columns": 4, "cells": 2}
    start = Position.deal(Variant.of("HalfCell", columns=4, cells=2), 70_002, head_start=6)
    assert solve(start).verdict == "winnable"
    seen = watch(env=rules, deals="70002", end_when_lost=end_when_lost)
    verdicts = {solve(position).verdict for step in seen.steps for position in step.before}
    assert ("lost" in verdicts) != end_when_lost


@shows("gamma", "gae_lambda")
@pytest.mark.parametrize("focus", [1, 0.5])
def test_advantages_are_discounted_as_asked(watch, focus):
    buffer = watch(gamma=0.7, gae_lambda=0.4, focus=focus).model.rollout_buffer
    values, advantages = (flat.reshape(8, 8).T for flat in (buffer.values, buffer.advantages))
    later = (1 - buffer.episode_starts[1:]) * (values[1:] + 0.4 * advantages[1:])
    expected = buffer.rewards[:-1] + 0.7 * later - values[:-1]
    assert advantages[:-1] == pytest.approx(expected, abs=1e-5)


@shows("entropy", "value_weight")
def test_the_loss_weighs_its_parts_as_asked(watch):
    seen = watch(entropy=0.3, value_weight=7)
    logged, (row,) = seen.model.logger.name_to_value, seen.rows
    parts = logged["train/policy_gradient_loss"] - 0.3 * row["entropy"] + 7 * row["value_loss"]
    assert logged["train/loss"] == pytest.approx(parts, abs=1e-5)


@shows("imitation", "imitation_rate", "learning_rate")
def test_each_phase_has_its_share_and_its_falling_rate(watch):
    seen = watch(steps=512, imitation=0.25, imitation_rate=0.02, learning_rate=0.006)
    assert column(seen, "phase") == ["imitation"] * 2 + ["ppo"] * 6
    expected = [0.02, 0.01, 0.02, 0.02, 0.004, 0.003, 0.002, 0.001]
    assert seen.rates == column(seen, "learning_rate") == pytest.approx(expected)


def test_the_learning_rate_stops_at_a_fiftieth(watch):
    seen = watch(steps=129, learning_rate=0.01)
    assert seen.rates[-1] == pytest.approx(0.0002)


@pytest.mark.parametrize("policy", ["mlp", "piles", "cards"])
def test_after_imitation_the_value_head_warms_up_alone_for_two_rounds(watch, policy):
    seen = watch(policy=policy, steps=256, imitation=0.25, env={"head_start": 8})
    everything = {name for name, _ in seen.model.policy.named_parameters()}
    value = {name for name in everything if ".value." in name or "value_net" in name}
    rounds = [changed(*pair) for pair in pairwise(seen.weights)]
    assert rounds[1:3] == [value, value]
    # A bias of all the logits has no gradient, but for rounding.
    moved = [names | {"network.score.3.bias"} & everything for names in rounds]
    assert (moved[0], moved[3]) == (everything - value, everything)


def test_without_imitation_the_policy_learns_from_the_first_round(watch):
    assert "action_net.weight" in changed(*watch().weights)


@shows("teacher_beam")
def test_the_teacher_plays_the_solution_that_its_beam_finds(watch):
    start = Position.deal("HalfCell", 70_001)
    lines = [solve(start, shorten=beam).actions[:31] for beam in (0, 20)]
    assert lines[0] != lines[1]
    env = PLAIN | {"no_repeat": False, "head_start": 0}
    for beam, line in zip((0, 20), lines, strict=True):
        seen = watch(deals="70001", num_envs=1, steps=32, imitation=1, teacher_beam=beam, env=env)
        assert tuple(step.actions[0] for step in seen.steps) == line


@shows("curriculum")
def test_the_head_start_shrinks_to_the_games_own_over_half_of_ppo(watch):
    seen = watch(steps=512, curriculum=8, episode_steps=1, env=PLAIN | {"head_start": 3})
    expected = [8, 6, 4, 3, 3, 3, 3, 3]
    assert column(seen, "head_start") == expected
    for step, head_start in zip(seen.steps[7::8], expected, strict=True):
        assert {position.cards_home for position in step.before} == {4 * head_start}


@shows("steps", "num_envs", "rollout_steps", "episode_steps")
def test_rounds_and_episodes_have_their_sizes(watch):
    seen = watch(
        steps=25, num_envs=3, rollout_steps=4, episode_steps=5, env=PLAIN | {"head_start": 8}
    )
    assert column(seen, "steps") == [12, 24, 36]
    assert [step.cut.sum() for step in seen.steps] == [0, 0, 0, 0, 3, 0, 0, 0, 0, 3, 0, 0]


@shows("minutes")
def test_a_run_ends_with_the_round_that_spends_its_minutes(watch, monkeypatch):
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=count(step=10).__next__))

    def slow(report):
        loop.time.monotonic()
        return report

    seen = watch(slow, steps=None, minutes=0.75, validations=3)
    assert (column(seen, "seconds"), len(seen.reports)) == ([10, 20, 30, 40, 50], 3)


@shows("batch_size", "epochs", "focus")
@pytest.mark.parametrize(
    ("batch_size", "epochs", "focus", "updates"), [(16, 3, 1, 12), (4, 2, 0.25, 8), (32, 1, 0.1, 1)]
)
def test_the_number_of_updates(watch, batch_size, epochs, focus, updates):
    optimiser = watch(batch_size=batch_size, epochs=epochs, focus=focus).model.policy.optimizer
    assert {int(state["step"]) for state in optimiser.state.values()} == {updates}


def test_focus_weights_its_steps_so_that_sums_are_those_of_the_whole_rollout(watch):
    buffer = watch(focus=0.25, batch_size=8).model.rollout_buffer
    batches = [batch for _ in range(1000) for batch in buffer.get(8)]
    for batch in batches[:10]:
        torch.testing.assert_close(batch.returns - batch.old_values, batch.advantages)
    drawn = torch.cat([batch.advantages for batch in batches]).numpy()
    assert len(drawn) == 1000 * 16
    for sign in (1, -1):
        whole = (sign * buffer.advantages).clip(0).sum()
        assert (sign * drawn).clip(0).sum() / 1000 == pytest.approx(whole, rel=0.05)


@shows("seed")
def test_the_seed_decides_the_weights_and_the_deals(watch):
    first, same, other = (
        watch(policy="cards", steps=256, imitation=0.25, env={"head_start": 8}, seed=seed)
        for seed in (1, 1, 2)
    )
    assert not changed(first.weights[-1], same.weights[-1])
    assert changed(first.weights[0], other.weights[0])
    assert first.deals == same.deals
    assert not first.deals & other.deals


@shows("device", "threads")
def test_the_device_and_the_threads_are_used_and_may_change_at_a_resume(watch):
    seen = watch(device="cpu:0", threads=2)
    assert (seen.model.device, torch.get_num_threads()) == (torch.device("cpu:0"), 2)
    assert watch(out=seen.folder, device="cpu:0").model.num_timesteps == seen.model.num_timesteps
    again = watch(out=seen.folder, device="cpu", threads=1)
    assert (again.model.device, torch.get_num_threads()) == (torch.device("cpu"), 1)


@shows("policy", "width", "layers")
@pytest.mark.parametrize(
    ("policy", "layer", "optimiser"),
    [
        ("mlp", "mlp_extractor.policy_net.", "Adam"),
        ("piles", "network.hidden.", "Muon"),
        ("cards", ".own.", "Muon"),
    ],
)
def test_the_network_has_its_kind_and_size(watch, policy, layer, optimiser):
    seen = watch(policy=policy, width=12, layers=3, env={"head_start": 8})
    matrices = [w for name, w in seen.weights[0].items() if layer in name and w.ndim == 2]
    assert [len(matrix) for matrix in matrices] == [12, 12, 12]
    assert type(seen.model.policy.optimizer).__name__ == optimiser


@shows("dig_counts")
@pytest.mark.parametrize(
    ("game", "asked", "has"),
    [("EightOff", None, True), ("EightOff", False, False), ("HalfCell", True, False)],
)
def test_dig_counts_are_recorded_only_where_they_are_inputs(watch, game, asked, has):
    seen = watch(game=game, policy="cards", dig_counts=asked, env={"head_start": 8})
    network = load_model(seen.folder / "best.zip").policy.network
    assert (network.read.in_features > 36, network.shape["dig_counts"]) == (has, has)
    assert f'"dig_counts": {has}'.lower() in (seen.folder / "settings.json").read_text()


@shows("precision")
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_only_learning_has_the_precision(watch, precision):
    kinds = []

    def note(module, inputs, output):
        if isinstance(module, torch.nn.Linear):
            kinds.append(output.dtype)

    def judge(report):
        assert set(kinds[-5:]) == {torch.float32}
        return report

    with torch.nn.modules.module.register_module_forward_hook(note):
        seen = watch(judge, policy="cards", precision=precision, env={"head_start": 8})
    assert set(kinds) == {torch.float32, getattr(torch, precision)}
    assert {weights.dtype for weights in seen.weights[-1].values()} == {torch.float32}


@shows("init")
def test_a_run_starts_from_the_weights_of_init_and_does_not_imitate(watch):
    common = {"policy": "cards", "env": {"head_start": 8}}
    first = watch(**common)
    second = watch(init=first.folder, seed=1, imitation=None, **common)
    assert not changed(first.weights[-1], second.weights[0])
    assert (column(second, "phase"), second.rates) == (["ppo"], [0.001])


@shows("swaps")
@pytest.mark.parametrize("more", [{}, {"hardest": 0.5}, {"hardest": 0.5, "hardest_by": "value"}])
def test_ppo_plays_fresh_variations_of_its_deals(watch, more):
    env = PLAIN | {"head_start": 3}
    seen = watch(deals="70001", swaps=2, steps=192, episode_steps=1, env=env, **more)
    deal = np.concatenate(Position.deal("HalfCell", 70_001, head_start=3).columns)
    starts = {position for step in seen.steps for position in step.before}
    assert [(np.concatenate(start.columns) != deal).sum() for start in starts] == [4, 4, 4]


def test_the_mlp_trains_in_the_card_view(watch):
    view = {"observation": "cards", "actions": "cards"}
    seen = watch(env=view | {"head_start": 11})
    report = evaluate(load_agent(seen.folder), "HalfCell-v0", [1], head_start=11)
    assert report.win_rate == 1
    assert view.items() <= report.summary["keywords"].items()
    watch(env=view | {"head_start": 11}, out=seen.folder)
    for other in {"policy": "piles"}, {"imitation": 0.5}:
        with pytest.raises(ValueError, match="is for the policy"):
            watch(**other, env={"actions": "cards"})
