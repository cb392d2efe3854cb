"""An environment's keywords, checked."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

import numpy as np
from gymnasium import spaces

from solitaire_env import checks
from solitaire_env.envs.specs import RANGE_PARTS
from solitaire_env.game.deals import DEALS, head_start_rank
from solitaire_env.game.layouts import ACTIONS, OBSERVATIONS, Actions, Observation
from solitaire_env.game.position import Position
from solitaire_env.game.starts import Starts, StartSet, refuse_head_start, start_set
from solitaire_env.game.variants import RULE_KEYWORDS, RuleKeywords, Variant, rules_of

Reward = Literal["cards", "win"]
OnIllegal = Literal["ignore", "terminate", "raise"]
RenderMode = Literal["ansi", "rgb_array", "human"]

HELPS = ("auto_play", "prune_symmetric", "no_repeat")
SPACE_KEYWORDS = "solitaire_keywords"  # Saved models hold this attribute, so it keeps its name.
RENDER_MODES = get_args(RenderMode)


class AgentKeywords(RuleKeywords, total=False):
    """The rules, and the keywords that an agent is trained with. `SolitaireEnv` describes each."""

    auto_play: bool
    prune_symmetric: bool
    no_repeat: bool
    observation: Observation
    actions: Actions
    mask_keys: tuple[str, str] | list[str] | None


class PlayKeywords(AgentKeywords, total=False):
    """The keywords that decide how a given deal plays."""

    head_start: int
    reward: Reward
    on_illegal: OnIllegal
    illegal_reward: float
    render_mode: RenderMode | None


class EnvKeywords(PlayKeywords, total=False):
    """All of an environment's keywords. `PlayKeywords` suits a function with its own `deals`."""

    deals: Starts


@dataclass
class Settings:
    """The rules, and a checked value for each of the other keywords."""

    variant: Variant
    auto_play: bool = False
    prune_symmetric: bool = False
    no_repeat: bool = False
    deals: StartSet = DEALS["train"]
    head_start: int = 0
    observation: Observation = "features"
    actions: Actions = "pairs"
    mask_keys: tuple[str, str] | None = None
    reward: Reward = "cards"
    on_illegal: OnIllegal = "ignore"
    illegal_reward: float = 0.0
    render_mode: RenderMode | None = None

    @staticmethod
    def of(
        game: str | Variant, keywords: Mapping[str, Any], own: tuple[str, ...] = ()
    ) -> "Settings":
        """Check an environment's keywords. A refusal also suggests the caller's `own`."""
        try:
            checks.known_names("keyword argument", keywords, KEYWORDS + own, TypeError)
        except TypeError as error:  # TorchRL looks for Python's own words.
            raise TypeError(str(error).replace("unknown", "unexpected", 1)) from None
        rules = {name: value for name, value in keywords.items() if name in RULE_KEYWORDS}
        others = {name: value for name, value in keywords.items() if name not in rules}
        if isinstance(game, dict):  # a `Variant` that has been through JSON
            game = Variant(**game)
        return Settings(Variant.of(game, **rules), **others)

    def __post_init__(self) -> None:
        for name in HELPS:
            setattr(self, name, checks.flag(name, getattr(self, name)))
        self.deals = start_set(_from_json(self.deals, self.variant), self.variant)
        self.head_start = head_start_rank(self.head_start)
        refuse_head_start(self.deals, self.head_start)
        checks.one_of("observation", self.observation, OBSERVATIONS)
        checks.one_of("actions", self.actions, ACTIONS)
        checks.one_of("reward", self.reward, get_args(Reward))
        checks.one_of("on_illegal", self.on_illegal, get_args(OnIllegal))
        self.illegal_reward = checks.finite_number("illegal_reward", self.illegal_reward)
        if self.render_mode is not None:
            checks.one_of("render_mode", self.render_mode, RENDER_MODES)
        if self.mask_keys is not None:
            self.mask_keys = _two_names(self.mask_keys)

    def recorded_keywords(self) -> dict[str, Any]:
        """The keywords that decide how a given deal plays, defaults included, for JSON."""
        rules = rules_of(self.variant)
        unrecorded = ("deals", "render_mode", *rules)
        others = {name: getattr(self, name) for name in KEYWORDS if name not in unrecorded}
        return rules | others | {"mask_keys": self.mask_keys and list(self.mask_keys)}

    @property
    def num_actions(self) -> int:
        """The size of the action space."""
        return ACTIONS[self.actions].count(self.variant)

    def observation_space(self) -> spaces.Space[Any]:
        """The space of one game's observations."""
        kind = OBSERVATIONS[self.observation]
        space = spaces.Box(0, kind.high, kind.shape(self.variant), kind.dtype)
        if self.mask_keys is None:
            return space
        mask_space = spaces.Box(0, 1, (self.num_actions,), np.int8)
        return spaces.Dict(dict(zip(self.mask_keys, (space, mask_space), strict=True)))

    def action_space(self) -> spaces.Space[Any]:
        """One game's actions. A model keeps this space, and so knows what it was trained with."""
        space: spaces.Space[Any] = spaces.Discrete(self.num_actions)
        vars(space)[SPACE_KEYWORDS] = self.agent_keywords()
        return space

    def agent_keywords(self) -> dict[str, Any]:
        """The keywords that an agent must be scored with, as plain data."""
        recorded = self.recorded_keywords()
        return {name: recorded[name] for name in ("observation", "actions", "mask_keys", *HELPS)}

    def with_mask(self, observation: Any, mask: Any) -> Any:
        """The observation as `mask_keys` asks for it."""
        if self.mask_keys is None:
            return observation
        return {self.mask_keys[0]: observation, self.mask_keys[1]: mask.copy()}


KEYWORDS = RULE_KEYWORDS + tuple(field.name for field in fields(Settings)[1:])


def _from_json(deals: Any, variant: Variant) -> Any:
    """`deals` as given, unless it is a range or positions that have been through JSON."""
    if isinstance(deals, Mapping) and set(deals) == set(RANGE_PARTS):
        return range(*(checks.whole_number(part, deals[part], -(2**63)) for part in RANGE_PARTS))
    if isinstance(deals, list) and all(isinstance(d, dict) and "position" in d for d in deals):
        return [Position.parse(variant, deal["position"]) for deal in deals]
    return deals


def _two_names(keys: Any) -> tuple[str, str]:
    is_pair = isinstance(keys, tuple | list) and len(keys) == 2
    if not is_pair or not all(isinstance(key, str) for key in keys) or keys[0] == keys[1]:
        raise ValueError(
            "mask_keys must be two different names, such as ('observations', 'action_mask'), "
            f"not {reprlib.repr(keys)}"
        )
    return keys[0], keys[1]
