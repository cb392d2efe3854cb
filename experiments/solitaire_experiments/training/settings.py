"""Everything that decides a training run."""

# ruff: noqa: RUF009 - `_setting` returns a `field`
import os
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, get_args

from solitaire_env import Variant, checks
from solitaire_env.envs.settings import HELPS, Settings
from solitaire_env.game.deals import DealSet, deal_set, tier_of
from solitaire_env.game.variants import game_id
from solitaire_env.solver.kernels.search import MAX_STATES
from solitaire_experiments.deal_text import parse_deals

Network = Literal["cards", "piles", "mlp"]
Judge = Literal["solver", "value"]
Precision = Literal["float32", "bfloat16"]

_PPO = {
    "epochs": 2,
    "gae_lambda": 0.9,
    "entropy": 0.005,
    "value_weight": 0.5,
    "imitation": 0.0,
    "batch_size": 512,
}
RECIPES: dict[str, dict[str, Any]] = {
    "cards": {
        "width": 48,
        "layers": 3,
        "imitation": 0.3,
        "learning_rate": 4e-3,
        "batch_size": 256,
        "epochs": 1,
        "gae_lambda": 0.8,
        "entropy": 0.01,
        "value_weight": 4.0,
        "dig_counts": True,
    },
    "piles": {"width": 48, "layers": 1, "learning_rate": 3e-3, **_PPO},
    "mlp": {"width": 64, "layers": 2, "learning_rate": 1e-3, **_PPO},
}
# With `init`. The card network's shape is then that of the weights.
_FINE_TUNING = {"imitation": 0.0, "learning_rate": 1e-3}
_CARD_SHAPE = ("width", "layers", "dig_counts")
_MOST_ROLLOUT_STEPS = 2**22  # They take about 8 GB.
_MOST_WEIGHTS = 2**27  # as width * width * layers
_OBSERVATIONS = {"cards": "board", "piles": "features"}


def _setting(default: Any, kind: type, text: str, low: float = 0, high: float | None = None) -> Any:
    return field(default=default, metadata={"type": kind, "help": text, "range": (low, high)})


@dataclass(frozen=True)
class TrainSettings:
    """Everything that decides a training run, for `train`.

    A setting left at None takes its value from the recipe of the chosen policy. Each field after
    `env` is also a flag of `solitaire train`.

    Args:
        game: An id such as "EightOff-v0".
        env: Keywords of the environment. The three helps are on unless this turns them off.
        (each flag)

    Notes:
        A budget ends with a whole round, which is 2,048 steps of imitation or one rollout with its
        update. A rollout may hold 2**22 steps. Validation takes the argmax if `no_repeat` is on.

        `hardest` ranks a new sample of deals each round: by the length of the solver's search, up
        to 3,000 positions and with lost deals last, or by the policy's lowest value.

        `swaps` makes endless fresh starts from a small set such as "hard-train", which a policy
        would learn by heart. They are less hard than their deals, so use `hardest` with it.

        `focus` draws steps by the size of their advantage, and raises the small advantages to make
        up for those left out. That is not the whole rollout's gradient, even on average, since PPO
        then normalises each batch and the entropy bonus is not weighted.

        With `end_when_lost`, a game that is undecided after 20,000 positions plays on.

    Example:
        >>> TrainSettings("HalfCell", policy="piles", steps=100_000).resolved().learning_rate
        0.003
    """

    game: str
    env: dict[str, Any] = field(default_factory=dict)  # environment keywords; the helps are on
    policy: Network = _setting("cards", str, "the network: cards, piles or mlp")
    minutes: float | None = _setting(
        None, float, "train this long, validation apart (5 without --steps)", 1e-3
    )
    steps: int | None = _setting(None, int, "train for this many steps, repeatably", 1)
    seed: int = _setting(0, int, "the seed of the weights, the deals and the play")
    device: str = _setting("cpu", str, "PyTorch's device, such as cpu, cuda or auto")
    threads: int | None = _setting(None, int, "PyTorch's threads (the cores, up to 4)", 1, 1024)
    deals: str = _setting("train", str, "the deals to train on")
    width: int | None = _setting(None, int, "the network's width", 1, 8192)
    layers: int | None = _setting(None, int, "the network's layers", 1, 256)
    imitation: float | None = _setting(None, float, "the share spent imitating the solver", 0, 1)
    imitation_rate: float = _setting(
        8e-3, float, "the first rate of imitation, and the rate of the value head's warm-up", 1e-12
    )
    teacher_beam: int = _setting(
        12, int, "the beam that shortens the solver's solutions", 0, MAX_STATES
    )
    curriculum: int = _setting(0, int, "a head start that shrinks away over half of PPO", 0, 12)
    hardest: float = _setting(
        1.0, float, "PPO plays only this share of deals, the hardest", 0.01, 1
    )
    num_envs: int = _setting(256, int, "games played side by side", 1, 2**16)
    rollout_steps: int = _setting(32, int, "steps of each game between updates", 2)
    episode_steps: int = _setting(250, int, "where training episodes are cut", 1)
    batch_size: int | None = _setting(None, int, "steps in each PPO update", 2)
    epochs: int | None = _setting(None, int, "passes over each rollout", 1)
    learning_rate: float | None = _setting(
        None, float, "PPO's first rate; it falls to a 50th", 1e-12
    )
    gamma: float = _setting(0.995, float, "the discount", 0, 1)
    gae_lambda: float | None = _setting(None, float, "GAE's lambda", 0, 1)
    entropy: float | None = _setting(None, float, "the weight of the entropy bonus")
    value_weight: float | None = _setting(None, float, "the weight of the value loss")
    validations: int = _setting(5, int, "evaluations on validation deals, evenly spaced", 1)
    validation_deals: int = _setting(512, int, "deals in each of them", 1, 32_000)
    init: str | None = _setting(None, str, "start from pretrained, a weights file or a run's best")
    dig_counts: bool | None = _setting(
        None, bool, "the card network's look-ahead inputs, for games in suit (on)"
    )
    precision: Precision = _setting(
        "float32", str, "or bfloat16, for cards where the hardware has it"
    )
    hardest_by: Judge = _setting("solver", str, "what finds the hardest deals: solver or value")
    focus: float = _setting(
        1.0, float, "PPO learns from this share of its steps, in whole batches", 0.01, 1
    )
    end_when_lost: bool = _setting(
        False, bool, "the solver ends PPO's episodes at their losing move"
    )
    swaps: int = _setting(0, int, "pairs of cards that change places in each of PPO's deals", 0, 26)

    def resolved(self) -> "TrainSettings":
        """These settings, checked, with every default filled in.

        Raises:
            ValueError: A setting is out of range, or does not go with another.
        """
        checks.one_of("policy", self.policy, RECIPES)
        checks.one_of("hardest_by", self.hardest_by, get_args(Judge))
        checks.one_of("precision", self.precision, get_args(Precision))
        is_set = {"dig_counts": self.dig_counts, "precision": self.precision != "float32"}
        for name, value in is_set.items():
            if value and self.policy != "cards":
                raise ValueError(f"{name} is for the policy cards, not {self.policy}")
        if self.minutes is not None and self.steps is not None:
            raise ValueError("give minutes or steps, not both")
        defaults = {**RECIPES[self.policy], "minutes": None if self.steps else 5.0}
        if self.init is not None:
            defaults |= _FINE_TUNING | dict.fromkeys(_CARD_SHAPE if self.policy == "cards" else ())
        values: dict[str, Any] = {}
        for setting in FLAGS:
            value = getattr(self, setting.name)
            if value is None and setting.default is None:
                values[setting.name] = defaults.get(setting.name)
            else:
                values[setting.name] = _checked(setting.name, value, setting.metadata)
        rollout = values["num_envs"] * values["rollout_steps"]
        if rollout > _MOST_ROLLOUT_STEPS:
            raise ValueError(
                f"num_envs * rollout_steps may be {_MOST_ROLLOUT_STEPS:,}, not {rollout:,}"
            )
        if (values["width"] or 0) ** 2 * (values["layers"] or 0) > _MOST_WEIGHTS:
            raise ValueError(f"width * width * layers may be at most {_MOST_WEIGHTS:,}")
        if rollout % values["batch_size"] == 1:
            raise ValueError(
                f"batch_size {values['batch_size']} leaves a last batch of one step, whose "
                "advantage PPO cannot normalise; choose one that divides num_envs * rollout_steps"
            )
        filled = replace(self, game=game_id(self.game), env=self._resolved_env(), **values)
        training_deals(filled)
        if filled.env["actions"] != "pairs" and (self.policy != "mlp" or filled.imitation):
            raise ValueError("actions='cards' is for the policy mlp, without imitation")
        if self.policy == "cards" and variant_of(filled).build != "suit":
            filled = replace(filled, dig_counts=False)  # Only games in suit have any.
        return filled

    def _resolved_env(self) -> dict[str, Any]:
        if not isinstance(self.env, dict):
            raise ValueError(f"env must be a table of environment keywords, not {self.env!r}")
        for keyword in ("deals", "mask_keys", "render_mode"):
            if self.env.get(keyword) is not None:
                hint = "; use the setting deals" if keyword == "deals" else ""
                raise ValueError(f"training does not take the keyword {keyword}{hint}")
        needed = _OBSERVATIONS.get(self.policy)
        defaults = {**dict.fromkeys(HELPS, True), "observation": needed or "features"}
        checked = Settings.of(self.game, defaults | self.env)
        if needed not in (None, checked.observation):
            raise ValueError(
                f"policy {self.policy} needs observation={needed!r}, not {checked.observation!r}"
            )
        return checked.recorded_keywords()


FLAGS = [setting for setting in fields(TrainSettings) if setting.metadata]
TrainSettings.__doc__ = (TrainSettings.__doc__ or "").replace(
    "(each flag)", "\n        ".join(f"{flag.name}: {flag.metadata['help']}" for flag in FLAGS)
)


def variant_of(settings: TrainSettings) -> Variant:
    return Settings.of(settings.game, settings.env).variant


def training_deals(settings: TrainSettings) -> DealSet:
    return deal_set(parse_deals(settings.deals), variant_of(settings))


def reserved_deals_in(settings: TrainSettings, scored: Variant | None = None) -> dict[str, int]:
    """How many deals it trains on of each test set, of its own rules or of those `scored`."""
    deals, rules = training_deals(settings), scored or variant_of(settings)
    lookup = deals if isinstance(deals, range) else set(deals)
    names = ["test", "hard-test"] if tier_of(replace(rules, supermoves=True)) else ["test"]
    counts = {name: sum(deal in lookup for deal in deal_set(name, rules)) for name in names}
    return {name: count for name, count in counts.items() if count}


def _checked(name: str, value: Any, facts: Any) -> Any:
    low, high = facts["range"]
    if facts["type"] is int:
        return checks.whole_number(name, value, low, high)
    if facts["type"] is bool:
        return checks.flag(name, value)
    if facts["type"] is str:
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if not isinstance(value, str):
            raise ValueError(f"{name} must be text, not {value!r}")
        return value
    number = checks.finite_number(name, value)
    if number < low or (high is not None and number > high):
        allowed = f"at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be {allowed}, not {value!r}")
    return number
