import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, HELPS, house_rules, random_actions


@given(house_rules(), st.fixed_dictionaries(dict.fromkeys(HELPS, st.booleans())), st.booleans())
@settings(max_examples=15)
def test_games_that_are_pickled_at_every_step_play_as_the_others(game_rules, helps, is_strict):
    game, rules = game_rules
    keywords = {"on_illegal": "terminate" if is_strict else "ignore", "render_mode": "ansi"}
    envs = gym.make_vec(f"{game}-v0", 3, max_episode_steps=20, **rules, **helps, **keywords)
    envs.configure(deals=range(90, 9, -7), head_start=4)
    twin, rng = pickle.loads(pickle.dumps(envs)), np.random.default_rng(0)
    assert data_equivalence(envs.reset(seed=0), twin.reset(seed=0), exact=True)
    for _ in range(25):
        twin = pickle.loads(pickle.dumps(twin))
        assert np.array_equal(envs.action_masks(), twin.action_masks())
        assert envs.render() == twin.render()
        actions = random_actions(envs.action_masks() & (rng.random((3, 1)) > 0.1), rng)
        assert data_equivalence(envs.step(actions), twin.step(actions), exact=True)


def test_a_pickle_holds_none_of_the_kernels_records():
    envs = gym.make_vec("HalfCell-v0", 2, **HELPS)
    envs.reset(seed=0)
    state = envs._games.__getstate__()
    arrays = [v for v in [*state.values(), *state["counters"].values()] if hasattr(v, "dtype")]
    assert {array.dtype.kind for array in arrays} == {"b", "i", "u"}
    assert state["boards"].shape == (2, 160)


@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 2 pickled these samples' arrays")
@pytest.mark.parametrize("name", ["env_no_repeat", "sb3_env"])
def test_an_earlier_pickles_action_space_gains_its_helps(name):
    env = pickle.loads((DATA / "v2" / "environments" / f"{name}.pickle").read_bytes())
    assert env.action_space.solitaire_keywords["no_repeat"]
