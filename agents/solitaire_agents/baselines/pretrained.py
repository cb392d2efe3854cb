"""The shipped weights of the card network, and the agents that call it once a move."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from solitaire_agents.baselines.helps import ON_BOARDS, WITH_HELPS
from solitaire_env import Agent, Variant, checks
from solitaire_env.evaluation.policies import GLOBAL_GENERATORS
from solitaire_env.evaluation.sb3_models import RUN_ATTRIBUTE
from solitaire_env.game.deals import BENCHMARK_GAMES, benchmark_game, tier_of

if TYPE_CHECKING:
    from solitaire_agents.networks.card_network import CardNetwork, CardPolicy

_NEWEST = "-v3"


def shipped_file(name: str, variant: Variant, transfer: bool = False) -> Path:
    """With `transfer`, other rules get the weights of the game whose columns build as theirs do."""
    game = benchmark_game(variant)
    if game is None and transfer:
        game = next(game for game in BENCHMARK_GAMES if Variant.of(game).build == variant.build)
    if game is None:
        raise ValueError(
            "weights are shipped only for Eight Off and HalfCell under their own rules; adapt them "
            "with `solitaire train GAME --init pretrained --out FOLDER`, or play them as they are "
            "with solitaire_agents.load_pretrained(rules, transfer=True)"
        )
    stem = game + (name.removeprefix("pretrained") or _NEWEST)
    return Path(__file__).with_name("shipped") / f"{stem}.safetensors"


def load_pretrained(
    game: str | Variant, *, transfer: bool = False, name: str = "pretrained"
) -> "CardPolicy":
    """Shipped weights, as a policy to play with, to probe or to train further.

    They were trained with `observation="board"` and, but for "pretrained-plain", the three helps.
    `evaluate` turns these on, and as for any model it samples unless given `deterministic=True`.

    Args:
        game: An id such as "EightOff-v0", or a `Variant`.
        transfer: Allow rules that the weights were not trained under. Games that build in suit
            get the weights of Eight Off, and the others those of HalfCell.
        name: "pretrained" is the newest. "pretrained-v2" is that of release 0.2.0, and there are
            "pretrained-v1" and "pretrained-plain".

    Returns:
        A `CardPolicy` of your own. `predict` gives actions, and `network(boards, masks)` gives
        logits and values, with gradients.

    Raises:
        ValueError: The game or name is unknown, or the rules are others and `transfer` is off.
        ModuleNotFoundError: The `train` extra is not installed.

    Example:
        >>> from solitaire_env import Position, observe
        >>> boards, masks = observe([Position.deal("EightOff-v0", 617)], "board")
        >>> logits, values = load_pretrained("EightOff-v0").network(boards, masks)
        >>> logits.shape, values.shape
        (torch.Size([1, 272]), torch.Size([1, 1]))
    """
    variant, name = Variant.of(game), checks.one_of("name", name, SHIPPED)
    path = shipped_file(name, variant, checks.flag("transfer", transfer))
    return policy_in(path, variant)


def policy_in(path: Path, variant: Variant | None = None) -> "CardPolicy":
    """A weights file as a policy that knows its helps, under its own rules or under `variant`."""
    network = network_in(path)
    from solitaire_agents.networks.card_network import CardPolicy
    from solitaire_agents.networks.weights import trained_helps

    variant = variant or network.variant
    with GLOBAL_GENERATORS:
        policy = CardPolicy(*CardPolicy.spaces_for(variant), _usual_rate, variant, **network.shape)
    policy.network.start_from(network)
    policy.set_training_mode(False)
    keywords = ON_BOARDS | trained_helps(path)
    setattr(policy, RUN_ATTRIBUTE, {"rules": asdict(variant), "keywords": keywords})
    return policy


def network_in(path: Path) -> "CardNetwork":
    checks.import_extra("sb3_contrib", "train")
    checks.import_extra("safetensors", "train")
    from solitaire_agents.networks.weights import load_weights

    with GLOBAL_GENERATORS:  # A new network draws its first weights.
        return load_weights(path)


def shipped_network(name: str, variant: Variant) -> "CardNetwork":
    """The agents play every tier of the benchmark, by transfer where it has no weights."""
    network = network_in(shipped_file(name, variant, transfer=tier_of(variant) is not None))
    network.variant = variant  # No weight depends on more than how columns build.
    return network


def _usual_rate(remaining: float) -> float:
    return 3e-4


# Pickles of `pretrained` from releases 0.1.0 and 0.2.0 name this function, and give no `name`.
def _policy_for(game: str | Variant, name: str = "pretrained-v2") -> Any:
    return shipped_network(name, Variant.of(game)).best_actions


def _plain_policy_for(game: str | Variant) -> "CardPolicy":
    variant = Variant.of(game)
    return load_pretrained(variant, transfer=tier_of(variant) is not None, name="pretrained-plain")


def _argmax_agent(name: str) -> Agent:
    return Agent(name, partial(_policy_for, name=name), WITH_HELPS, samples=False)


pretrained = _argmax_agent("pretrained")
pretrained_v1 = _argmax_agent("pretrained-v1")
pretrained_v2 = _argmax_agent("pretrained-v2")
pretrained_plain = Agent("pretrained-plain", _plain_policy_for, ON_BOARDS)
SHIPPED = {
    agent.name: agent for agent in (pretrained, pretrained_v1, pretrained_v2, pretrained_plain)
}
