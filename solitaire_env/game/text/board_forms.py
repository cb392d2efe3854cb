"""Boards from screens and in JSON, rewritten as lines with headers."""

import json
import re
import textwrap
from typing import Any

from solitaire_env.game.text.plain_text import plain_lines

_JSON_OBJECT = re.compile(r'^[^\w#\n{]*({\s*"[^"]{0,80}"\s*:.*)', re.M | re.S)
_JSON_COLUMNS = ("tableau piles", "tableau", "columns")  # the first is Solvitaire's
_LISTS = re.compile(r"\[\s*((?:\[[^][]*\][\s,]*)+)\]")
_OUR_TOP = re.compile(r"^ *((?:[A-GI] +)*)H +H +H +H\n(.*)", re.M)
# Without -p, fc-solve underlines its cells, four to a line, and draws a rule over each column.
_FC_SOLVE_TOP = re.compile(
    r"^(.{0,40}?)((?: ?[CDHS]-\w\w?){4})\n(?:---.*\n(?:(.*)\n---.*\n)?)?\n{0,4}( --(?:  --)+)$",
    re.M,
)


def board_lines(text: str) -> list[str]:
    """The plain lines of a board in any form."""
    lines = plain_lines(text)
    if found := _JSON_OBJECT.search(text):
        return plain_lines(_from_json(found[1]))
    text = textwrap.dedent("".join(f"{line}\n" for line in lines))
    text = _OUR_TOP.sub(_from_our_screen, _FC_SOLVE_TOP.sub(_from_fc_solve_screen, text))
    return _LISTS.sub(_one_list_to_a_line, text).splitlines()


def _one_list_to_a_line(lists: re.Match[str]) -> str:
    inner = re.findall(r"\[([^]]*)", lists[1])
    return "\n".join(" ".join(each.split()) or "-" for each in inner)


def _from_our_screen(top: re.Match[str]) -> str:
    """The "ansi" view has its cells and foundations on one line, under their labels."""
    words, cells = top[2].split(), len(top[1].split())
    return f"FC: {' '.join(words[:cells])}\nFOUNDS: {' '.join(words[cells:])}"


def _from_fc_solve_screen(top: re.Match[str]) -> str:
    cells = f" {top[1][:16]:16}{top[3] or ''}".rstrip()
    numbers = "".join(f"{number:>3} " for number in range(1, top[4].count("--") + 1))
    return f"FC:{cells}\nFOUNDS: {top[2]}" + "\n" * (top[0].count("\n") - 1) + numbers


def _from_json(text: str) -> str:
    try:
        content = json.loads(text[: text.rfind("}") + 1])
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the board is not valid JSON: {error}") from None
    lines = []
    for key, value in content.items():
        if key.lower() in _JSON_COLUMNS and isinstance(value, list):
            lines += [f": {_words(column)}" for column in value]
        elif key.lower() in ("cells", "freecells", "foundations"):
            lines.append(f"{key}: {_words(value)}")
    if not any(line.startswith(":") for line in lines):
        raise ValueError('a board in JSON needs its columns as a list under "tableau piles"')
    return "\n".join(lines)


def _words(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{suit}-{rank}" for suit, rank in value.items()]
    return " ".join(str(each or "-") for each in (value if isinstance(value, list) else [value]))
