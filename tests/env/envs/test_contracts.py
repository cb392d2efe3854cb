"""What other libraries expect of a Gymnasium environment."""

import itertools
import pickle
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from support import python

import solitaire_env
from solitaire_env import Position, SolitaireVectorEnv, Variant

MAKERS = [gym.make, lambda *game, **keywords: gym.make_vec(*game, num_envs=3, **keywords)]


def next_deals(env):
    return np.ravel([env.reset()[1]["deal"] for _ in range(3)]).tolist()


@pytest.mark.parametrize("make", MAKERS)
def test_an_assigned_generator_fixes_the_deals_until_the_next_seed(make):
    def deals_from(seed, env):
        env.np_random = np.random.default_rng(seed)
        return next_deals(env)

    used, fresh = make("EightOff-v0"), make("EightOff-v0")
    seeded = np.ravel(used.reset(seed=1)[1]["deal"]).tolist(), next_deals(used)
    deals = deals_from(5, used)
    assert len(set(deals)) == len(deals)
    assert deals_from(6, fresh) != deals == deals_from(5, fresh)
    assert (np.ravel(used.reset(seed=1)[1]["deal"]).tolist(), next_deals(used)) == seeded


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize(
    "deals", [range(2**33 - 1, 5, -7), np.array([4, 6, 8]), [np.int64(3), 9], {1, 2}, "test"]
)
def test_a_spec_goes_through_json(make, deals):
    env = make("EightOff-v0", deals=deals, head_start=np.int64(2), auto_play=np.True_)
    assert type(env.spec.kwargs["deals"]) is type(deals)
    twin = make(EnvSpec.from_json(pickle.loads(pickle.dumps(env.spec)).to_json()))
    assert np.array_equal(env.reset(seed=0)[0], twin.reset(seed=0)[0])
    assert next_deals(env) == next_deals(twin)
    assert twin.spec.to_json() == env.spec.to_json()


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync", "async"])
def test_any_batchs_spec_goes_through_json_with_rules_of_ones_own(mode):
    rules = Variant(6, 3, "suit", "any", dealt_cells=(2,))
    with closing(gym.make_vec("HalfCell-v0", 1, mode, game=rules, deals=range(5, 99, 3))) as envs:
        assert envs.spec.kwargs["game"] == rules
        with closing(gym.make_vec(EnvSpec.from_json(envs.spec.to_json()))) as twin:
            assert np.array_equal(envs.reset(seed=0)[0], twin.reset(seed=0)[0])


def test_a_spec_equals_gymnasiums_own():
    spec = gym.spec("HalfCell-v0")
    assert EnvSpec.from_json(spec.to_json()) == spec == gym.make("HalfCell-v0").spec
    assert spec != gym.spec("EightOff-v0")


@pytest.mark.parametrize("make", MAKERS)
def test_a_spec_holds_what_an_iterator_gave(make):
    env = make("EightOff-v0", deals=(deal for deal in (7, 8)))
    assert set(next_deals(make(EnvSpec.from_json(env.spec.to_json())))) <= {7, 8}


class Endless:
    def __iter__(self):
        return itertools.repeat(Position.deal("HalfCell", 1))


@pytest.mark.parametrize(
    "call",
    [
        lambda: gym.make_vec("HalfCell-v0", deals=itertools.count(1)),
        lambda: gym.make("HalfCell-v0", deals=Endless()),
        lambda: gym.make("HalfCell-v0").unwrapped.configure(deals=itertools.count(1)),
        lambda: solitaire_env.evaluate(np.argmax, "HalfCell-v0", itertools.count(1)),
        lambda: solitaire_env.winnable_deals("HalfCell-v0", itertools.count(1)),
        lambda: solitaire_env.hard_deals("HalfCell-v0", itertools.count(1)),
        lambda: solitaire_env.observe(Endless()),
        lambda: solitaire_env.observe(range(10**30)),
        lambda: solitaire_env.expand("HalfCell-v0", range(10**30)),
        lambda: solitaire_env.step_boards("HalfCell-v0", [], range(10**30)),
        lambda: Position.from_observation("HalfCell-v0", range(10**30)),
        lambda: solitaire_env.action_labels(Endless()),
        lambda: Variant(8, 4, "suit", "any", itertools.repeat(0)),
    ],
)
def test_an_endless_argument_is_refused(call):
    with pytest.raises(ValueError, match=r"more than [\d,]+ items"):
        call()


def test_a_batch_that_was_never_fully_made_can_be_closed():
    SolitaireVectorEnv.__new__(SolitaireVectorEnv).close()  # as Gymnasium 1.2's `__del__` does


def test_minari_collects_from_a_range_of_deals(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gym.make("EightOff-v0", deals=range(7, 9), max_episode_steps=1))
    env.reset(seed=0)
    env.step(0)
    with pytest.warns(UserWarning):  # noqa: PT030 (of each piece of metadata that is left out)
        dataset = env.create_dataset("range-v0")
    assert set(next_deals(dataset.recover_environment())) <= {7, 8}


def first_truncation(envs):
    envs.reset(seed=0)
    return next((step for step in range(1, 1003) if envs.step([0])[3][0]), None)


@pytest.mark.parametrize(("asked", "limit"), [(-1, None), (None, 1000), (7, 7)])
def test_a_batch_has_the_step_limit_of_the_spec_that_it_is_made_from(asked, limit):
    envs = gym.make_vec(gym.make("EightOff-v0", max_episode_steps=asked).spec)
    assert first_truncation(envs) == first_truncation(gym.make_vec(envs.spec)) == limit
    assert first_truncation(SolitaireVectorEnv("EightOff")) == 1000


def test_too_many_games_are_refused_before_any_memory_is_taken():
    pytest.importorskip("resource", reason="Windows cannot limit a process's memory so")
    output = python("""
import resource, solitaire_env.envs.vector as vector
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
try:
    vector.SolitaireVectorEnv("EightOff", 10**8)
except ValueError as error:
    print(error)
""")
    assert output == "num_envs must be an integer from 1 to 1048576, not 100000000\n"


@pytest.mark.parametrize("mode", [None, "vector_entry_point", "sync", "async"])
def test_the_helps_ride_on_an_action_space_that_is_plain_in_all_else(mode):
    keywords = {"auto_play": True, "no_repeat": True, "observation": "board"}
    if mode is None:
        space = gym.make("HalfCell-v0", **keywords).action_space
    else:
        with closing(gym.make_vec("HalfCell-v0", 1, mode, **keywords)) as envs:
            space = envs.single_action_space
    stored = pickle.dumps(space)
    assert b"solitaire_env" not in stored
    assert space == gym.spaces.Discrete(156) == space
    defaults = {"prune_symmetric": False, "actions": "pairs", "mask_keys": None}
    assert pickle.loads(stored).solitaire_keywords == keywords | defaults
