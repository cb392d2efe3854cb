"""The immutable position that users hold."""

from __future__ import annotations

import importlib.util
import io
import reprlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.core import stateless
from solitaire_env.core.board import DECK_SIZE, rank_of
from solitaire_env.core.rules import MAX_MOVES
from solitaire_env.game import encoding, layouts
from solitaire_env.game.cards import card_name
from solitaire_env.game.deals import deal_number, head_start_rank
from solitaire_env.game.text import board_text, move_text
from solitaire_env.game.text.answer_text import AnswerMove, read_answer
from solitaire_env.game.text.prompt import write_prompt
from solitaire_env.game.variants import Variant

_NEVER_LEGAL = 0  # the first column onto itself


class Position:
    """The cards on the table, and the rules. Immutable and hashable.

    Make one with `deal`, `parse` or `from_observation`, or take an environment's `position`.
    Cards are codes, 4 * rank + suit, with ranks 1 to 13 and suits 0 to 3 for C D H S. Actions
    are the environments' (see `Variant.action`). `str(position)` is the board in fc-solve's format.

    Example:
        >>> position = Position.deal("EightOff-v0", 1)
        >>> action = position.parse_move("3b")
        >>> position.describe(action)
        '8D from column 3 to cell b'
        >>> len(position.play(action).columns[2])
        5
    """

    __slots__ = ("_codes", "_variant")
    _codes: bytes
    _variant: Variant

    def __init__(self, *_: object) -> None:
        raise TypeError("use Position.deal, Position.parse or Position.from_observation")

    @staticmethod
    def deal(game: str | Variant, number: int, *, head_start: int = 0) -> Position:
        """A numbered deal, with the same cards as in Microsoft FreeCell, fc-solve and PySolFC.

        Args:
            game: A name such as "EightOff", an id such as "EightOff-v0", or a `Variant`.
            number: From 1 to 2**33 - 1.
            head_start: The rank, 0 to 12, up to which every suit starts at home.

        Raises:
            ValueError: The game is unknown, or a number is out of range.

        Example:
            >>> Position.deal("HalfCell", 617, head_start=2).foundations
            (2, 2, 2, 2)
        """
        variant = Variant.of(game)
        codes = np.empty(encoding.board_size(variant), np.int8)
        stateless.deal_codes(
            encoding.new_boards(variant),
            deal_number(number),
            head_start_rank(head_start),
            encoding.dealt_cells(variant),
            np.empty(DECK_SIZE, np.int16),
            codes,
        )
        return trusted_position(variant, codes.tobytes())

    @staticmethod
    def parse(game: str | Variant, text: str) -> Position:
        r"""Read a board as `str(position)`, the "ansi" view, fc-solve or a deal page writes it.

        Lines that begin with ":" or "Column 1:", one for each column, and rows under a line of
        column numbers, are read as they say. Unmarked lines are read if they are a fresh deal, in
        rows or columns. Otherwise they need their "Freecells:" line, and exactly one board that
        play can produce must fit them.

        The form is free:

        - aces as 1, tens as 10 or 0, any letter case, the suit first, and suit symbols;
        - "FC:" or "Cells:", and "Founds:" or "Decks:", with suits in any order;
        - any separators, "#" comments, and titles;
        - an empty cell, column or gap as "-", an empty field, or by alignment, and an empty
          column also as a blank line, if that makes the count exact;
        - JSON, with the columns under "tableau piles", and optionally "cells" and "foundations".

        A column that is taller than play could make it, or could become so, is refused.

        Args:
            game: A name, an id or a `Variant`. The text does not say the rules.
            text: A column to a line, each from its buried card to its top card, or the rows as
                they lie on the table. Lines that begin "Freecells:" and "Foundations:" hold the
                other cards.

        Raises:
            ValueError: The text is not one deck laid out for this game, or could be either of
                two boards. The message names the cause, and what to add.

        Example:
            >>> text = "Foundations: C-K D-K H-J S-K\nFreecells: KH\n: QH" + "\n:" * 7
            >>> Position.parse("HalfCell", text).cards_home
            50
        """
        variant = Variant.of(game)
        return _checked_position(variant, board_text.read_board(variant, text))

    @staticmethod
    def from_observation(game: str | Variant, observation: ArrayLike) -> Position:
        """Rebuild the position that an observation shows.

        Args:
            game: A name, an id or a `Variant`.
            observation: One observation of any kind, with no batch axis. "cards" does not show
                the order of piles, so it gives the `canonical()` position.

        Raises:
            ValueError: It has the wrong shape for this game, or does not show one deck.

        Example:
            >>> from solitaire_env import observe
            >>> position = Position.deal("EightOff", 1)
            >>> observations, masks = observe([position])
            >>> Position.from_observation("EightOff", observations[0]) == position
            True
        """
        variant = Variant.of(game)
        return _checked_position(variant, layouts.piles_in(variant, observation))

    @property
    def variant(self) -> Variant:
        """The rules."""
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
        return tuple(map(rank_of, self._codes[encoding.FOUNDATION_SLOTS]))

    @property
    def cards_home(self) -> int:
        """How many cards are on the foundations, from 0 to 52."""
        return sum(self.foundations)

    @property
    def is_won(self) -> bool:
        """Whether all 52 cards are home."""
        return rank_of(min(self._codes[encoding.FOUNDATION_SLOTS])) == 13

    def legal_actions(self) -> list[int]:
        """The legal actions, in ascending order. No help of an environment narrows them.

        Example:
            >>> len(Position.deal("EightOff", 1).legal_actions())
            33
        """
        return sorted(cards_carried(self))

    def safe_actions(self) -> list[int]:
        """The moves home that `auto_play` would make from here, in the order to play them.

        None of them can lose a game that could be won.

        Example:
            >>> position = Position.deal("HalfCell", 1, head_start=12)
            >>> len(position.safe_actions())
            4
        """
        actions = np.empty(DECK_SIZE, np.int16)
        count = stateless.safe_actions(*self._kernel_arguments(), actions)
        return list(actions[:count].tolist())

    def play(self, action: int) -> Position:
        """The position after an action. This one stays as it is.

        Args:
            action: One of `legal_actions()`.

        Raises:
            ValueError: The action is illegal or out of range. The message says why.

        Example:
            >>> Position.deal("EightOff", 1).play(1)
            Traceback (most recent call last):
            ValueError: action 1 is illegal: 6D does not go on 8S: columns build down in suit
        """
        action = checks.whole_number("action", action, 0, self._variant.num_actions - 1)
        after = np.empty(len(self._codes), np.int8)
        moves = np.empty(MAX_MOVES, np.int16)
        if not stateless.play_action(*self._kernel_arguments(), action, moves, after):
            raise ValueError(f"action {action} is illegal: {self._refusal(action)}")
        return trusted_position(self._variant, after.tobytes())

    def describe(self, action: int) -> str:
        """An action in words for people, with the reason if it is illegal.

        Piles are labelled as on the screen, where the eighth cell is i. `format_moves` writes
        for other programs, and calls it k.

        Args:
            action: Any action of this game.

        Raises:
            ValueError: The action is out of range.

        Example:
            >>> Position.deal("EightOff", 1).describe(8)
            'column 1 to cell a (not possible: cell a already holds 6S)'
        """
        return move_text.describe(self._table(), action, cards_carried(self))

    def parse_move(self, text: str) -> int:
        """The legal action for one move in standard notation.

        Args:
            text: A source and a destination, such as "3a" or "3 to a". Columns are 1 to 10,
                cells are a to g and then i or k, and h is home. A count of cards may follow, in
                hexadecimal: "25v2".

        Raises:
            ValueError: The text is not a move, the move is illegal, or its action carries another
                number of cards. The message says which.

        Example:
            >>> Position.deal("EightOff", 1).parse_move("1b")
            9
        """
        source, destination, cards = move_text.read_move(self._variant, text)
        action = self._variant.action(source, destination)
        carried = cards_carried(self).get(action)
        if carried is None:
            raise ValueError(f"{text.strip()} is illegal: {self._refusal(action)}")
        if cards not in (None, carried):
            raise ValueError(
                f"{text.strip()} is not one action: that move carries {carried} of the cards, not "
                f"{cards}; parse_moves reads a shorter run as several actions"
            )
        return action

    def action_for(self, text: str, mask: ArrayLike) -> int:
        """The action to send to an environment for an answer in text, such as a model's.

        Unless the text is one legal move, this returns action 0, which is never legal, so the
        environment counts the answer as an illegal action. A move to an empty cell or column that
        `prune_symmetric` hides becomes the same move to the one in the mask.

        Args:
            text: One move, as for `parse_move`, or as a final answer that `TextWrapper` reads.
            mask: The environment's mask of pair actions for this position.

        Returns:
            An action in the mask, or 0 if the text stands for none.

        Raises:
            ValueError: `text` is not a string, or `mask` is not one mask of this game.

        Example:
            >>> import gymnasium as gym
            >>> env = gym.make("HalfCell-v0", prune_symmetric=True)
            >>> _, info = env.reset(options={"deal": 1})
            >>> position, mask = env.unwrapped.position, info["action_mask"]
            >>> position.describe(position.action_for("1c", mask))
            '6S from column 1 to cell a'
            >>> position.action_for("I give up", mask)
            0
        """
        if not isinstance(text, str):
            raise ValueError(f"expected text, not {type(text).__name__}")
        allowed, size = np.asarray(mask), self._variant.num_actions
        if allowed.shape != (size,) or not np.isin(allowed, (0, 1)).all():
            raise ValueError(
                f"a mask of this game is {size} zeros and ones, not {reprlib.repr(mask)} "
                f"with shape {allowed.shape}"
            )
        try:
            action = self.parse_move(text)
        except ValueError:
            try:
                (move,) = read_answer(text)
                action = answered_action(self, move, range(self._variant.piles + 1))
            except ValueError:
                return _NEVER_LEGAL
        alike = [action, *move_text.twins(self._variant, self._piles(), action)]
        return next((each for each in alike if allowed[each]), _NEVER_LEGAL)

    def prompt(self) -> str:
        """The rules, the notation and the board, as a task for a language model.

        `TextWrapper` adds an environment's helps to it, and reads the answers.

        Example:
            >>> "Column 1: JD KD 2S 4C 3S 6D" in Position.deal("EightOff", 1).prompt()
            True
        """
        return write_prompt(self._variant, self._piles())

    def canonical(self) -> Position:
        """This position with its columns and cells sorted: a key that ignores their order.

        Example:
            >>> start = Position.deal("HalfCell", 1)
            >>> one, other = (start.play(start.parse_move(move)) for move in ("1a", "1b"))
            >>> one == other, one.canonical() == other.canonical()
            (False, True)
        """
        piles = self._piles()
        columns, cells = sorted(piles.columns, reverse=True), sorted(piles.cells, reverse=True)
        ordered = encoding.Piles(tuple(columns), tuple(cells), piles.foundations)
        return trusted_position(self._variant, encoding.encode_unchecked(self._variant, ordered))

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
        raise ValueError(f"expected a Position, not {type(value).__name__} {reprlib.repr(value)}")
    if variant is not None and value.variant is not variant and value.variant != variant:
        raise ValueError(f"the position is under other rules: {value.variant}, not {variant}")
    return value


def stack_codes(positions: list[Position]) -> Array:
    """The "board" observations of positions under the same rules."""
    joined = bytearray().join([position._codes for position in positions])
    return np.frombuffer(joined, np.int8).reshape(len(positions), -1)


def answered_action(position: Position, move: AnswerMove, places: Sequence[int]) -> int:
    """The legal action for a move of an answer, whose piles stand at `places`, or why not."""
    source, destination, count = move_text.read_move(position.variant, move.notation)
    source, destination = places[source], places[destination]
    action, piles = position.variant.action(source, destination), position._piles()
    if (carried := cards_carried(position).get(action)) is None:
        raise ValueError(position._refusal(action))
    moved = tuple(map(card_name, piles.cards_in(source)[-carried:]))
    beneath = piles.cards_in(destination) if destination < position.variant.piles else ()
    is_misnamed = move.cards != moved[: len(move.cards)] or count not in (None, carried)
    if is_misnamed or move.onto not in ("", *map(card_name, beneath[-1:])):
        raise ValueError(f"that move would be {position.describe(action)}")
    return action


def cards_carried(position: Position) -> dict[int, int]:
    """How many cards each legal action moves."""
    actions, counts = np.empty(MAX_MOVES, np.int16), np.empty(MAX_MOVES, np.int16)
    listed = stateless.legal_moves(*position._kernel_arguments(), actions, counts)
    return dict(zip(actions[:listed].tolist(), counts[:listed].tolist(), strict=True))
