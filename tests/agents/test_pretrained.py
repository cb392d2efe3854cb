"""The shipped weights, and the agents that play with them."""

import pickle
import runpy
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from solitaire_agents import CardPolicy, load_agent, load_pretrained, pretrained
from solitaire_agents.baselines.pretrained import NEWEST, SHIPPED, shipped_file
from solitaire_agents.networks.card_network import CardNetwork
from solitaire_agents.networks.weights import load_weights, save_weights
from support import DATA, HELPS, ROOT, wins

from solitaire_env import Position, Variant, evaluate, observe

GAMES = ["EightOff-v0", "HalfCell-v0"]
DEALS = range(32_001, 32_049)


def replays(report, game):
    return all(wins(Position.deal(game, e.deal), e.actions) == e.won for e in report.episodes)


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_weights_load_and_win(name, game):
    report = evaluate(load_agent(name), game, DEALS, max_episode_steps=200)
    assert report.win_rate >= 0.9
    assert replays(report, game)
    is_plain = name == "pretrained-plain"
    assert {report.summary["keywords"][help] for help in HELPS} == {not is_plain}
    assert report.summary["sampled"] == is_plain
    assert shipped_file(name, Variant.of(game)).stat().st_size <= 4_000_000


def test_other_rules_need_transfer():
    assert evaluate(pretrained, "FreeCell-v0", [32_001]).totals["deals"] == 1
    for game, rules in (("BakersGame-v0", {}), ("HalfCell-v0", {"cells": 3})):
        with pytest.raises(ValueError, match=r"shipped only.*--init pretrained.*transfer=True"):
            evaluate(pretrained, game, [1], **rules)
    for rules in (Variant.of("SeahavenTowers"), Variant.of("HalfCell", columns=9, cells=2)):
        with pytest.raises(ValueError, match="transfer=True"):
            load_pretrained(rules)
        policy = load_pretrained(rules, transfer=True)
        assert evaluate(policy, rules, DEALS, deterministic=True).win_rate > 0.4


def test_one_observation_gets_one_action():
    boards, masks = observe([Position.deal("HalfCell", deal) for deal in (1, 2)], "board")
    policy = pretrained.policy_for("HalfCell-v0")
    assert policy(boards[1], masks[1]).tolist() == policy(boards, masks).tolist()[1]


def test_load_pretrained_gives_the_agents_network_to_train(tmp_path):
    policy = load_pretrained("HalfCell-v0")
    ours = evaluate(policy, "HalfCell-v0", DEALS[:8], deterministic=True)
    assert ours.episodes == evaluate(pretrained, "HalfCell-v0", DEALS[:8]).episodes

    boards, masks = observe([Position.deal("HalfCell", 1)], "board")
    logits, values = policy.network(boards, masks)
    action, _ = policy.predict(boards[0], deterministic=True, action_masks=masks)
    assert action == int(logits.argmax())
    (logits.max() + values.sum()).backward()
    assert all(weights.grad.any() for weights in policy.parameters())
    policy.optimizer.step()
    assert load_pretrained("HalfCell-v0").network(boards, masks)[1] == values
    policy.save(tmp_path / "policy")
    assert CardPolicy.load(tmp_path / "policy").network(boards, masks)[1] != values


@pytest.mark.parametrize("name", SHIPPED)
def test_load_pretrained_takes_each_shipped_name(name):
    policy, is_plain = load_pretrained("EightOff-v0", name=name), name == "pretrained-plain"
    ours = evaluate(policy, "EightOff-v0", DEALS[:4], deterministic=not is_plain)
    assert ours.episodes == evaluate(load_agent(name), "EightOff-v0", DEALS[:4]).episodes


def test_earlier_weights_transfer_too():
    policy = load_pretrained("SeahavenTowers-v0", transfer=True, name="pretrained-v2")
    old = load_weights(shipped_file("pretrained-v2", Variant.of("EightOff")))
    torch.testing.assert_close(policy.network.state_dict(), old.state_dict(), atol=0, rtol=0)
    assert policy.variant == Variant.of("SeahavenTowers")
    with pytest.raises(ValueError, match=r"name must be .*pretrained-v2.*'v2'"):
        load_pretrained("EightOff-v0", name="v2")


def test_a_weights_file_plays_as_its_run_was_validated(tmp_path):
    path = shipped_file("pretrained", Variant.of("HalfCell"))
    by_file, by_name = (
        evaluate(a, "HalfCell-v0", DEALS[:8]) for a in (load_agent(path), pretrained)
    )
    assert (by_file.episodes, by_file.summary["sampled"]) == (by_name.episodes, False)
    with pytest.raises(ValueError, match="other rules"):
        evaluate(load_agent(path), "EightOff-v0", [1])

    save_weights(tmp_path / "bare.safetensors", CardNetwork(Variant.of("EightOff"), 16, 1, False))
    bare = evaluate(load_agent(tmp_path / "bare.safetensors"), "EightOff", [1], max_episode_steps=3)
    assert (bare.summary["sampled"], bare.summary["keywords"]["no_repeat"]) == (True, False)


def test_damaged_weights(tmp_path):
    whole = shipped_file("pretrained", Variant.of("HalfCell"))
    (tmp_path / "cut.safetensors").write_bytes(whole.read_bytes()[:50_000])
    with pytest.raises(ValueError, match="truncated"):
        load_agent(tmp_path / "cut.safetensors")
    save_weights(tmp_path / "wrong.safetensors", load_weights(whole), layers=1)
    with pytest.raises(ValueError, match="does not hold a whole card network"):
        load_agent(tmp_path / "wrong.safetensors")
    save_weights(tmp_path / "noted.SAFETENSORS", load_weights(whole), settings="none")
    with pytest.raises(ValueError, match="settings are not those of a run"):
        load_agent(tmp_path / "noted.SAFETENSORS")
    network = load_weights(whole)
    network.read.weight.data[0, 0] = torch.nan
    save_weights(tmp_path / "nan.safetensors", network)
    with pytest.raises(ValueError, match=r"nan\.safetensors holds weights that are not finite"):
        load_agent(tmp_path / "nan.safetensors")


def test_a_deeper_network_starts_as_its_source():
    source = load_pretrained("EightOff-v0").network
    deeper = CardNetwork(source.variant, **source.shape | {"layers": len(source.layers) + 3})
    deeper.start_from(source)
    batch = observe([Position.deal("EightOff", deal) for deal in (1, 2, 3)], "board")
    torch.testing.assert_close(deeper(*batch), source(*batch))


def test_bfloat16_is_close_to_float32():
    network = load_pretrained("HalfCell-v0").network
    boards, masks = observe([Position.deal("HalfCell", n, head_start=n) for n in (1, 7)], "board")

    def outputs():
        logits, values = network(boards, masks)
        gradient = torch.autograd.grad(values.sum(), network.read.weight)[0]
        return logits.softmax(dim=1), values, gradient / gradient.abs().max()

    exact = outputs()
    network.uses_bfloat16 = True
    assert not torch.equal(outputs()[1], exact[1])
    torch.testing.assert_close(outputs(), exact, atol=0.1, rtol=0)


def test_loading_in_another_thread_leaves_a_sampling_policy_alone():
    policy, run = load_pretrained("HalfCell-v0"), DATA / "v1" / "training"
    job = partial(evaluate, policy, "HalfCell-v0", DEALS[:16], max_episode_steps=60)
    with ThreadPoolExecutor(1) as pool:
        beside = pool.submit(job)
        while not beside.done():
            load_agent(run)
    assert beside.result().episodes == job().episodes


def test_a_new_file_for_one_game_needs_no_new_code(tmp_path):
    package = shutil.copytree(ROOT / "agents" / "solitaire_agents", tmp_path / "solitaire_agents")
    folder, newer = package / "baselines" / "shipped", f"v{int(NEWEST.partition('-v')[2]) + 1}"
    shutil.copy(folder / "HalfCell-v1.safetensors", folder / f"HalfCell-{newer}.safetensors")
    found = runpy.run_path(str(package / "baselines" / "pretrained.py"))
    for name in ("pretrained", f"pretrained-{newer}"):
        assert len(found["SHIPPED"][name].policy_for("HalfCell").__self__.layers) == 4
        same = found["shipped_file"](name, Variant.of("EightOff"))
        assert same.name == shipped_file("pretrained", Variant.of("EightOff")).name
    # A stored agent keeps the weights that it had.
    assert len(found["_policy_for"]("HalfCell", "pretrained").__self__.layers) == 12
    assert NEWEST.encode() in pickle.dumps(pretrained)
