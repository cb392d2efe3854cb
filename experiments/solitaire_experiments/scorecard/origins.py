"""What an agent is known to rest on, from the records of its training."""

from collections.abc import Iterator
from functools import partial

from solitaire_agents.baselines.pretrained import SHIPPED, shipped_file
from solitaire_agents.baselines.search import BUDGET, search_policy
from solitaire_agents.baselines.solver import Planner, solver
from solitaire_agents.loading import BASELINES
from solitaire_agents.runs import Stage, history_of

from solitaire_env import DEALS, Agent, Variant
from solitaire_env.envs.settings import HELPS, SPACE_KEYWORDS
from solitaire_env.evaluation.policies import ready_policy
from solitaire_env.evaluation.rollout import Play
from solitaire_env.game.deals import BENCHMARK_GAMES
from solitaire_experiments.scorecard import tracks
from solitaire_experiments.scorecard.reference import reference_results
from solitaire_experiments.training.settings import TrainSettings, reserved_deals_in, training_deals

_DIG_COUNTS = "; looks ahead by dig counts"


def origin_of(agent: Agent, play: Play) -> tuple[str | None, list[str]]:
    """What it rests on in words, and what it uses that a track may forbid."""
    variant, maker = play.settings.variant, agent.policy_for
    model = ready_policy(agent) or play.policy
    at_first = getattr(getattr(model, "action_space", None), SPACE_KEYWORDS, {})
    records = agent.keywords, vars(play.settings), at_first
    uses = [tracks.HELPS] * any(own.get(name) for own in records for name in HELPS)
    maker = solver.policy_for if isinstance(play.policy, Planner) else maker
    if isinstance(maker, partial) and maker.func is search_policy:
        budget = f"{maker.keywords['budget']:,}"
        grounds = _shipped_grounds("search", variant).replace(f"{BUDGET:,}", budget)
        return grounds, uses + tracks.baseline_uses("search")
    for name, own in BASELINES.items():
        if own.policy_for is maker:  # whatever it is called
            return _shipped_grounds(name, variant), uses + tracks.baseline_uses(name)

    stages, done = history_of(model), getattr(model, "num_timesteps", None)
    steps = sum(max(stage["steps"], stage["settings"].get("steps") or 0) for stage in stages)
    uses += [tracks.LONG_TRAINING] * (max(steps, done or 0) > tracks.SCRATCH_STEPS)
    uses += [use for stage in stages for use in _uses_in(stage, variant)]
    grounds = "; then ".join(_in_words(stages, variant))
    for part in ("__self__", "policy", "network"):
        model = getattr(model, part, model)
    if getattr(model, "dig_counts", False):
        uses.append(tracks.LOOK_AHEAD)
        grounds = grounds.replace(_DIG_COUNTS, "") + _DIG_COUNTS
    # A model that was trained further by hand rests on more than its records say.
    return grounds if stages and done in (None, stages[-1]["steps"]) else None, uses


def _uses_in(stage: Stage, variant: Variant) -> list[str]:
    run = TrainSettings(**stage["settings"])
    deals = training_deals(run)
    lowest = deals[0] if isinstance(deals, range) else min(deals)
    asks_solver = run.end_when_lost or (run.hardest < 1 and run.hardest_by == "solver")
    facts = {
        tracks.TEST_DEALS: reserved_deals_in(run, variant),
        tracks.OTHER_DEALS: run.deals == "hard-train" or lowest not in DEALS["train"],
        tracks.HELPS: any(map(run.env.get, HELPS)),
        tracks.SHIPPED: stage["shipped"] or run.init in SHIPPED,
        tracks.IMITATION: run.imitation,
        tracks.SOLVER_IN_TRAINING: asks_solver,
    }
    return [use for use, holds in facts.items() if holds]


def _in_words(stages: list[Stage], variant: Variant) -> Iterator[str]:
    for place, stage in enumerate(stages):
        run, uses = TrainSettings(**stage["settings"]), _uses_in(stage, variant)
        if stage["shipped"]:
            yield f"{stage['shipped']} ({_shipped_grounds(stage['shipped'], variant)})"
            continue
        if run.init and not place:  # What that rests on was not recorded.
            ours = ", which imitated the solver" if run.init in SHIPPED else ""
            yield f"the weights of {run.init}{ours}"
        told = [use for use in uses if use not in (tracks.SHIPPED, tracks.OTHER_DEALS)]
        extras = f", with {' and '.join(told)}" if told else ""
        learner = f"MaskablePPO, network {run.policy}, deals {run.deals}"
        yield f"{stage['steps']:,} steps of {learner}{extras}"


def _shipped_grounds(name: str, variant: Variant) -> str:
    """As in its reference result, or else in that of the game whose columns build the same way."""
    alike = Variant.of(next(g for g in BENCHMARK_GAMES if Variant.of(g).build == variant.build))
    rows = reference_results(alike) | reference_results(variant)
    if name in SHIPPED and shipped_file(name, alike) == shipped_file("pretrained", alike):
        name = "pretrained"
    return str(rows[name]["rests_on"]) if name in rows else name
