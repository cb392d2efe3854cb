"""`ArrayGame` under each library's transformations, and with bad arguments."""

import itertools
import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from support import python, random_actions

from solitaire_env import DEALS, ArrayGame, Position, Variant, observe

GAME = ArrayGame("HalfCell-v0")


@pytest.fixture(scope="module")
def boards():
    return GAME.deal(range(1, 7), head_start=9)


@pytest.fixture(scope="module")
def actions(boards):
    """Twelve legal steps of the six games."""
    state, rng, steps = GAME.load(boards), np.random.default_rng(0), []
    for _ in range(12):
        steps.append(random_actions(GAME.masks(state), rng))
        state = GAME.step(state, steps[-1])[0]
    return np.array(steps)


def everything(boards, actions, game=GAME):
    state, rewards, terminated = game.step(game.load(boards), actions)
    return rewards, terminated, game.masks(state), game.cards(state), game.boards(state)


def assert_same(ours, expected):
    for one, other in zip(ours, expected, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize("axes", [(), (0,), (2, 1, 3)])
def test_a_state_has_any_leading_axes_or_none(library, axes, boards, actions):
    module, rows = pytest.importorskip(library), np.arange(np.prod(axes), dtype=int).reshape(axes)
    ours = everything(module.asarray(boards[rows]), module.asarray(actions[0][rows]))
    assert_same(ours, [result[rows] for result in everything(boards, actions[0])])


def test_jax_compiles_a_scan_over_one_game_and_maps_it_over_many(boards, actions):
    jax = pytest.importorskip("jax")

    def play(board, moves):
        def step(state, action):
            state, *results = GAME.step(state, action)
            return state, (*results, GAME.masks(state), GAME.cards(state), GAME.boards(state))

        return jax.lax.scan(step, GAME.load(board), moves)[1]

    ours = jax.jit(jax.vmap(play, (0, 1), 1))(boards, actions)
    for number, batch in enumerate(actions):
        expected = everything(boards, batch)
        assert_same([result[number] for result in ours], expected)
        boards = expected[-1]


@pytest.mark.parametrize("has_64_bits", [False, True])
def test_it_needs_no_promotion_of_type_or_rank_in_jax(has_64_bits):
    """Tracing is enough to raise JAX's errors, and one set of rules takes each branch."""
    jax = pytest.importorskip("jax")
    holder = jax if hasattr(jax, "enable_x64") else jax.experimental  # in Python 3.10's JAX
    with (
        jax.numpy_dtype_promotion("strict"),
        jax.numpy_rank_promotion("raise"),
        holder.enable_x64(has_64_bits),
    ):
        for variant in ("HalfCell", "EightOff", Variant.of("HalfCell", cells=0, supermoves=False)):
            game = ArrayGame(variant)
            given = game.deal([1, 2]).astype(np.int32), np.zeros(2, np.uint8)
            ours = jax.eval_shape(partial(everything, game=game), *given)
            expected = everything(*given, game)
            assert [one.dtype for one in ours] == [one.dtype for one in expected]


@pytest.mark.filterwarnings("error:Dynamo")
@pytest.mark.parametrize("backend", ["eager", pytest.param("inductor", marks=pytest.mark.scripts)])
def test_pytorch_compiles_it_as_one_graph(backend, boards, actions):
    """The default backend is slow, but only it writes C++, and it has got 8-bit integers wrong."""
    torch = pytest.importorskip("torch", minversion="2.13")
    compiled = torch.compile(everything, fullgraph=True, backend=backend)
    for batch in actions:
        expected = everything(boards, batch)
        assert_same(compiled(torch.asarray(boards), torch.asarray(batch)), expected)
        boards = expected[-1]


def test_nothing_leaves_its_device(boards, actions):
    """A tensor on `meta` has no values to read, and every tensor made on the way is watched."""
    torch, devices = pytest.importorskip("torch"), set()

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            result = function(*arguments, **keywords or {})
            if isinstance(result, torch.Tensor):
                devices.add(result.device.type)
            return result

    given = torch.asarray(boards, device="meta"), torch.asarray(actions[0], device="meta")
    with Watch():
        ours = everything(*given)
    assert devices == {"meta"}
    assert [one.shape for one in ours] == [one.shape for one in everything(boards, actions[0])]


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint32", "uint64"])
def test_integers_of_any_type_will_do(library, dtype):
    module, boards = pytest.importorskip(library), GAME.deal([1, 1, 1])
    actions = np.array([5 * 23 + 1, 2, -1])  # 6S to a cell, an illegal action, and no action
    given = module.asarray(boards.astype(dtype)), module.asarray(actions.astype(dtype))
    expected = everything(boards, actions)
    assert_same(everything(*given), expected)
    assert (expected[-1] != boards).any(axis=1).tolist() == [True, False, False]


def test_a_number_does_not_wrap_round_into_the_space():
    state = GAME.load(GAME.deal([1] * 4))
    actions = 5 * 23 + 1 + np.array([2**8, 2**16, 2**32, -260])
    assert_same(GAME.step(state, actions)[0], state)


def test_no_argument_is_changed_or_shared(boards, actions):
    state = GAME.load(boards)
    given = [boards, actions, *state]
    copies = [array.copy() for array in given]
    after, *results = GAME.step(state, actions[0])
    for result in [*after, *results, *GAME.load(boards), GAME.masks(state), GAME.boards(state)]:
        result[...] = 0
    assert_same(given, copies)


def test_deals_are_those_of_the_environments():
    variant, numbers = Variant.of("SeahavenTowers", cells=3), [[1, 2**33 - 1], [617, 2**31]]
    positions = [Position.deal(variant, n, head_start=2) for row in numbers for n in row]
    expected = observe(positions, "board")[0].reshape(2, 2, -1)
    assert_same([ArrayGame(variant).deal(numbers, head_start=2)], [expected])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b, s: ArrayGame("Klondike"), "unknown game 'Klondike'"),
        (lambda b, s: GAME.deal([1, 0]), "a deal number must be an integer from 1"),
        (lambda b, s: GAME.deal([1, True]), "not True"),
        (lambda b, s: GAME.deal([1.5]), "not 1.5"),
        (lambda b, s: GAME.deal([[1], [2, 3]]), r"a deal number .* not \[1\]"),
        (lambda b, s: GAME.deal([], head_start=13), "head_start"),
        (lambda b, s: GAME.deal(DEALS["train"]), "at most 10,000,000 deals"),
        (lambda b, s: GAME.deal([range(1, 10**30)] * 2), "at most 10,000,000 deals"),
        (lambda b, s: GAME.deal(itertools.count(1)), "a deal number must be an integer"),
        (lambda b, s: GAME.load(b.tolist()), "must be an array of NumPy, JAX or PyTorch"),
        (lambda b, s: GAME.load(b / 1), "160 integers, but these are float64"),
        (lambda b, s: GAME.load(b[:, 1:]), r"160 integers, .* shape \(6, 159\)"),
        (lambda b, s: GAME.step(s, np.zeros(6)), "integers from 0 to 259, not float64"),
        (lambda b, s: GAME.step(s, np.zeros(6, bool)), "integers from 0 to 259, not bool"),
        (lambda b, s: GAME.step(s, np.zeros((6, 1), int)), r"shape \(6,\), .* not \(6, 1\)"),
        (lambda b, s: GAME.step(s, 0), r"shape \(6,\), .* not \(\)"),
        (lambda b, s: GAME.masks(b), "what `load` or `step` returns, not ndarray"),
        (lambda b, s: GAME.cards(s._replace(levels=s.levels[:3])), r"`levels` .* \(3, 52\)"),
        (lambda b, s: GAME.boards(s._replace(piles=s.piles / 1)), "`piles` is float64"),
        (lambda b, s: ArrayGame("EightOff").masks(s), "no state of this game"),
    ],
)
def test_a_bad_argument_is_named(call, message, boards):
    with pytest.raises(ValueError, match=message):
        call(boards, GAME.load(boards))


def test_a_game_is_a_value():
    """So `jax.jit` takes it as a static argument."""
    assert {pickle.loads(pickle.dumps(GAME)), ArrayGame("FreeCell")} == {GAME}
    assert ArrayGame(replace(GAME.variant, cells=3)) != GAME


def test_only_dealing_loads_numba_and_nothing_loads_jax_or_pytorch(boards):
    output = python(f"""
import sys, numpy, solitaire_env
game = solitaire_env.ArrayGame("HalfCell-v0")
state = game.step(game.load(numpy.array({boards[0].tolist()})), 0)[0]
game.masks(state), game.cards(state), game.boards(state)
print([name for name in ("numba", "jax", "torch") if name in sys.modules])
""")
    assert output == "[]\n"
