"""The immutable position that users hold."""

from __future__ import annotations

import importlib.util
import io
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from solitaire_env import checks
from solitaire_env.core import stateless
from solitaire_env.core.board import Array
from solitaire_env.core.rules import MAX_MOVES
from solitaire_env.game import board_text, encoding, layouts, move_text
from solitaire_env.game.deals import deal_number, head_start_rank
from solitaire_env.game.variants import Variant


class Position:
    """The cards on the table, and the rules. Immutable and hashable.

    Cards are codes, 4 * rank + suit, with ranks 1 to 13 and suits C D H S.
    """

    __slots__ = ("_codes", "_variant")
    _codes: bytes
    _variant: Variant

    def __init__(self, *_: object) -> None:
        raise TypeError("use Position.deal, Position.parse or Position.from_observation")

    @staticmethod
    def deal(game: str | Variant, number: int, *, head_start: int = 0) -> Position:
        """Deal `number` of a game's name, its id, or a `Variant`."""
        variant = Variant.of(game)
        codes = np.empty(encoding.board_size(variant), np.int8)
        stateless.deal_codes(
            encoding.new_boards(variant),
            deal_number(number),
            head_start_rank(head_start),
            encoding.dealt_cells(variant),
            np.empty(52, np.int16),
            codes,
        )
        return trusted_position(variant, codes.tobytes())

    @staticmethod
    def parse(game: str | Variant, text: str) -> Position:
        """Read a board as `str(position)`, fc-solve or a deal page writes it."""
        variant = Variant.of(game)
        return _checked_position(variant, board_text.read_board(variant, text))

    @staticmethod
    def from_observation(game: str | Variant, observation: ArrayLike) -> Position:
        """Rebuild the position from one "board" or "features" observation."""
        variant = Variant.of(game)
        return _checked_position(variant, layouts.piles_in(variant, observation))

    @property
    def variant(self) -> Variant:
        return self._variant

    @property
    def columns(self) -> tuple[tuple[int, ...], ...]:
        """Each column, from its buried card to its top card."""
        return self._piles().columns

    @property
    def cells(self) -> tuple[int, ...]:
        """Each cell's card, or 0."""
        return self._piles().cells

    @property
    def foundations(self) -> tuple[int, ...]:
        """The rank that clubs, diamonds, hearts and spades have reached."""
        return tuple(top >> 2 for top in self._codes[-4:])

    @property
    def cards_home(self) -> int:
        return sum(self.foundations)

    @property
    def is_won(self) -> bool:
        return min(self._codes[-4:]) >> 2 == 13

    def legal_actions(self) -> list[int]:
        """The legal actions, in ascending order."""
        return sorted(cards_carried(self))

    def safe_actions(self) -> list[int]:
        """The moves home that `auto_play` would make from here, in the order to play them."""
        actions = np.empty(52, np.int16)
        count = stateless.safe_actions(*self._kernel_arguments(), actions)
        return list(actions[:count].tolist())

    def play(self, action: int) -> Position:
        """The position after a legal action."""
        action = checks.whole_number("action", action, 0, self._variant.num_actions - 1)
        after = np.empty(len(self._codes), np.int8)
        moves = np.empty(MAX_MOVES, np.int16)
        if not stateless.play_action(*self._kernel_arguments(), action, moves, after):
            raise ValueError(f"action {action} is illegal: {self._refusal(action)}")
        return trusted_position(self._variant, after.tobytes())

    def describe(self, action: int) -> str:
        """An action in words, with the reason if it is illegal."""
        return move_text.describe(self._table(), action, cards_carried(self))

    def parse_move(self, text: str) -> int:
        """The action for a source and a destination in standard notation, such as "3a"."""
        action = self._variant.action(*move_text.read_pair(self._variant, text))
        if action not in cards_carried(self):
            raise ValueError(f"{text.strip()} is illegal: {self._refusal(action)}")
        return action

    def canonical(self) -> Position:
        """This position with its columns and cells sorted: equal for any order of piles."""
        piles = self._piles()
        columns, cells = sorted(piles.columns, reverse=True), sorted(piles.cells, reverse=True)
        tallest = self._variant.tallest_column
        codes = b"".join(bytes(column).ljust(tallest, b"\0") for column in columns)
        return trusted_position(self._variant, codes + bytes(cells) + self._codes[-4:])

    def _with_supermoves(self) -> Position:
        if self._variant.supermoves:
            return self
        return trusted_position(replace(self._variant, supermoves=True), self._codes)

    def _run_limit(self, onto_empty: bool) -> int:
        return stateless.run_limit(*self._kernel_arguments(), onto_empty)

    def _refusal(self, action: int) -> str:
        return move_text.refusal(self._table(), action)

    def _table(self) -> move_text.Table:
        limits = self._run_limit(False), self._run_limit(True)
        return move_text.Table(self._variant, self._piles(), limits)

    def _piles(self) -> encoding.Piles:
        return encoding.decode(self._variant, self._codes)

    def _kernel_arguments(self) -> tuple[Array, Array]:
        return encoding.new_boards(self._variant), np.frombuffer(self._codes, np.int8)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Position):
            return NotImplemented
        return self._codes == other._codes and self._variant == other._variant

    def __hash__(self) -> int:
        return hash(self._codes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Position.from_observation, (self._variant, list(self._codes))

    def __str__(self) -> str:
        return board_text.write_board(self._piles())

    def _repr_png_(self) -> bytes | None:
        """A picture for notebooks. Without the `render` extra, they show the text."""
        if importlib.util.find_spec("PIL") is None:
            return None
        from solitaire_env.rendering.picture import draw_picture

        content = io.BytesIO()
        draw_picture(self).save(content, "PNG")
        return content.getvalue()

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))

    def __repr__(self) -> str:
        return f"Position.parse({self._variant!r}, {str(self)!r})"


def trusted_position(variant: Variant, codes: bytes) -> Position:
    """Wrap a "board" observation that a kernel wrote."""
    position = object.__new__(Position)
    position._variant, position._codes = variant, codes
    return position


def _checked_position(variant: Variant, piles: encoding.Piles) -> Position:
    return trusted_position(variant, encoding.encode(variant, piles))


def require_position(value: object, variant: Variant | None = None) -> Position:
    """Check that `value` is a position, under these rules if they are given."""
    if not isinstance(value, Position):
        raise ValueError(f"expected a Position, not {type(value).__name__} {value!r:.60}")
    if variant is not None and value.variant is not variant and value.variant != variant:
        raise ValueError(f"the position is under other rules: {value.variant}, not {variant}")
    return value


def stack_codes(positions: list[Position]) -> Array:
    """The "board" observations of positions under the same rules."""
    joined = bytearray().join([position._codes for position in positions])
    return np.frombuffer(joined, np.int8).reshape(len(positions), -1)


def cards_carried(position: Position) -> dict[int, int]:
    """How many cards each legal action moves."""
    actions, counts = np.empty(MAX_MOVES, np.int16), np.empty(MAX_MOVES, np.int16)
    listed = stateless.legal_moves(*position._kernel_arguments(), actions, counts)
    return dict(zip(actions[:listed].tolist(), counts[:listed].tolist(), strict=True))
