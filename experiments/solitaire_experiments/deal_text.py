"""Sets of deals, as they are written on a command line."""

import re
import reprlib

from solitaire_env.game.deals import SET_NAMES, DealSet, listed_deals

_MOST_LISTED = 10_000_000
_PART = re.compile(r"\s*(0|[1-9][0-9_]{0,20})(?:\s*[-\u2013]\s*([0-9][0-9_]{0,20}))?\s*")
_THOUSANDS = re.compile(r"(?<![0-9_])[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9_])")
_BETWEEN_RANGES = re.compile(r"(-[0-9]+),(?=[0-9]+-)")  # As one number, it would have two dashes.


def parse_deals(text: str) -> str | DealSet:
    """A set's name, or numbers and inclusive ranges with commas between: "1-100, 617"."""
    if text in SET_NAMES:
        return text
    spaced = _BETWEEN_RANGES.sub(r"\1, ", text)
    if doubt := _THOUSANDS.search(spaced):
        joined = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), spaced)
        listed = re.sub(", *", ", ", text)
        raise ValueError(
            f"the comma in {doubt[0]} could mark thousands or separate deals; for one number, "
            f'write "{joined}", and for a list, put a space after the comma: "{listed}"'
        )
    parts = []
    for part in text.split(","):
        match = _PART.fullmatch(part)
        if match is None:
            raise ValueError(
                f"deals must be {', '.join(SET_NAMES)}, or numbers and ranges such as 1-100 or "
                f'"1-100, 617" (in quotes), not {reprlib.repr(text)}'
            )
        first, last = (int(number.replace("_", "")) for number in (match[1], match[2] or match[1]))
        if last < first:
            raise ValueError(f"the range of deals {part.strip()} is empty; put the lower end first")
        parts.append(listed_deals(range(first, last + 1)))
    if len(parts) == 1:
        return parts[0]
    if sum(map(len, parts)) > _MOST_LISTED:
        raise ValueError(f"a list of deals may hold {_MOST_LISTED:,}; give one range instead")
    return tuple(deal for part in parts for deal in part)
