"""The moves of a written solution, apart from all that stands around them."""

import re
from typing import NamedTuple

from solitaire_env.game.text.move_text import PILE, join_pairs
from solitaire_env.game.text.plain_text import plain_lines, split_words

# No card goes from cell to cell or back from home, so "be", "if" and "he" are no moves.
_MOVE = rf"(?!h|[a-k][a-gik])(?:{PILE}){{2}}(?:v[0-9a-f])?"
_COMMENT = re.compile(r"#(?!\d+:).*|^```.*|^[-*] ")  # with Markdown. "Game #100: 72 63" holds none.
_NUMBERING = re.compile(r"(?<!\S)(?:(?:move|step) |\()?(\d{1,6})[.):](?!\d)|^(\d{1,6})[,;\t]")
_LABEL = re.compile(r".*[:=]|\W*(?:solution|moves)\b")
_DATE = re.compile(r"\b(?:\d\d?[-/.]){2}\d{4}\b|\b\d{4}(?:[-/.]\d\d?){2}\b")
_FIGURE = re.compile(
    r"\b(?:(?:game|deal|seed|number|no)\W{0,3}\d+|\d+(?:[:.]\d+)+"
    r"|\d+ ?(?:moves|steps|:)|\d{4,10}\b)"
)

_FC_SOLVE_STATUS = re.compile(r"-=-=|this game is|total number|this scan|i could not|iterations c")
_FC_SOLVE_PILE = r"(stack \d|freecell [0-7]|the foundations)"
_FC_SOLVE_SENTENCE = re.compile(
    rf"move (?:a|(\d\d?)) cards? from {_FC_SOLVE_PILE} to {_FC_SOLVE_PILE}"
)
_FC_SOLVE_PILES = (  # It counts from 0.
    {f"stack {number}": str(number + 1) for number in range(10)}
    | {f"freecell {number}": cell for number, cell in enumerate("abcdefgk")}
    | {"the foundations": "h"}
)


class Written(NamedTuple):
    moves: list[str]
    is_fc_solve: bool  # surely, by its status lines or its sentences
    numbers_above: list[str]  # those in titles that could be moves


def written_moves(text: str) -> Written:
    lines = [line.lower().strip().strip("\"',;") for line in plain_lines(text)]
    lines = [_COMMENT.sub("", line).strip() for line in lines]
    is_output = any(map(_FC_SOLVE_STATUS.match, lines))
    if sentences := list(filter(None, map(_FC_SOLVE_SENTENCE.fullmatch, lines))):
        return Written(list(map(_in_notation, sentences)), True, [])
    if is_output and lines.count("=" * 20) > 1:  # Boards stand between the moves.
        lines = [line for line in lines if line.startswith("move:")] or ["no moves"]
    elif is_output and any(line.startswith("iteration:") for line in lines):
        lines = lines[next((n for n, line in enumerate(lines) if line.startswith("-=-=")), 0) :]
    lines = [
        line for line in lines if re.search(r"[^\W_]", line) and not _FC_SOLVE_STATUS.match(line)
    ]
    moves, titles = _moves_and_titles(_without_numbering(lines))
    if lines and not moves:
        if is_output:
            raise ValueError("fc-solve's output holds no moves; run it with -m -snx")
        moves = split_words(" ".join(lines))  # A title with nothing under it is no empty solution.
    return Written(moves, is_output, [word for word in titles if word != str(len(moves))])


def _in_notation(sentence: re.Match[str]) -> str:
    count = f"v{int(sentence[1]):x}" if sentence[1] else ""
    return _FC_SOLVE_PILES[sentence[2]] + _FC_SOLVE_PILES[sentence[3]] + count


def _without_numbering(lines: list[str]) -> list[str]:
    """Drop "1.", "2." and so on. No move is written "1", so they cannot be moves."""
    numbers = [int("".join(found)) for line in lines for found in _NUMBERING.findall(line)]
    if numbers not in ([*range(1, len(numbers) + 1)], [*range(len(numbers))]):
        return lines
    return [_NUMBERING.sub(" ", line) for line in lines]


def _moves_and_titles(lines: list[str]) -> tuple[list[str], list[str]]:
    """Every word but those of titles and labels, and the numbers in titles that look like moves."""
    moves: list[str] = []
    numbers = []
    for line in lines:
        line = _DATE.sub("date", line)
        label = found[0] if (found := _LABEL.match(line)) else ""
        words, named = _words(line[len(label) :]), _moves_in(line)
        is_title = not moves and all(map(str.isdigit, named)) and not line.startswith(tuple(named))
        if is_title and (_is_figure(label, words) or _is_prose(line, words)):
            numbers += named
        elif moves and _is_figure(label, words):
            moves.append(line)  # It could be a move or a count, so it is refused before a win.
        else:
            words = _words(line) if _moves_in(label) else words
            moves += [move for word in words for move in _split(word) or [word]]
    return moves, numbers


def _is_figure(label: str, words: list[str]) -> bool:
    """Such as "Moves: 86"."""
    is_number = len(words) == 1 and words[0].isdigit()
    return bool(label) and is_number and not re.search(r"\b(solution|move)\b", label)


def _is_prose(line: str, words: list[str]) -> bool:
    has_word = re.search(r"[^\W\d]{4}|[^\W\d]\W*:", line)
    return bool(has_word) and not (words and all(map(_split, words)))


def _words(text: str) -> list[str]:
    words = split_words(re.sub("-+>", " ", join_pairs(text)))
    return [word.removesuffix(".") or word for word in words]


def _moves_in(prose: str) -> list[str]:
    return [move for word in _words(_FIGURE.sub(" ", prose)) for move in _split(word.strip("*:?"))]


def _split(word: str) -> list[str]:
    """The moves that a word consists of, if it does."""
    moves = re.findall(_MOVE, word)
    return moves if "".join(moves) == word else []
