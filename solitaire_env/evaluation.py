"""A policy's play over a set of deals, each exactly once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from solitaire_env import checks, files, policies
from solitaire_env.core import batch
from solitaire_env.core.board import Array
from solitaire_env.core.episode import BLOCKED_BY_HELPS, ILLEGAL, NO_MOVES, PLAYING, WON
from solitaire_env.deals import DEALS, Deals, DealSet
from solitaire_env.games import Games, step_limit
from solitaire_env.jobs import Job, distinct_deals, run_job
from solitaire_env.oracle import explain_loss
from solitaire_env.position import Position
from solitaire_env.report import Report, count_episode, to_episode, total_episodes
from solitaire_env.results import Record
from solitaire_env.settings import Settings
from solitaire_env.solver import DEFAULT_MAX_STATES, checked_limits
from solitaire_env.variants import STEP_LIMIT, Variant, game_id

_ENDS = {
    WON: "won",
    NO_MOVES: "no_moves",
    BLOCKED_BY_HELPS: "blocked_by_helps",
    ILLEGAL: "illegal",
    PLAYING: "step_limit",
}


def evaluate(
    policy: Any,
    game: str | Variant,
    deals: Deals = "test",
    seed: int = 0,
    *,
    deterministic: bool = False,
    max_episode_steps: int | None = STEP_LIMIT,
    oracle: bool = False,
    max_states: int = DEFAULT_MAX_STATES,
    out: files.PathLike | None = None,
    resume: bool = False,
    jobs: int | None = 1,
    ray: str | None = None,
    progress: bool | None = None,
    **env_keywords: Any,
) -> Report:
    """Play each deal once with a function, an `Agent` or a Stable-Baselines3 model.

    docs/evaluation.md describes the arguments.
    """
    agent = policies.as_agent(policy)
    settings = policies.settings_for(agent, game, env_keywords)
    play = _Play(
        policy=policies.policy_under(agent, settings),
        settings=replace(settings, deals=DEALS["test"]),
        seed=checks.whole_number("seed", seed, 0),
        deterministic=checks.flag("deterministic", deterministic),
        step_limit=step_limit(max_episode_steps),
        max_states=checked_limits(max_states)[0] if checks.flag("oracle", oracle) else None,
    )
    description = {
        "kind": "evaluate",
        "id": game_id(game),
        "keywords": settings.recorded_keywords(),
        "max_episode_steps": play.step_limit,
        "agent": agent.name,
        "agent_fingerprint": agent.fingerprint,
        "seed": play.seed,
        "deterministic": play.deterministic,
        "oracle_max_states": play.max_states,
    }
    job = Job(
        description,
        distinct_deals(deals),
        policies.BATCH_SIZE,
        play,
        count_episode,
        total_episodes,
        to_episode,
    )
    return Report(*run_job(job, out=out, resume=resume, jobs=jobs, ray=ray, progress=progress))


@dataclass(frozen=True)
class _Play:
    policy: Any
    settings: Settings
    seed: int
    deterministic: bool
    step_limit: int | None
    max_states: int | None  # None without the oracle

    def __call__(self, chunk: tuple[int, DealSet]) -> list[Record]:
        number, deals = chunk
        rng = np.random.default_rng([number, self.seed])
        games = Games(self.settings, len(deals), self.step_limit)
        games.start(games.everyone, deals)
        with policies.playing(self.policy, self.deterministic, rng) as player:
            actions, illegal = self._play_out(games, player, rng)
        records = []
        for game, deal in enumerate(deals):
            episode = games.episodes[game]
            record = {
                "deal": deal,
                "won": bool(episode["status"] == WON),
                "end": _ENDS[episode["status"]],
                "steps": int(episode["steps"]),
                "cards_home": int(games.boards["cards_home"][game]),
                "illegal_actions": int(illegal[game]),
                "actions": actions[game].tolist(),
            }
            records.append(record | self._ask_oracle(record))
        return records

    def _play_out(
        self, games: Games, player: policies.Player, rng: np.random.Generator
    ) -> tuple[list[Array], Array]:
        """Each game's actions, and how many illegal ones it tried."""
        illegal = np.zeros(len(games.everyone), np.int64)
        movers, moves = [np.empty(0, np.int64)], [np.empty(0, np.int16)]
        # A deal with no move ends at its first step, and no policy should see an empty mask.
        is_open = games.masks().any(axis=1)
        games.step(games.everyone[~is_open], np.zeros(np.sum(~is_open), np.int64))
        running, is_start = games.everyone[is_open], True
        observations, masks, *_ = games.show(running)
        while len(running):
            starts = np.full(len(running), is_start)
            context = policies.PolicyContext(running.copy(), starts, rng, games.position)
            chosen = player(self.settings.with_mask(observations, masks), masks.astype(bool), context)
            try:
                actions = games.checked_actions(running, chosen)
            except ValueError as error:
                raise ValueError(f"the policy's answer is refused: {error}") from None
            step = games.step(running, actions)
            illegal[running] += step.flags[batch.ILLEGAL_ACTION]
            played = games.episodes["played"][running]
            movers.append(np.repeat(running, played))
            latest = games.episodes["actions"][running, : played.max()]
            moves.append(latest[np.arange(played.max()) < played[:, None]])
            goes_on = ~(step.flags[batch.TERMINATED] | step.flags[batch.TRUNCATED])
            running, is_start = running[goes_on], False
            observations, masks = step.observations[goes_on], step.masks[goes_on]

        mover = np.concatenate(movers)
        ends = np.cumsum(np.bincount(mover, minlength=len(illegal)))
        return np.split(np.concatenate(moves)[np.argsort(mover, kind="stable")], ends[:-1]), illegal

    def _ask_oracle(self, record: Record) -> Record:
        if self.max_states is None:
            return {}
        if record["won"]:
            return {"verdict": "winnable", "cause": None, "losing_move": None}
        settings = self.settings
        start = Position.deal(settings.variant, record["deal"], head_start=settings.head_start)
        return explain_loss(start, record["actions"], self.max_states)
