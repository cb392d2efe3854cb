"""A policy's play over a set of deals, each exactly once."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from typing_extensions import Unpack

from solitaire_env import checks, files
from solitaire_env.core.episode import EMPTY_MASK, ILLEGAL, PLAYING, WON
from solitaire_env.envs.batch import Games
from solitaire_env.envs.settings import PlayKeywords
from solitaire_env.evaluation import policies
from solitaire_env.evaluation.context import BATCH_SIZE, Playable
from solitaire_env.evaluation.fingerprints import fingerprint
from solitaire_env.evaluation.report import Episode, Report, to_episode, upgraded
from solitaire_env.evaluation.rollout import Play
from solitaire_env.evaluation.sb3.models import ModelPolicy
from solitaire_env.evaluation.totals import count_episode, total_episodes
from solitaire_env.evaluation.views import Wrapper
from solitaire_env.game.position import Position
from solitaire_env.game.starts import Starts, StartSet, refuse_head_start
from solitaire_env.game.variants import STEP_LIMIT, Variant, recorded_game
from solitaire_env.jobs.folders import Record
from solitaire_env.jobs.runner import Job, distinct_deals, run_job
from solitaire_env.solver.losses import explain_loss
from solitaire_env.solver.solutions import DEFAULT_MAX_STATES, checked_limits

_ENDS = {WON: "won", ILLEGAL: "illegal", PLAYING: "step_limit"}


def evaluate(
    policy: Playable | policies.Agent,
    game: str | Variant,
    deals: Starts = "test",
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
    wrappers: Sequence[Wrapper] | None = None,
    vec_normalize: Any = None,
    **env_keywords: Unpack[PlayKeywords],
) -> Report:
    """Play each deal exactly once, and report the win rate.

    The same deals, seed and `batch_size` give the same report, on any number of processes.

    Args:
        policy: A function from a batch of observations and bool masks to actions, which gets a
            `PolicyContext` too if it has a parameter `context`. Or an `Agent`, or a
            Stable-Baselines3 model.
        game: An id such as "EightOff-v0", or a `Variant`.
        deals: A named set such as "test" or "hard-test", a range, or a list of deal numbers or of
            `Position`s, with none twice.
        seed: Seeds `context.rng`, and for the time of play `random`, `np.random` and PyTorch.
        deterministic: Take a model's argmax, where by default it samples. It has no effect on a
            function. The summary's "sampled" says how the policy really played.
        max_episode_steps: The step limit, up to 100,000, or -1 for none.
        oracle: Ask the solver why each lost game was lost.
        max_states: The positions that one search of the oracle may store.
        out: A new folder, to which results stream. Without it they stay in memory.
        resume: Go on with the job in `out`. A function of your own must first play the first
            stored batch again just as it did.
        jobs: The number of processes, or None for one on each core.
        ray: The address of a Ray cluster to run on.
        progress: Whether to show a progress bar. None shows it on a terminal.
        batch_size: The games played side by side, up to 4,096. An exception loses only its batch.
        wrappers: The Gymnasium observation wrappers that the policy was trained with, innermost
            first. Each is a class or a function that takes an environment and wraps it. A model
            whose environment has a wrapper that may change play needs these, or [] for none.
        vec_normalize: A `VecNormalize`, or the file that it saved. A model that still has its
            environment needs none: its `VecNormalize` and `VecFrameStack` are applied.
        **env_keywords: Those of `SolitaireEnv`. They override the agent's own, and the helps that
            a model was trained with.

    Limits:
        20,000 steps in a game with no step limit, since the policy then probably loops.
        1,000,000 deals without `out`. 64 `jobs`, or twice the cores if that is more. Threads share
        the global generators, so evaluations in several threads take turns. A generator of your
        own is not seeded, nor is a GPU that is first used during play.

    Returns:
        The totals, and each deal's game.

    Raises:
        ValueError: An argument is out of range, the policy does not fit the game or gives no
            valid actions, a game never ends, or `out` was begun with other settings.
        TypeError: A keyword is unknown.
        FileExistsError: `out` holds something, and is not being resumed.

    Example:
        >>> def first_move(observations, masks):
        ...     return masks.argmax(axis=1)
        >>> report = evaluate(first_move, "EightOff-v0", range(32_001, 32_011), no_repeat=True)
        >>> report.totals["deals"], report.episodes[0].deal
        (10, 32001)
    """
    agent = policies.as_agent(policy)
    play = Play.of(
        agent,
        game,
        seed,
        deterministic,
        max_episode_steps,
        env_keywords,
        batch_size=batch_size,
        wrappers=wrappers,
        vec_normalize=vec_normalize,
    )
    oracle_states = checked_limits(max_states)[0] if checks.flag("oracle", oracle) else None
    job = evaluation_job(agent, play, game, deals, oracle_states)
    return Report(*run_job(job, out=out, resume=resume, jobs=jobs, ray=ray, progress=progress))


def evaluation_job(
    agent: policies.Agent,
    play: Play,
    game: str | Variant,
    deals: Starts,
    oracle_states: int | None = None,
) -> Job[Episode]:
    variant = play.settings.variant
    starts = distinct_deals(deals, variant)
    refuse_head_start(starts, play.settings.head_start)
    game_id, rules = recorded_game(game, variant)
    description = {
        "kind": "evaluate",
        "id": game_id,
        "keywords": play.settings.recorded_keywords() | rules,
        "max_episode_steps": play.step_limit,
        "agent": agent.name,
        "agent_fingerprint": fingerprint(play.policy),
        "seed": play.seed,
        **_sampling(play.samples),
        "batch_size": play.batch_size,
        "wrappers": play.view.names,
        "oracle_max_states": oracle_states,
    }
    return Job(
        description,
        starts,
        play.batch_size,
        partial(_episodes, play, oracle_states),
        count_episode,
        total_episodes,
        partial(to_episode, variant=variant),
        partial(_upgraded, agent, play),
        play_again=None if _is_known(play) else partial(_episodes, play, None),
        most_in_memory=1_000_000,  # An episode takes up to 10 kB.
    )


def _sampling(samples: bool | None) -> Record:
    return {"deterministic": None if samples is None else not samples, "sampled": samples}


def _upgraded(agent: policies.Agent, play: Play, earlier: Record) -> Record:
    """Without "sampled", a summary has `deterministic` as asked for, even if it had no effect."""
    if "sampled" not in earlier:
        can_sample = isinstance(play.policy, ModelPolicy) and play.policy.can_sample
        samples = agent.samples is not False and not earlier.get("deterministic")
        earlier = earlier | _sampling(samples if can_sample else play.samples)
    return upgraded(earlier)


def _is_known(play: Play) -> bool:
    """Whether its name or its weights say how it plays, as for our agents and for models."""
    if play.view.make_env:  # The user's wrappers are code too.
        return False
    if isinstance(play.policy, ModelPolicy):
        return hasattr(play.policy.policy, "state_dict")
    return str(getattr(play.policy, "__module__", "")).startswith("solitaire_agents.")


def _episodes(play: Play, max_states: int | None, chunk: tuple[int, StartSet]) -> list[Record]:
    """One chunk's records. `max_states` is None without the oracle."""
    played, settings = play.run(chunk), play.settings
    records = []
    starts: Sequence[int | Position] = chunk[1]
    for game, start in enumerate(starts):
        episode, moves = played.games.episodes[game], played.moves_in_steps[game]
        record = {
            "deal": int(episode["deal"]),
            "won": bool(episode["status"] == WON),
            "end": _end(played.games, game),
            "steps": int(episode["steps"]),
            "cards_home": int(played.games.boards["cards_home"][game]),
            "illegal_actions": int((moves == 0).sum()),
            "expanded": int(played.expanded[game]),
            "actions": played.actions[game].tolist(),
        }
        if max_states:
            why: Record = {"verdict": "winnable", "cause": None, "losing_move": None}
            if not record["won"]:
                if not isinstance(start, Position):
                    start = Position.deal(settings.variant, start, head_start=settings.head_start)
                why = explain_loss(start, played.actions[game].tolist(), max_states)
            move = why["losing_move"]
            record |= why | {"losing_step": move and int(moves.cumsum().searchsorted(move)) + 1}
        records.append(record)
    return records


def _end(games: Games, game: int) -> str:
    status = games.episodes["status"][game]
    if status == EMPTY_MASK:  # Asked here, since it would slow the compiling of every environment.
        return "blocked_by_helps" if games.position(game).legal_actions() else "no_moves"
    return _ENDS[status]
