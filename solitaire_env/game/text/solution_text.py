"""Solutions in standard notation: fc-solve's dialect, and that of the solution catalogues."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from typing import Literal, NamedTuple, get_args

from solitaire_env import checks
from solitaire_env.game.cards import EIGHTH_CELL, FC_SOLVES_EIGHTH_CELL
from solitaire_env.game.position import Position, cards_carried, require_position
from solitaire_env.game.supermoves import expand
from solitaire_env.game.text import move_text
from solitaire_env.game.text.solution_words import written_moves

Dialect = Literal["fc-solve", "catalogue"]
DIALECTS: tuple[Dialect, ...] = get_args(Dialect)
_MOVES_PER_LINE = 10
_MOST_TRIES = 40_000  # moves played in the search for counts that were left out


class Reading(NamedTuple):
    """Written moves, played up to a win or to the first that cannot be."""

    position: Position
    actions: list[int]
    played: int  # how many of the written moves
    left_over: int = 0  # how many follow the win
    fault: str = ""

    @property
    def note(self) -> str:
        return f"The game is won at move {self.played}, with {self.left_over} more left over."


def format_moves(position: Position, actions: Iterable[int]) -> str:
    """Write actions in standard notation, as `fc-solve -m -snx` does, ten to a line.

    A move is a source and a destination: columns from 1, cells from a, and h for home. The
    eighth cell is k, as in fc-solve. A run that goes to an empty column gets "v" and its length
    in hexadecimal. `parse_moves(position, text, "fc-solve")` gives the actions back.

    Args:
        position: Where the first action is played.
        actions: Legal actions, in order.

    Raises:
        ValueError: An action is illegal where it is played.

    Example:
        >>> from solitaire_env import Position
        >>> print(format_moves(Position.deal("EightOff", 1), [9, 32]), end="")
        1b 2k
    """
    variant, words = require_position(position).variant, []
    for action in checks.listed("actions", actions):
        after = position.play(action)
        word, count = move_text.write_pair(variant, action), cards_carried(position)[action]
        if count > 1 and not position._piles().cards_in(variant.pair(action)[1]):
            word += f"v{count:x}"
        words.append(word.replace(EIGHTH_CELL, FC_SOLVES_EIGHTH_CELL))
        position = after
    starts = range(0, len(words), _MOVES_PER_LINE)
    return "".join(" ".join(words[start : start + _MOVES_PER_LINE]) + "\n" for start in starts)


def parse_moves(position: Position, text: str, dialect: Dialect | None = None) -> list[int]:
    """Read a written solution as the actions that it stands for.

    Titles, labels, move numbers and `#` comments are passed over, and fc-solve's output is read
    with `-m` or `-sam`. Its `-sn` leaves out the counts, so such moves are accepted only with
    counts that win. A title that holds a move is an error; begin it with `#`. Reading ends
    at a win.

    Args:
        position: Where the first move is played.
        text: Moves in standard notation, such as "3a 35v2 ah".
        dialect: In "fc-solve", every move is written out. In "catalogue", safe moves home are
            left out, and a move to an empty column takes the whole run. With None, a text that
            does not show its dialect is read in the one in which its moves can be played.

    Returns:
        Legal actions. A written move becomes several if it carries fewer cards than one would.

    Raises:
        ValueError: A move cannot be read or played. The message has its number and the reason.

    Example:
        >>> from solitaire_env import Position
        >>> parse_moves(Position.deal("EightOff", 1), "Solution: 1b 2k")
        [9, 32]
    """
    return read_solution(position, text, dialect).actions


def read_solution(position: Position, text: str, dialect: Dialect | None) -> Reading:
    require_position(position)
    if dialect is not None:
        checks.one_of("dialect", dialect, DIALECTS)
    words, is_fc_solve, numbers_above = written_moves(text)
    has_counts = any(re.fullmatch(r"\d+v\w", word) for word in words)
    for number in sorted(set(numbers_above)):
        if not position.is_won and not _read(position, [number], "fc-solve").fault:
            raise ValueError(
                f"move 1 is in doubt: {number} stands in a title, but could be played; "
                "begin a title with '#', and write moves without other words"
            )
    dialects = [dialect] if dialect else DIALECTS[:1] if is_fc_solve or has_counts else DIALECTS
    best = max(
        (_read(position, words, each) for each in dialects),
        key=lambda reading: (not reading.fault, reading.played, reading.position.is_won),
    )
    if not best.fault:
        return best
    if dialect == "catalogue" or has_counts:
        raise ValueError(best.fault)
    if (actions := _win_without_counts(position, words)) is not None:
        return Reading(reduce(Position.play, actions, position), actions, len(words))
    raise ValueError(best.fault + "; if fc-solve ran with -sn, use -snx" * is_fc_solve)


def _read(position: Position, words: list[str], dialect: Dialect) -> Reading:
    actions: list[int] = []
    for played, word in enumerate(words):
        if position.is_won:
            return Reading(position, actions, played, left_over=len(words) - played)
        try:
            move = move_text.read_move(position.variant, word)
            own = expand(position, move.source, move.destination, _count(position, move, dialect))
        except ValueError as error:
            fault = f"move {played + 1} ({word[:20]}) cannot be played: {error}"
            return Reading(position, actions, played, fault=fault)
        position = reduce(Position.play, own, position)
        safe = position.safe_actions() if dialect == "catalogue" else []
        position = reduce(Position.play, safe, position)
        actions += own + safe
    return Reading(position, actions, len(words))


def _count(position: Position, move: move_text.Move, dialect: Dialect) -> int:
    """How many cards a written move carries."""
    variant = position.variant
    if move.cards is not None:
        return move.cards
    if _is_to_empty_column(position, move):
        if dialect == "catalogue":
            return min(_run_length(position, move), position.cells.count(0) + 1)
        if variant.empty_column == "any":  # A run from a king has only one length.
            return 1
    action = variant.action(move.source, move.destination)
    return cards_carried(position._with_supermoves()).get(action, 1)


def _is_to_empty_column(position: Position, move: move_text.Move) -> bool:
    return move.destination < position.variant.columns and not position.columns[move.destination]


def _run_length(position: Position, move: move_text.Move) -> int:
    return len(move_text.top_run(position.variant, position._piles().cards_in(move.source)))


def _win_without_counts(start: Position, words: list[str]) -> list[int] | None:
    """`fc-solve -sn` leaves out how many cards go to an empty column. Find counts that win."""
    reached: dict[Position, list[int]] = {start: []}  # by the moves so far, and with which actions
    tries = 0
    for word in words:
        if (tries := tries + len(reached)) > _MOST_TRIES:
            return None
        reached = {
            reduce(Position.play, actions, position): earlier + actions
            for position, earlier in reached.items()
            for actions in _ways_to_play(position, word)
        }
    return next((actions for position, actions in reached.items() if position.is_won), None)


def _ways_to_play(position: Position, word: str) -> Iterator[list[int]]:
    with suppress(ValueError):
        move = move_text.read_move(position.variant, word)
        counts: Iterable[int] = [_count(position, move, "fc-solve")]
        if _is_to_empty_column(position, move):
            counts = range(1, _run_length(position, move) + 1)
        for count in counts:
            with suppress(ValueError):
                yield expand(position, move.source, move.destination, count)
