"""A MaskablePPO policy around a network that gives all logits and the value in one call."""

import traceback
from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BaseModel
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from solitaire_env import Variant
from solitaire_env.envs.settings import Settings
from solitaire_env.game.layouts import Observation

# SB3's keywords for its own networks.
_IGNORED = (
    *("net_arch", "activation_fn", "ortho_init", "normalize_images"),
    *("features_extractor_class", "features_extractor_kwargs", "share_features_extractor"),
)


def _is_being_loaded() -> bool:
    """SB3 builds a saved policy just as it does a new one, so only the caller tells them apart."""
    loaders = BaseAlgorithm.load.__code__, BaseModel.load.__code__
    return any(frame.f_code in loaders for frame, _ in traceback.walk_stack(None))


class NetworkPolicy(MaskableActorCriticPolicy):
    """Pass the game in `policy_kwargs`: `{"game": "EightOff-v0"}`, or `env.unwrapped.variant`."""

    network_class: ClassVar[type[nn.Module]]
    observation: ClassVar[Observation]
    _options: Mapping[str, Any] = {}  # of the network, besides its sizes

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        game: str | Variant | dict[str, Any] | None = None,
        width: int | None = None,
        layers: int | None = None,
        **keywords: Any,
    ) -> None:
        name = type(self).__name__
        if game is None:
            raise ValueError(f'{name} needs the game, as in policy_kwargs={{"game": "EightOff"}}')
        self.variant = Variant(**game) if isinstance(game, dict) else Variant.of(game)
        needed = self.spaces_for(self.variant)
        if (observation_space, action_space) != needed:
            raise ValueError(
                f"{name} needs an environment with observation={self.observation!r}, no mask_keys "
                f"and the rules {self.variant}, which gives {needed[0]}, not {observation_space}"
            )
        if (ignored := [each for each in _IGNORED if each in keywords]) and not _is_being_loaded():
            raise ValueError(
                f"{name} has a network of its own, and takes no {', '.join(ignored)}; "
                "size it with width and layers"
            )
        sizes = {"width": width, "layers": layers}
        self._sizes = {size: value for size, value in sizes.items() if value is not None}
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    @classmethod
    def spaces_for(
        cls, variant: Variant, **helps: Any
    ) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        """The observation space and the action space that this policy needs."""
        settings = Settings(variant, observation=cls.observation, **helps)
        return settings.observation_space(), settings.action_space()

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = self.network_class(self.variant, **self._sizes, **self._options)
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"game": self.variant, **self._sizes, **self._options}
        inherited = super()._get_constructor_parameters()
        return {name: value for name, value in inherited.items() if name not in _IGNORED} | own

    def _evaluate(self, observations: Any, masks: Any) -> tuple[MaskableDistribution, Tensor]:
        logits, values = self.network(observations, masks)
        distribution: MaskableDistribution = self.action_dist.proba_distribution(logits)
        if masks is not None:
            distribution.apply_masking(masks)
        return distribution, values

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Actions, values and the actions' log-probabilities."""
        distribution, values = self._evaluate(obs, action_masks)
        actions = distribution.get_actions(deterministic=deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """Values, the log-probabilities of these actions, and entropies."""
        distribution, values = self._evaluate(obs, action_masks)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        """The distribution over the allowed actions."""
        return self._evaluate(obs, action_masks)[0]

    def predict_values(self, obs: Any) -> Tensor:
        """The expected return from each observation, as a column."""
        return torch.as_tensor(self.network(obs, None)[1])

    def __getstate__(self) -> dict[str, Any]:
        # The last distribution holds a gradient graph, which cannot go to a worker.
        self.action_dist.__dict__.pop("distribution", None)
        return self.__dict__
