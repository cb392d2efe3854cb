"""What an agent is known to rest on."""

from functools import partial
from typing import NamedTuple

from solitaire_agents.baselines.search import BUDGET, search_policy
from solitaire_agents.loading import BASELINES

from solitaire_env import Agent, Variant
from solitaire_env.envs.settings import HELPS
from solitaire_env.evaluation.rollout import Play
from solitaire_env.game.deals import BENCHMARK_GAMES
from solitaire_experiments.scorecard import tracks
from solitaire_experiments.scorecard.reference import reference_results


class Origin(NamedTuple):
    rests_on: str | None
    uses: list[str]  # of what a track may forbid


def origin_of(agent: Agent, play: Play) -> Origin:
    variant, maker = play.settings.variant, agent.policy_for
    asks_for_helps = any(agent.keywords.get(each) or getattr(play.settings, each) for each in HELPS)
    uses = [tracks.HELPS] * asks_for_helps
    if isinstance(maker, partial) and maker.func is search_policy:
        budget = f"{maker.keywords['budget']:,}"
        grounds = _shipped_grounds("search", variant).replace(f"{BUDGET:,}", budget)
        return Origin(grounds, uses + tracks.baseline_uses("search"))
    for name, own in BASELINES.items():
        if own.policy_for is maker:  # whatever it is called
            return Origin(_shipped_grounds(name, variant), uses + tracks.baseline_uses(name))
    return Origin(None, uses)


def is_chance(agent: Agent) -> bool:
    """The agent `random` has no training, so each seed of its play is a true seed."""
    return agent.policy_for is BASELINES["random"].policy_for


def _shipped_grounds(name: str, variant: Variant) -> str:
    """As in its reference result, or else in that of the game whose columns build the same way."""
    alike = next(game for game in BENCHMARK_GAMES if Variant.of(game).build == variant.build)
    rows = reference_results(alike) | reference_results(variant)
    return str(rows[name]["rests_on"]) if name in rows else name
