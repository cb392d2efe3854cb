"""The shipped weights of the card network, and the agents that call it once a move."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from solitaire_agents.baselines.helps import ON_BOARDS, WITH_HELPS
from solitaire_agents.runs import history_of
from solitaire_env import Agent, Variant, checks
from solitaire_env.envs.settings import HELPS
from solitaire_env.evaluation.generators import GLOBAL_GENERATORS
from solitaire_env.evaluation.sb3.models import RUN_ATTRIBUTE
from solitaire_env.game.deals import BENCHMARK_GAMES, benchmark_game, tier_of

if TYPE_CHECKING:
    from solitaire_agents.networks.card_network import CardNetwork, CardPolicy

_FOLDER = Path(__file__).with_name("shipped")
_VERSIONS = sorted({int(path.stem.split("-v")[1]) for path in _FOLDER.glob("*-v*.safetensors")})
NEWEST = f"pretrained-v{_VERSIONS[-1]}"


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
    version = (NEWEST if name == "pretrained" else name).removeprefix("pretrained-")
    while not (path := _FOLDER / f"{game}-{version}.safetensors").exists() and version != "v1":
        version = f"v{int(version[1:]) - 1}"  # Only the other game got new weights then.
    return path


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
        name: "pretrained" for the newest, a version such as "pretrained-v3", or "pretrained-plain".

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

    variant, history = variant or network.variant, history_of(network)
    env = history[-1]["settings"]["env"] if history else {}  # With no record, the plain game.
    spaces = CardPolicy.spaces_for(variant, **{name: env.get(name, False) for name in HELPS})
    with GLOBAL_GENERATORS:
        policy = CardPolicy(*spaces, lambda _: 3e-4, variant, **network.shape)
    policy.network.start_from(network)
    policy.set_training_mode(False)
    for holder in (policy, policy.network):
        setattr(holder, RUN_ATTRIBUTE, {"rules": asdict(variant), "history": history})
    return policy


def network_in(path: Path) -> "CardNetwork":
    with checks.extra("train"):
        from solitaire_agents.networks.weights import load_weights

    with GLOBAL_GENERATORS:  # A new network draws its first weights.
        network = load_weights(path)
    if path.resolve().parent == _FOLDER.resolve():
        history_of(network)[-1]["shipped"] = f"pretrained-{path.stem.split('-')[1]}"
    return network


def shipped_network(name: str, variant: Variant) -> "CardNetwork":
    """The agents play every tier of the benchmark, by transfer where it has no weights."""
    name = "pretrained-v3" if name == "pretrained" else name  # Only stored pickles say that.
    network = network_in(shipped_file(name, variant, transfer=tier_of(variant) is not None))
    network.variant = variant  # No weight depends on more than how columns build.
    return network


# Stored pickles of `pretrained` name this function, and some give no `name`.
def _policy_for(game: str | Variant, name: str = "pretrained-v2") -> Any:
    return shipped_network(name, Variant.of(game)).best_actions


def _plain_policy_for(game: str | Variant) -> "CardPolicy":
    variant = Variant.of(game)
    return load_pretrained(variant, transfer=tier_of(variant) is not None, name="pretrained-plain")


def _argmax_agent(name: str, weights: str) -> Agent:
    return Agent(name, partial(_policy_for, name=weights), WITH_HELPS, samples=False)


pretrained = _argmax_agent("pretrained", NEWEST)
SHIPPED = {
    "pretrained": pretrained,
    **{name: _argmax_agent(name, name) for name in (f"pretrained-v{n}" for n in _VERSIONS)},
    "pretrained-plain": Agent("pretrained-plain", _plain_policy_for, ON_BOARDS),
}
