"""Solutions in standard notation: fc-solve's dialect, and that of the solution catalogues."""

import re
from collections.abc import Iterable

from solitaire_env import checks
from solitaire_env.game import move_text
from solitaire_env.game.board_text import plain_lines, split_words
from solitaire_env.game.cards import CELL_LABELS
from solitaire_env.game.position import Position, cards_carried, require_position
from solitaire_env.game.supermoves import expand

DIALECTS = ("fc-solve", "catalogue")
_MOVE = re.compile(r"((?:10|[1-9a-ik]){2})(?:v([0-9a-f]+))?")
_MOVE_AT_START = re.compile(r"(?!\d{3})[0-9][1-9a-ik]|[a-ik][0-9]|[a-ik]h$")
_FC_SOLVE_STATUS = re.compile(r"-=-=|THIS GAME IS|TOTAL NUMBER|THIS SCAN|I COULD NOT|ITERATIONS C")
_MOVES_PER_LINE = 10


def format_moves(position: Position, actions: Iterable[int]) -> str:
    """Actions from `position`, in fc-solve's dialect."""
    variant, words = require_position(position).variant, []
    for action in actions:
        after = position.play(action)
        word, count = move_text.write_pair(variant, action), cards_carried(position)[action]
        if count > 1 and not position._piles().cards_in(variant.pair(action)[1]):
            word += f"v{count:x}"
        words.append(word.replace(CELL_LABELS[7], "k"))
        position = after
    starts = range(0, len(words), _MOVES_PER_LINE)
    return "".join(" ".join(words[start : start + _MOVES_PER_LINE]) + "\n" for start in starts)


def parse_moves(position: Position, text: str, dialect: str | None = None) -> list[int]:
    """The actions that a written solution stands for, from `position`.

    With no `dialect`, a text that does not show its own is read in the one that gets further.
    """
    require_position(position)
    if dialect is not None:
        checks.one_of("dialect", dialect, DIALECTS)
    words, is_fc_solve = _words(text)
    dialects = [dialect] if dialect else DIALECTS[:1] if is_fc_solve else DIALECTS
    readings = [_Reading(position, words, each) for each in dialects]
    best = max(readings, key=lambda reading: (reading.moves_played, reading.position.is_won))
    if best.fault:
        raise ValueError(best.fault)
    return best.actions


def _words(text: str) -> tuple[list[str], bool]:
    """The moves as written, and whether they are surely fc-solve's."""
    words: list[str] = []
    titles: list[str] = []
    is_fc_solve = False
    for _, line in plain_lines(text):
        if _FC_SOLVE_STATUS.match(line.lstrip("\"'")):
            is_fc_solve = True
            continue
        found = split_words(line.lower())
        is_title = not words and _is_title(found)
        if any(map(str.isalnum, line)):
            (titles if is_title else words).extend(found)
    if titles and not words:
        if is_fc_solve:
            raise ValueError("fc-solve's moves must be in standard notation; run it with -m -snx")
        words = titles  # A title with nothing under it is not an empty solution.
    return words, is_fc_solve or any(map(_is_counted_move, words))


def _is_title(words: list[str]) -> bool:
    has_long_word = any(len(word) > 3 for word in words)
    return has_long_word and not (
        _MOVE_AT_START.match(words[0]) or any(map(_is_counted_move, words))
    )


def _is_counted_move(word: str) -> bool:
    return "v" in word and bool(_MOVE.fullmatch(word))


class _Reading:
    """The moves played in one dialect, up to the first that cannot be."""

    def __init__(self, position: Position, words: list[str], dialect: str) -> None:
        self.position, self._is_catalogue = position, dialect == "catalogue"
        self.actions: list[int] = []
        self.moves_played, self.fault = 0, ""
        for number, word in enumerate(words, 1):
            try:
                self._play(self._actions_for(word))
            except ValueError as error:
                self.fault = f"move {number} ({word[:20]}) cannot be played: {error}"
                return
            if self._is_catalogue:
                self._play(self.position.safe_actions())
            self.moves_played = number

    def _actions_for(self, word: str) -> list[int]:
        position, variant = self.position, self.position.variant
        match = _MOVE.fullmatch(word)
        source, destination = move_text.read_pair(variant, match[1] if match else word)
        carried = cards_carried(position._with_supermoves())
        count = carried.get(variant.action(source, destination), 1)
        if match and match[2]:
            count = int(match[2], 16)
        elif destination < variant.columns and not position.columns[destination]:
            if self._is_catalogue:
                run = move_text.top_run(variant, position._piles().cards_in(source))
                count = min(len(run), position.cells.count(0) + 1)
            elif variant.empty_column == "any":  # A run from a king has only one length.
                count = 1
        return expand(position, source, destination, count)

    def _play(self, actions: list[int]) -> None:
        for action in actions:
            self.position = self.position.play(action)
        self.actions += actions
