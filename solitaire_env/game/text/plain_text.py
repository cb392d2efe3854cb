"""Text as people type and paste it, reduced to what the readers of boards and moves need."""

import re
import unicodedata

from solitaire_env.files import MAX_TEXT_BYTES
from solitaire_env.game.cards import SUIT_LETTERS, SUIT_SYMBOLS

WORD = re.compile(r"[\w*.:=?-]+")  # All else separates.
_STYLES = re.compile(
    r"\x1b\[[0-9;]*m|[\ufe0e\ufe0f]|\*\*(\w[^*\n]{0,80})\*\*"
)  # colour, emoji, bold
_SPELLINGS = str.maketrans(
    SUIT_SYMBOLS + "♧♢♡♤\u2010\u2011\u2012\u2013\u2014\u2212", SUIT_LETTERS * 2 + "-" * 6
)


def plain_lines(text: str) -> list[str]:
    """The lines in capitals. Blank ones and indentation stay, as they can stand for empty piles."""
    if not isinstance(text, str):
        raise ValueError(f"expected text, not {type(text).__name__}")
    if len(text) > MAX_TEXT_BYTES:
        raise ValueError("the text is larger than 1 MB, too large to be a board or moves")
    if "\0" in text:
        raise ValueError("the text holds NULs, as UTF-16 without its mark does; save it as UTF-8")
    text = unicodedata.normalize("NFKC", _STYLES.sub(r"\1", text)).translate(_SPELLINGS)
    return [line.rstrip(" ") for line in text.upper().splitlines()]


def split_words(line: str) -> list[str]:
    return WORD.findall(line)
