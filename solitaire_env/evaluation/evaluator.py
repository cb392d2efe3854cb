"""A policy's play over a set of deals, each exactly once."""

from functools import partial
from typing import Any

from solitaire_env import checks, files
from solitaire_env.core.episode import EMPTY_MASK, ILLEGAL, PLAYING, WON
from solitaire_env.envs.batch import Games
from solitaire_env.evaluation import policies, sb3_models
from solitaire_env.evaluation.context import BATCH_SIZE
from solitaire_env.evaluation.report import Report, count_episode, to_episode, total_episodes
from solitaire_env.evaluation.rollout import Play
from solitaire_env.game.deals import Deals, DealSet
from solitaire_env.game.position import Position
from solitaire_env.game.variants import STEP_LIMIT, Variant, game_id
from solitaire_env.jobs.folders import Record
from solitaire_env.jobs.runner import Job, distinct_deals, run_job
from solitaire_env.solver.oracle import explain_loss
from solitaire_env.solver.search import DEFAULT_MAX_STATES, checked_limits

_ENDS = {WON: "won", ILLEGAL: "illegal", PLAYING: "step_limit"}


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
    batch_size: int = BATCH_SIZE,
    **env_keywords: Any,
) -> Report:
    """Play each deal once with a function, an `Agent` or a Stable-Baselines3 model.

    docs/evaluation.md describes the arguments.
    """
    agent = policies.as_agent(policy)
    play = Play.of(
        agent, game, seed, deterministic, max_episode_steps, env_keywords, batch_size=batch_size
    )
    oracle_states = checked_limits(max_states)[0] if checks.flag("oracle", oracle) else None
    description = {
        "kind": "evaluate",
        "id": game_id(game),
        "keywords": play.settings.recorded_keywords(),
        "max_episode_steps": play.step_limit,
        "agent": agent.name,
        "agent_fingerprint": sb3_models.fingerprint(play.policy),
        "seed": play.seed,
        **_sampling(play.samples),
        "batch_size": play.batch_size,
        "oracle_max_states": oracle_states,
    }
    job = Job(
        description,
        distinct_deals(deals, play.settings.variant),
        play.batch_size,
        partial(_episodes, play, oracle_states),
        count_episode,
        total_episodes,
        to_episode,
        partial(_upgraded, agent, play),
    )
    return Report(*run_job(job, out=out, resume=resume, jobs=jobs, ray=ray, progress=progress))


def _sampling(samples: bool | None) -> Record:
    return {"deterministic": None if samples is None else not samples, "sampled": samples}


def _upgraded(agent: policies.Agent, play: Play, earlier: Record) -> Record:
    """Release 0.1.0 recorded `deterministic` as it was asked for, even where it had no effect."""
    if "sampled" in earlier:
        return earlier
    samples = policies.samples(agent, play.policy, bool(earlier.get("deterministic")))
    return earlier | _sampling(samples) | {"batch_size": BATCH_SIZE}


def _episodes(play: Play, max_states: int | None, chunk: tuple[int, DealSet]) -> list[Record]:
    """One chunk's records. `max_states` is None without the oracle."""
    played, settings = play.run(chunk), play.settings
    records = []
    for game, deal in enumerate(chunk[1]):
        episode = played.games.episodes[game]
        record = {
            "deal": deal,
            "won": bool(episode["status"] == WON),
            "end": _end(played.games, game),
            "steps": int(episode["steps"]),
            "cards_home": int(played.games.boards["cards_home"][game]),
            "illegal_actions": int(played.illegal[game]),
            "actions": played.actions[game].tolist(),
        }
        if max_states and record["won"]:
            record |= {"verdict": "winnable", "cause": None, "losing_move": None}
        elif max_states:
            start = Position.deal(settings.variant, deal, head_start=settings.head_start)
            record |= explain_loss(start, played.actions[game].tolist(), max_states)
        records.append(record)
    return records


def _end(games: Games, game: int) -> str:
    status = games.episodes["status"][game]
    if status == EMPTY_MASK:  # Asked here, since it would slow the compiling of every environment.
        return "blocked_by_helps" if games.position(game).legal_actions() else "no_moves"
    return _ENDS[status]
