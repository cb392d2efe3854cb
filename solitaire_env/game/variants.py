"""Each game as a row of data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypedDict, get_args

from typing_extensions import Unpack

from solitaire_env import checks

Build = Literal["suit", "alternate"]
EmptyColumn = Literal["kings", "any"]


class RuleKeywords(TypedDict, total=False):
    """House rules, as keywords. One that is left out, or None, stays as the game has it."""

    columns: int | None
    cells: int | None
    build: Build | None
    empty_column: EmptyColumn | None
    supermoves: bool | None


RULE_KEYWORDS = tuple(RuleKeywords.__annotations__)
STEP_LIMIT = 1000  # every id's max_episode_steps


@dataclass(frozen=True)
class Variant:
    """The rules of a game. Immutable and hashable, and accepted wherever a game's id is.

    Args:
        columns: From 4 to 10.
        cells: From 0 to 8.
        build: Columns build down in "suit", or in "alternate" colours.
        empty_column: An empty column takes only "kings", or "any" card.
        dealt_cells: The cells, numbered from 0, that get the last cards of the deal. At most 4.
        supermoves: Whether one action moves a whole run, as far as single moves could.

    Raises:
        ValueError: A rule is outside these choices.

    Example:
        >>> Variant(columns=8, cells=4, build="alternate", empty_column="any").num_actions
        156
    """

    columns: int
    cells: int
    build: Build
    empty_column: EmptyColumn
    dealt_cells: tuple[int, ...] = ()
    supermoves: bool = True

    def __post_init__(self) -> None:
        cells = checks.whole_number("cells", self.cells, 0, 8)
        given = tuple(checks.listed("dealt_cells", self.dealt_cells, 8))
        if given and not cells:
            raise ValueError(f"dealt_cells is {given}, but the game has no cells")
        dealt = tuple(checks.whole_number("a dealt cell", cell, 0, cells - 1) for cell in given)
        if len(set(dealt)) != len(dealt) or len(dealt) > 4:
            raise ValueError(f"dealt_cells must be at most 4 different cells, not {dealt}")
        checked = {
            "columns": checks.whole_number("columns", self.columns, 4, 10),
            "cells": cells,
            "build": checks.one_of("build", self.build, get_args(Build)),
            "empty_column": checks.one_of("empty_column", self.empty_column, get_args(EmptyColumn)),
            "dealt_cells": dealt,
            "supermoves": checks.flag("supermoves", self.supermoves),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @staticmethod
    def of(game: "str | Variant", **rules: Unpack[RuleKeywords]) -> "Variant":
        """The rules of a game, with any house rules.

        Args:
            game: A name such as "EightOff", an id such as "EightOff-v0", or a `Variant`.
            **rules: `columns`, `cells`, `build`, `empty_column` or `supermoves`, as in `Variant`.
                With too few cells for the game's dealt ones, the first cells get those cards.

        Raises:
            ValueError: The game is unknown, or a rule is outside its choices.
            TypeError: A keyword is unknown.

        Example:
            >>> Variant.of("HalfCell-v0", build="suit") == Variant.of("BakersGame")
            True
        """
        if not isinstance(game, Variant):
            name = game.removeprefix("solitaire_env:") if isinstance(game, str) else repr(game)
            if name.removesuffix("-v0") not in GAMES:
                checks.known_names("game", [name], IDS)
            game = GAMES[name.removesuffix("-v0")]
        if not rules:
            return game
        checks.known_names("rule", rules, RULE_KEYWORDS, TypeError)
        given: dict[str, Any] = {name: value for name, value in rules.items() if value is not None}
        dealt = game.dealt_cells
        cells = checks.whole_number("cells", given.get("cells", game.cells), 0, 8)
        if cells < len(dealt):
            raise ValueError(
                f"cells must be from {len(dealt)} to 8, not {cells}: "
                f"this game deals {len(dealt)} cards to cells"
            )
        if any(cell >= cells for cell in dealt):
            dealt = tuple(range(len(dealt)))
        return replace(game, **given, dealt_cells=dealt)

    @cached_property
    def piles(self) -> int:
        """Columns and cells together. As a destination, this number means home."""
        return self.columns + self.cells

    @cached_property
    def num_actions(self) -> int:
        """The size of the action space: each pile as a source, to each pile or home."""
        return self.piles * (self.piles + 1)

    @cached_property
    def tallest_column(self) -> int:
        """The longest dealt column, ending in a king, with queen to ace built on it."""
        return -(-(52 - len(self.dealt_cells)) // self.columns) + 12

    def action(self, source: int, destination: int) -> int:
        """The action for a move, legal or not: source * (piles + 1) + destination.

        Args:
            source: A pile. Piles are numbered from 0, columns first, then cells.
            destination: A pile, or `piles` for the card's foundation.

        Raises:
            ValueError: A pile is out of range.

        Example:
            >>> rules = Variant.of("EightOff")
            >>> rules.action(2, rules.piles)  # the third column's top card goes home
            50
        """
        source = checks.whole_number("source", source, 0, self.piles - 1)
        destination = checks.whole_number("destination", destination, 0, self.piles)
        return source * (self.piles + 1) + destination

    def pair(self, action: int) -> tuple[int, int]:
        """An action's (source, destination): the inverse of `action`.

        Args:
            action: From 0 to `num_actions` - 1.

        Raises:
            ValueError: The action is out of range.

        Example:
            >>> Variant.of("EightOff").pair(50)
            (2, 16)
        """
        action = checks.whole_number("action", action, 0, self.num_actions - 1)
        return divmod(action, self.piles + 1)


_EIGHT_OFF = Variant(8, 8, "suit", "kings", dealt_cells=(0, 2, 4, 6))
_HALF_CELL = Variant(8, 4, "alternate", "any")

GAMES = {
    "EightOff": _EIGHT_OFF,
    "HalfCell": _HALF_CELL,
    "EightOn": _EIGHT_OFF,
    "FreeCell": _HALF_CELL,
    "BakersGame": Variant(8, 4, "suit", "any"),
    "SeahavenTowers": Variant(10, 4, "suit", "kings", dealt_cells=(1, 2)),
    "ForeCell": Variant(8, 4, "alternate", "kings", dealt_cells=(0, 1, 2, 3)),
}
IDS = tuple(f"{name}-v0" for name in GAMES)


def rules_of(variant: Variant) -> dict[str, Any]:
    """The keywords that give these rules."""
    return {name: getattr(variant, name) for name in RULE_KEYWORDS}


def game_id(game: str | Variant) -> str:
    """The id that gives this game, with `rules_of` as its keywords."""
    if name := _id_of(game):
        return name
    cells = Variant.of(game).dealt_cells
    raise ValueError(f"no id deals cards to the cells {cells}, so none can be recorded")


def recorded_game(game: str | Variant, variant: Variant) -> tuple[str, dict[str, Any]]:
    """The id and the keywords under which results are stored, for `game` played as `variant`.

    The keywords have "dealt_cells" only if the id would deal to others.
    """
    name = _id_of(game) or ("BakersGame-v0" if variant.build == "suit" else "HalfCell-v0")
    rules = rules_of(variant)
    if recorded_variant(name, rules) != variant:
        rules["dealt_cells"] = list(variant.dealt_cells)
    return name, rules


def recorded_variant(game: str, keywords: Mapping[str, Any]) -> Variant:
    """The rules of stored results, from their summary's "id" and "keywords"."""
    variant = Variant.of(game, **{name: keywords.get(name) for name in RULE_KEYWORDS})
    return replace(variant, dealt_cells=keywords.get("dealt_cells", variant.dealt_cells))


def _id_of(game: str | Variant) -> str | None:
    variant = Variant.of(game)
    if isinstance(game, str):
        return game.removeprefix("solitaire_env:").removesuffix("-v0") + "-v0"
    rules = rules_of(variant)
    for name, base in sorted(GAMES.items(), key=lambda entry: entry[1] != variant):
        if len(base.dealt_cells) <= variant.cells and Variant.of(base, **rules) == variant:
            return f"{name}-v0"
    return None
