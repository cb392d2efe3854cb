"""From agents to a scorecard, on the benchmark's fixed deals."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from solitaire_agents import load_agent, random
from solitaire_agents.runs import as_validated
from typing_extensions import Unpack

from solitaire_env import Agent, Report, Variant, checks, files
from solitaire_env.envs.settings import HELPS, KEYWORDS, AgentKeywords, OnIllegal
from solitaire_env.evaluation import policies
from solitaire_env.evaluation.context import BATCH_SIZE, Playable
from solitaire_env.evaluation.evaluator import evaluation_job
from solitaire_env.evaluation.fingerprints import fingerprint
from solitaire_env.evaluation.report import format_helps, format_play
from solitaire_env.evaluation.rollout import Play
from solitaire_env.evaluation.views import Wrapper
from solitaire_env.game.deals import TIERS, tier_of
from solitaire_env.game.variants import RULE_KEYWORDS, recorded_game, rules_of
from solitaire_env.jobs.folders import Record, version_fields, writers
from solitaire_env.jobs.runner import run_job
from solitaire_experiments.comparison import require_one_method
from solitaire_experiments.scorecard import scores, tracks
from solitaire_experiments.scorecard.card import Scorecard
from solitaire_experiments.scorecard.origins import origin_of

STEP_LIMIT = 1000
_MOST_AGENTS = 1000

Entrant: TypeAlias = Agent | Playable | files.PathLike


class BenchmarkKeywords(AgentKeywords, total=False):
    """The environment's keywords that the benchmark leaves open."""

    on_illegal: OnIllegal


class _Seed(NamedTuple):
    agent: Agent
    play: Play
    rests_on: str | None
    uses: list[str]


def benchmark(
    agents: Entrant | Sequence[Entrant],
    game: str | Variant,
    seed: int = 0,
    *,
    name: str | None = None,
    track: Literal["scratch", "policy", "search"] | None = None,
    rests_on: str | None = None,
    validation: bool = False,
    deterministic: bool | None = None,
    out: files.PathLike | None = None,
    resume: bool = False,
    jobs: int | None = 1,
    ray: str | None = None,
    progress: bool | None = None,
    batch_size: int = BATCH_SIZE,
    wrappers: Sequence[Wrapper] | None = None,
    vec_normalize: Any = None,
    **env_keywords: Unpack[BenchmarkKeywords],
) -> Scorecard:
    """Score a method: each agent plays "test" deals 1 to 2,000 and "hard-test", for 1,000 steps.

    Args:
        agents: One agent, or a list with one for each training seed of a method. Each is what
            `evaluate` or `load_agent` takes: a policy, a model, a baseline's name or a path.
        game: "EightOff-v0" or "HalfCell-v0", or any rules whose hard sets ship.
        seed: Of a policy that samples. An agent that is listed again plays with the next seed.
        name: What scores.json and the tables call the entry.
        track: "scratch", "policy" or "search". In the last, a win counts only if it took at most
            1,000 expansions, and an agent that never calls `context.expand` is "uncounted".
            With None, anything may be scored.
        rests_on: In words, the training and any imitation, look-ahead or search. Runs of `train`
            and our own agents say so by themselves.
        validation: A dry run, on the first 2,000 "validation" deals and on "hard-validation".
        deterministic: Whether a model takes its argmax. With None, a run of `train` plays as it
            was validated, and any other model samples.
        out: A new folder, for scores.json and a results folder for each agent and set.
        resume: Go on with the unfinished benchmark in `out`, or add seeds to a finished one,
            which keeps its name, track and `rests_on` unless others are given.
        jobs: The number of processes, or None for one on each core.
        ray: The address of a Ray cluster to run on.
        progress: Whether to show a progress bar. None shows it on a terminal.
        batch_size: The games played side by side.
        wrappers: The Gymnasium observation wrappers that the agents were trained with.
        vec_normalize: A `VecNormalize` or its file, or a list with one for each agent.
        **env_keywords: House rules, the helps, `observation`, `actions`, `mask_keys` and
            `on_illegal`. They override the agents' own.

    Raises:
        ValueError: No hard sets ship for the rules, the agents differ in their helps or in
            whether they sample, one is known to break the track's rules, or as for `evaluate`.
        TypeError: A keyword is unknown.
        FileExistsError: `out` holds something, and is not being resumed.

    Example:
        >>> card = benchmark("greedy", "EightOff-v0", validation=True)
        >>> card.win_rates["hard-validation"] < 0.1 < 0.4 < card.win_rates["validation"]
        True
    """
    variant, folder = _checked_game(game, env_keywords), None if out is None else Path(out)
    listed = agents if isinstance(agents, list | tuple) else [agents]
    entrants = checks.listed("agents", listed, _MOST_AGENTS)
    for label, text in {"name": name, "rests_on": rests_on}.items():
        if text is not None and not (isinstance(text, str) and text.strip()):
            raise ValueError(f"{label} must be some text, not {text!r}")
    if track is not None:
        checks.one_of("track", track, tracks.TRACKS)

    seeds, times = [], Counter[object]()
    for entrant, own_statistics in zip(entrants, _one_each(vec_normalize, entrants), strict=True):
        is_name = isinstance(entrant, str | os.PathLike)
        agent = load_agent(entrant) if is_name else policies.as_agent(entrant)  # type: ignore[arg-type]
        agent = as_validated(agent, deterministic)
        play = Play.of(
            agent,
            game,
            seed,
            False if deterministic is None else deterministic,
            STEP_LIMIT,
            env_keywords,
            batch_size=batch_size,
            wrappers=wrappers,
            vec_normalize=own_statistics,
        )
        if play.settings.variant != variant or play.settings.head_start:
            raise ValueError(f"{agent.name} asks for other rules or a head start")
        grounds, uses = origin_of(agent, play)
        identity = fingerprint(play.policy) or id(policies.ready_policy(agent) or agent.policy_for)
        if times[identity] and agent.policy_for is not random.policy_for:  # which has no training
            uses.append(tracks.REPEAT)
        seeds.append(_Seed(agent, replace(play, seed=play.seed + times[identity]), grounds, uses))
        times[identity] += 1
    require_one_method([(own.agent.name, _traits(own.play)) for own in seeds])
    game_id, rules = recorded_game(game, variant)
    usual = rules_of(Variant.of(game_id))

    with files.claim_folder(folder, "agent-1", "a benchmark", checks.flag("resume", resume)):
        earlier = _earlier_labels(folder, seeds, checks.flag("validation", validation))
        entry: scores.Entry = {
            "format_version": scores.FORMAT_VERSION,
            "name": name or earlier.get("name"),
            "track": track or earlier.get("track"),
            "rests_on": rests_on or earlier.get("rests_on") or _grounds(seeds),
            "validation": bool(validation),
            "id": game_id,
            "rules": {rule: value for rule, value in rules.items() if value != usual[rule]},
            "helps": [each for each in HELPS if getattr(seeds[0].play.settings, each)],
            "sampled": seeds[0].play.samples,
        }
        for own in seeds:
            tracks.require_allowed(entry["track"], own.agent.name, own.uses)
        may_expand = tracks.SEARCH not in tracks.track_named(entry["track"]).forbids

        records, summaries = [], []
        for place, (agent, play, _, uses) in enumerate(seeds, 1):
            reports = {}
            for set_name, deals in scores.sets_of(entry).items():
                results = run_job(
                    evaluation_job(agent, replace(play, may_expand=may_expand), game, deals),
                    out=folder and scores.seed_folder(folder, place) / set_name,
                    resume=resume,
                    jobs=jobs,
                    ray=ray,
                    progress=progress,
                    label=f"agent {place} of {len(seeds)}, {set_name}",
                )
                reports[set_name] = Report(*results)
                summaries.append(results[0])
            records.append(scores.seed_of(entry, reports, uses))
        found = {**scores.scores_of(entry, records), **version_fields(writers(summaries))}
        if folder:
            files.write_json(folder / scores.SCORES_FILE, found)
    return Scorecard(scores.upgraded(found))


def _earlier_labels(folder: Path | None, seeds: list[_Seed], validation: bool) -> Record:
    """What the user said of the benchmark in `folder`, if these seeds may go on with it."""
    if folder is None:
        return {}
    if scores.seed_folder(folder, len(seeds) + 1).exists():
        raise ValueError(f"{folder} was begun with more agents; give them all, in order")
    if (scores.seed_folder(folder, 1) / ("test" if validation else "validation")).exists():
        raise ValueError(f"a dry run and a real one cannot share {folder}; choose another folder")
    with suppress(FileNotFoundError, KeyError, ValueError):  # A resume writes a damaged file anew.
        earlier = files.read_json(folder / scores.SCORES_FILE, scores.FORMAT_VERSION)
        if earlier.get("rests_on") == _grounds(seeds[: len(earlier["seeds"])]):
            earlier["rests_on"] = None  # The agents said it, and new ones may say more.
        return earlier
    return {}


def _grounds(seeds: list[_Seed]) -> str | None:
    texts = [own.rests_on or "" for own in seeds]
    return " / ".join(dict.fromkeys(texts)) if all(texts) else None


def _checked_game(game: str | Variant, keywords: Mapping[str, Any]) -> Variant:
    variant = Variant.of(game, **{name: keywords.get(name) for name in RULE_KEYWORDS})
    if tier_of(replace(variant, supermoves=True)) is None:
        raise ValueError(
            f"hard-test ships only for the rules of {', '.join(TIERS)}, and the benchmark needs "
            "it; for others, use evaluate"
        )
    allowed = BenchmarkKeywords.__annotations__
    for name in keywords:
        if name in (*KEYWORDS, "max_episode_steps") and name not in allowed:
            raise ValueError(f"the benchmark fixes {name}; to change it, use evaluate")
    checks.known_names("keyword", keywords, allowed, TypeError)
    return variant


def _one_each(vec_normalize: Any, entrants: list[Any]) -> list[Any]:
    if not entrants:
        raise ValueError("the benchmark needs at least one agent")
    if vec_normalize is None:
        return [None] * len(entrants)
    given = list(vec_normalize) if isinstance(vec_normalize, list | tuple) else [vec_normalize]
    if len(given) != len(entrants):
        raise ValueError(
            f"each agent has statistics of its own, so give {len(entrants)} of vec_normalize "
            f"(--vec-normalize), not {len(given)}"
        )
    return given


def _traits(play: Play) -> dict[str, str]:
    helps = format_helps(play.settings.recorded_keywords())
    return {"helps": helps, "ways to play": format_play(play.samples)}
