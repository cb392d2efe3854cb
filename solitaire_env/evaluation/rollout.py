"""A policy's play of one chunk of deals, side by side."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.core import batch
from solitaire_env.envs.batch import Games, step_limit
from solitaire_env.envs.settings import Settings
from solitaire_env.evaluation import generators, policies
from solitaire_env.evaluation.context import BATCH_SIZE, LARGEST_BATCH, PolicyContext, Tally
from solitaire_env.evaluation.sb3.environments import stages_for
from solitaire_env.evaluation.sb3.models import ModelPolicy, is_model, require_fit
from solitaire_env.evaluation.views import View, Viewer, Wrapper, checked_wrappers
from solitaire_env.game.deals import DEALS
from solitaire_env.game.starts import StartSet
from solitaire_env.game.variants import Variant

MOST_STEPS, MOST_STEPS_WITHOUT_LIMIT = 100_000, 20_000  # in one game


class Played(NamedTuple):
    """Each field has an entry for each deal."""

    games: Games  # as they ended
    choices: list[Array]  # what the policy chose, in its own action space, illegal ones too
    actions: list[Array]  # what was played, as pair actions, automatic moves too
    moves_in_steps: list[Array]  # how many of those each choice played: 0 if it was illegal
    expanded: Array


@dataclass(frozen=True)
class Play:
    """All that a chunk's games depend on, checked and ready to go to a worker."""

    policy: Any
    settings: Settings
    view: View
    seed: int
    samples: bool | None  # None if it is not known
    step_limit: int | None
    batch_size: int
    may_expand: bool = True

    @staticmethod
    def of(
        agent: policies.Agent,
        game: str | Variant,
        seed: int,
        deterministic: bool,
        max_episode_steps: int | None,
        keywords: Mapping[str, Any],
        *,
        batch_size: int = BATCH_SIZE,
        wrappers: Sequence[Wrapper] | None = None,
        vec_normalize: Any = None,
    ) -> "Play":
        seed, limit = checks.whole_number("seed", seed, 0), step_limit(max_episode_steps)
        if limit and limit > MOST_STEPS:
            raise ValueError(
                f"max_episode_steps must be -1 for none, or at most {MOST_STEPS:,}, not {limit:,}"
            )
        deterministic = checks.flag("deterministic", deterministic)
        batch_size = checks.whole_number("batch_size", batch_size, 1, LARGEST_BATCH)
        wrappers = None if wrappers is None else checked_wrappers(wrappers)
        # A function has to declare it. Watching our generators would miss one of its own.
        samples = None if agent.samples is None else checks.flag("samples", agent.samples)

        policy, settings = policies.prepared(agent, game, keywords, bool(wrappers))
        # Each game is told its deal, so an agent's own set, which may be long, is left behind.
        settings = replace(settings, deals=DEALS["test"])
        model = policy if is_model(policy) else None
        view = View.of(settings, limit, wrappers or (), stages_for(model, wrappers, vec_normalize))
        if model is not None:
            require_fit(model, settings, view.space)
            policy = ModelPolicy(model, may_sample=samples is not False and not deterministic)
            samples = policy.samples
        return Play(policy, settings, view, seed, samples, limit, batch_size)

    def run(self, chunk: tuple[int, StartSet]) -> Played:
        games = self._started(chunk[1])
        choices, actions, moves = (_Diary(len(games.everyone)) for _ in range(3))
        expanded = np.zeros(len(games.everyone), np.int64)

        # A deal with no move ends at its first step, and no policy should see an empty mask.
        is_open = games.masks().any(axis=1)
        running, stuck = games.everyone[is_open], games.everyone[~is_open]
        games.step(stuck, np.zeros_like(stuck))
        choices.add(stuck, np.zeros_like(stuck))

        observations, masks, *_ = games.show(running)
        with self._chooser(chunk, games, expanded) as choose:
            while len(running):
                self._refuse_endless(games, int(running[0]))
                chosen = choose(running, observations, masks)
                step = games.step(running, chosen)
                choices.add(running, chosen)
                moves.add(running, games.episodes["played"][running])
                actions.add(*_last_actions(games, running))
                goes_on = ~(step.flags[batch.TERMINATED] | step.flags[batch.TRUNCATED])
                running = running[goes_on]
                observations, masks = step.observations[goes_on], step.masks[goes_on]
        return Played(games, choices.by_game(), actions.by_game(), moves.by_game(), expanded)

    def first_choices(self, chunk: tuple[int, StartSet], allowed: Array) -> tuple[Array, Array]:
        """Each start's action and expansions, where only `allowed` is left in its mask."""
        games, expanded = self._started(chunk[1]), np.zeros(len(allowed), np.int64)
        observations, masks, *_ = games.show(games.everyone)
        with self._chooser(chunk, games, expanded) as choose:
            return choose(games.everyone, observations, masks & allowed), expanded

    def _started(self, deals: StartSet) -> Games:
        games = Games(self.settings, len(deals), self.step_limit)
        games.start(games.everyone, deals)
        return games

    @contextmanager
    def _chooser(
        self, chunk: tuple[int, StartSet], games: Games, expanded: Array
    ) -> Iterator[Callable[[Array, Array, Array], Array]]:
        """A function from the running games, their observations and masks to checked actions."""
        number, deals = chunk
        rng, tally = np.random.default_rng([number, self.seed]), Tally(self.settings, expanded)
        player = policies.as_player(self.policy)

        def choose(running: Array, observations: Array, masks: Array) -> Array:
            starts, positions = games.episodes["steps"][running] == 0, games.positions(running)
            context = PolicyContext(
                running.copy(), starts, positions, rng, self.batch_size, _tally=tally
            )
            try:
                shown = viewer.show(self.settings.with_mask(observations, masks), context)
                answer = player(shown, masks.astype(np.bool_), context)
            except (StopIteration, SystemExit) as error:  # Either would pass for a good end.
                raise RuntimeError(f"the policy raised {type(error).__name__}") from error
            if not self.may_expand and expanded.any():
                raise ValueError(
                    "the agent expanded a position, which only the search track allows; "
                    "enter that track, or none"
                )
            try:
                viewer.last_choices[running] = chosen = games.checked_actions(running, answer)
            except ValueError as error:
                raise ValueError(f"the policy's answer is refused: {error}") from None
            return chosen

        with generators.seeded(int(rng.integers(2**63))):
            viewer = Viewer(self.view, deals)
            yield choose

    def _refuse_endless(self, games: Games, game: int) -> None:
        """Every action is kept, so a policy that loops would fill the memory."""
        steps, deal = games.episodes["steps"][game], games.episodes["deal"][game]
        if self.step_limit is None and steps >= MOST_STEPS_WITHOUT_LIMIT:
            raise ValueError(
                f"{f'deal {deal}' if deal else 'a game'} has not ended after {steps:,} steps, so "
                f"the policy probably loops; set max_episode_steps, to at most {MOST_STEPS:,}"
            )


def _last_actions(games: Games, running: Array) -> tuple[Array, Array]:
    played = games.episodes["played"][running]
    latest = games.episodes["actions"][running, : played.max()]
    return np.repeat(running, played), latest[np.arange(played.max()) < played[:, None]]


class _Diary:
    """Actions noted a step at a time for all games, and read back a game at a time."""

    def __init__(self, games: int) -> None:
        self._count = games
        self._games, self._actions = [np.empty(0, np.int16)], [np.empty(0, np.int16)]

    def add(self, games: Array, actions: Array) -> None:
        self._games.append(games.astype(np.int16))
        self._actions.append(actions.astype(np.int16))

    def by_game(self) -> list[Array]:
        games = np.concatenate(self._games)
        ends = np.cumsum(np.bincount(games, minlength=self._count))
        return np.split(np.concatenate(self._actions)[np.argsort(games, kind="stable")], ends[:-1])
