"""Forks as a test of whether a policy or a value function sees a dead end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from typing_extensions import Unpack

from solitaire_env.aliases import Array
from solitaire_env.dead_ends.fork_search import search_forks
from solitaire_env.dead_ends.labelled import as_card_actions
from solitaire_env.envs.model import step_boards
from solitaire_env.envs.observations import observe
from solitaire_env.envs.settings import PlayKeywords
from solitaire_env.evaluation.context import BATCH_SIZE, Playable
from solitaire_env.evaluation.policies import Agent, as_agent
from solitaire_env.evaluation.report import format_rate
from solitaire_env.evaluation.rollout import Play
from solitaire_env.evaluation.totals import wilson_interval
from solitaire_env.evaluation.views import Wrapper
from solitaire_env.game.deals import benchmark_game
from solitaire_env.game.layouts import Observation
from solitaire_env.game.position import trusted_position
from solitaire_env.game.starts import Starts
from solitaire_env.game.variants import STEP_LIMIT, Variant

FROZEN_SETS = {"hard-validation": 500, "hard-test": 1_000}  # the first so many of each kind


@dataclass(frozen=True, eq=False)
class ForkScore:
    """What `Forks.score_policy` and `Forks.score_values` give.

    Attributes:
        rates: For "near" and "far", the share of the forks chosen rightly, or NaN if there is none.
        intervals: The Wilson 95% interval of each rate.
        marks: For each fork, 1 if it was chosen rightly, 0 if not, and 0.5 for a tie.
        sampled: Whether a policy drew its answers at random, or None if that is not known.
    """

    rates: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    marks: Array = field(repr=False)
    sampled: bool | None

    def __str__(self) -> str:
        return "\n".join(
            f"{kind:<6}{'no forks' if np.isnan(rate) else format_rate(rate, self.intervals[kind])}"
            for kind, rate in self.rates.items()
        )


class Forks:
    """Winnable positions, each with two moves that look alike: one keeps the win, one loses it.

    A fork is *near* if at most 30 positions can be reached after its losing move, and *far* if at
    least 1,000 can. A deal gives at most one of each. The solver has proven every label.

    Args:
        game: An id such as "EightOff-v0", or a `Variant`.
        deals: Up to 100,000, as `evaluate` takes them. For Eight Off and HalfCell, the first 500
            of each kind from "hard-validation" ship, and 1,000 from "hard-test". Others are
            searched for, with the same result each time.

    Attributes:
        variant: The rules.
        deals: Each fork's deal, or 0 if it came from a position.
        boards: Its "board" observation.
        far: Whether it is far.
        actions: Its two pair actions, in a shuffled order.
        losing: Which of the two loses: 0 or 1.

    Raises:
        ValueError: The game is unknown, or the deals are none, too many, or repeat.

    Example:
        >>> forks = Forks("EightOff-v0", "hard-validation")
        >>> forks.score_values(lambda children: np.zeros(len(children))).rates
        {'near': 0.5, 'far': 0.5}
    """

    def __init__(self, game: str | Variant, deals: Starts = "hard-validation") -> None:
        self.variant = variant = Variant.of(game)
        if isinstance(deals, str) and deals in FROZEN_SETS and (name := benchmark_game(variant)):
            with np.load(Path(__file__).with_name("shipped") / f"{name}-{deals}.npz") as stored:
                arrays = dict(stored)
        else:
            arrays = search_forks(variant, deals)
        self.deals: Array = arrays["deals"]
        self.boards: Array = arrays["boards"]
        self.far: Array = arrays["far"]
        self.actions: Array = arrays["actions"]
        self.losing: Array = arrays["losing"]

    def __len__(self) -> int:
        return len(self.deals)

    def score_policy(
        self,
        policy: Playable | Agent,
        seed: int = 0,
        *,
        deterministic: bool = False,
        max_episode_steps: int | None = STEP_LIMIT,
        batch_size: int = BATCH_SIZE,
        wrappers: Sequence[Wrapper] | None = None,
        vec_normalize: Any = None,
        **env_keywords: Unpack[PlayKeywords],
    ) -> ForkScore:
        """How often a policy keeps the win, when its mask allows only the two moves.

        The arguments are those of `evaluate`. Each fork is the first step of a game, and an answer
        that is neither move is wrong. The test is for one call of a network: a policy that searches
        or asks the solver is scored too, but its score says nothing of what a network sees.

        Raises:
            ValueError: An argument is out of range, or the policy does not fit these rules or gives
                no valid actions.
            TypeError: A keyword is unknown.
        """
        agent, keywords = as_agent(policy), {**env_keywords, "on_illegal": "ignore"}
        view = {"batch_size": batch_size, "wrappers": wrappers, "vec_normalize": vec_normalize}
        play = Play.of(
            agent, self.variant, seed, deterministic, max_episode_steps, keywords, **view
        )
        if play.settings.variant != self.variant:
            raise ValueError(
                "these forks are under other rules than the policy's; give Forks its rules, "
                f"{play.settings.variant}"
            )
        offered, chosen = self.actions, np.empty(len(self), np.int64)
        if play.settings.actions == "cards":
            as_cards = partial(as_card_actions, self.variant, self.boards)
            offered = np.stack([as_cards(actions) for actions in offered.T], axis=1)
        for number, first in enumerate(range(0, len(self), play.batch_size)):
            rows = slice(first, first + play.batch_size)
            starts = tuple(trusted_position(self.variant, b.tobytes()) for b in self.boards[rows])
            allowed = (offered[rows, :, None] == np.arange(play.settings.num_actions)).any(axis=1)
            chosen[rows], _ = play.first_choices((number, starts), allowed)
        keeps = offered[np.arange(len(self)), 1 - self.losing]
        return self._score((chosen == keeps).astype(np.float64), play.samples)

    def score_values(
        self, value: Callable[[Array], Any], observation: Observation = "features"
    ) -> ForkScore:
        """How often a function gives the position after the right move the higher number.

        Args:
            value: Takes a batch of observations, and gives an array or tensor with a number for
                each.
            observation: "features", "board" or "cards".

        Raises:
            ValueError: The observation is unknown, or a value is missing or NaN.
        """
        if not callable(value):
            raise ValueError(f"value must be a function of observations, not {value!r:.60}")
        parents = self.boards.repeat(2, axis=0)
        children, *_ = step_boards(self.variant, parents, self.actions.ravel())
        values = np.empty(len(children))
        for first in range(0, len(children), BATCH_SIZE):
            shown, _ = observe(children[first : first + BATCH_SIZE], observation, game=self.variant)
            values[first : first + BATCH_SIZE] = _checked_values(value(shown), len(shown))
        first_is_higher = (values[::2] > values[1::2]) + 0.5 * (values[::2] == values[1::2])
        return self._score(np.where(self.losing, first_is_higher, 1 - first_is_higher), False)

    def _score(self, marks: Array, sampled: bool | None) -> ForkScore:
        rates, intervals = {}, {}
        for kind, own in (("near", marks[~self.far]), ("far", marks[self.far])):
            rates[kind] = float(own.mean()) if len(own) else np.nan
            intervals[kind] = wilson_interval(float(own.sum()), len(own)) if len(own) else (0, 1)
        return ForkScore(rates, intervals, marks, sampled)


def _checked_values(answer: Any, count: int) -> Array:
    # NumPy refuses a tensor that has gradients or is on a GPU, but takes its list.
    listed = answer.tolist() if hasattr(answer, "tolist") else answer
    try:
        values = np.array(listed, np.float64).reshape(count)
    except (ValueError, TypeError, RuntimeError):
        given = getattr(answer, "shape", type(answer).__name__)
        raise ValueError(f"value must give {count} numbers, one a row, not {given}") from None
    if np.isnan(values).any():
        raise ValueError("value gave NaN, which is neither higher nor lower than another number")
    return values
