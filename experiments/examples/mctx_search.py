"""Batched tree search with mctx, on `step_boards`. Put a network in the place of `value`.

pip install mctx
python experiments/examples/mctx_search.py
"""

import argparse
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np

from solitaire_env import DEALS, Position, Variant, observation_layout, observe, step_boards

GAME = Variant.of("EightOff-v0")
FIELDS = observation_layout(GAME, "board")
ILLEGAL = -1e9  # A finished game has no legal action, and -inf would give NaN there.


def step_on_host(boards: Any, actions: Any) -> tuple[Any, ...]:
    boards, masks, rewards, terminated = step_boards(GAME, boards, actions, auto_play=True)
    return boards, masks, rewards.astype(np.float32), terminated


def step(boards: Any, actions: Any) -> Any:
    """`step_boards` inside compiled JAX code."""
    games = len(actions)
    shapes = (
        jax.ShapeDtypeStruct(boards.shape, jnp.int8),
        jax.ShapeDtypeStruct((games, GAME.num_actions), jnp.bool_),
        jax.ShapeDtypeStruct((games,), jnp.float32),
        jax.ShapeDtypeStruct((games,), jnp.bool_),
    )
    return jax.pure_callback(step_on_host, shapes, boards, actions)


def value(boards: Any) -> Any:
    """A guess at the rewards to come. Full cells, and cards that cover lower ones, are bad."""
    columns, cells = boards[:, FIELDS["columns"]], boards[:, FIELDS["cells"]]
    ranks = columns // 4
    covers_lower = ranks > jax.lax.cummin(ranks, axis=2)
    return 1 - 0.02 * covers_lower.sum(axis=(1, 2)) - 0.015 * (cells > 0).sum(axis=1)


def expand(_parameters: None, _key: Any, actions: Any, boards: Any) -> tuple[Any, Any]:
    boards, masks, rewards, terminated = step(boards, actions)
    output = mctx.RecurrentFnOutput(
        reward=rewards,
        discount=jnp.where(terminated, 0.0, 1.0),
        prior_logits=jnp.where(masks, 0.0, ILLEGAL),
        value=value(boards),
    )
    return output, boards


@partial(jax.jit, static_argnames="simulations")
def choose(key: Any, boards: Any, masks: Any, simulations: int) -> Any:
    root = mctx.RootFnOutput(
        prior_logits=jnp.where(masks, 0.0, ILLEGAL), value=value(boards), embedding=boards
    )
    return mctx.gumbel_muzero_policy(None, key, root, expand, simulations, ~masks).action


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=16)
    parser.add_argument("--simulations", type=int, default=32, help="for each move")
    parser.add_argument("--moves", type=int, default=100)
    parser.add_argument("--head-start", type=int, default=0)
    options = parser.parse_args()

    deals = DEALS["validation"][: options.games]
    starts = [Position.deal(GAME, deal, head_start=options.head_start) for deal in deals]
    boards, masks = observe(starts, "board")
    returns = np.zeros(len(boards))
    for key in jax.random.split(jax.random.key(0), options.moves):
        actions = choose(key, boards, masks, options.simulations)
        boards, masks, rewards, terminated = step_on_host(boards, actions)
        returns += rewards
        if terminated.all():
            break
    print(f"won {(returns > 1).sum()} of {len(boards)} deals; mean return {returns.mean():.2f}")


if __name__ == "__main__":
    main()
