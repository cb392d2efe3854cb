"""A model as an ordinary policy, and the keywords that it was trained with."""

import inspect
from typing import Any

import numpy as np
from gymnasium import spaces

from solitaire_env.aliases import Array
from solitaire_env.envs.settings import HELPS, SPACE_KEYWORDS, Settings
from solitaire_env.evaluation.context import PolicyContext
from solitaire_env.game.layouts import ACTIONS, OBSERVATIONS
from solitaire_env.game.variants import RULE_KEYWORDS, Variant

RUN_ATTRIBUTE = "solitaire_run"  # where our own models keep a dict, with their "rules"

_ANY_RULES = Variant.of("HalfCell")  # The card view has one shape under all.


def is_model(policy: Any) -> bool:
    return hasattr(policy, "predict") and hasattr(policy, "observation_space")


def keywords_of(model: Any, is_wrapped: bool = False) -> dict[str, Any]:
    """What the model records, or else what its spaces show, unless wrappers have changed them."""
    found = _recorded_keywords(model)
    if getattr(model.action_space, "n", None) == ACTIONS["cards"].count(_ANY_RULES):
        found["actions"] = "cards"  # No game has as many pair actions.
    if is_wrapped:
        return found
    space, found["mask_keys"] = model.observation_space, None
    if isinstance(space, spaces.Dict) and len(space) == 2:
        names = sorted(space, key=lambda name: _is_mask(space[name]))
        space, found["mask_keys"] = space[names[0]], tuple(names)
    if (space.shape or ())[:-1] == OBSERVATIONS["cards"].shape(_ANY_RULES)[:-1]:
        return {"observation": "cards"} | found  # `VecFrameStack` widens the last axis.
    return {"observation": "board" if space.dtype == np.int8 else "features"} | found


def _recorded_keywords(model: Any) -> dict[str, Any]:
    """Those of its present environment, or else of its last training."""
    if (env := getattr(model, "env", None)) and hasattr(env.action_space, SPACE_KEYWORDS):
        return dict(getattr(env.action_space, SPACE_KEYWORDS))
    in_run = getattr(model, RUN_ATTRIBUTE, {}).get("keywords", {})  # in checkpoints of version 1
    first = getattr(model.action_space, SPACE_KEYWORDS, in_run)
    # A model keeps its first action space for good, but also its last episodes.
    last = (getattr(model, "ep_info_buffer", None) or [{}])[-1]
    return {**first, **{name: last[name] for name in HELPS if name in last}}


def _is_mask(space: Any) -> bool:
    return bool(space.dtype == np.int8 and space.high.max() == 1)


def require_fit(model: Any, settings: Settings, observation_space: spaces.Space[Any]) -> None:
    run, variant = getattr(model, RUN_ATTRIBUTE, None), settings.variant
    network = getattr(model, "policy", model)
    trained = Variant(**run["rules"]) if run else getattr(network, "variant", variant)
    if trained != variant:
        differences = [
            f"{name}={getattr(trained, name)!r}, not {getattr(variant, name)!r}"
            for name in (*RULE_KEYWORDS, "dealt_cells")
            if getattr(trained, name) != getattr(variant, name)
        ]
        raise ValueError(f"the model was trained under other rules: {'; '.join(differences)}")
    expected = observation_space, spaces.Discrete(settings.num_actions)
    if (model.observation_space, model.action_space) != expected:
        raise ValueError(
            f"the model was trained under other rules or another observation: it has "
            f"{model.observation_space} and {model.action_space}, "
            f"and the environment has {expected[0]} and {expected[1]}; "
            "if it was trained with wrappers, give them as wrappers (--wrapper)"
        )


class ModelPolicy:
    """Calls `predict`, with masks if it takes them, and carries any recurrent state by slot.

    It holds the model's network and no more, since it goes to workers.
    """

    def __init__(self, model: Any, may_sample: bool) -> None:
        self.policy = getattr(model, "policy", model)
        setattr(self, RUN_ATTRIBUTE, getattr(model, RUN_ATTRIBUTE, None))
        # DQN explores in the model and not in its network, and for a whole batch at once.
        self._exploration = getattr(model, "exploration_rate", None)
        is_ars = any(kind.__name__ == "ARSPolicy" for kind in type(self.policy).__mro__)
        self.can_sample = not is_ars and self._exploration != 0
        self.samples = may_sample and self.can_sample
        self._takes_masks = "action_masks" in inspect.signature(self.policy.predict).parameters
        self._state: list[Array] | None = None  # each shaped (layers, slots, width)

    def __call__(self, observations: Any, masks: Array, context: PolicyContext) -> Any:
        if context.episode_starts.all():
            self._state = None
        actions, state = self.policy.predict(
            observations,
            state=self._state and tuple(part[:, context.slots] for part in self._state),
            episode_start=context.episode_starts,
            deterministic=not self.samples,
            **({"action_masks": masks} if self._takes_masks else {}),
        )
        if state is not None:
            self._state = self._state or [
                np.zeros((len(part), context.batch_size, *part.shape[2:]), part.dtype)
                for part in state
            ]
            for kept, part in zip(self._state, state, strict=True):
                kept[:, context.slots] = part
        if self.samples and self._exploration:
            explores = np.random.random(len(actions)) < self._exploration
            return np.where(explores, np.random.randint(masks.shape[1], size=len(masks)), actions)
        return actions
