"""A position as a task for a language model. Published scores depend on its exact words."""

from collections.abc import Iterable

from solitaire_env.game.cards import CELL_LABELS, SUIT_LETTERS, card_code, card_name
from solitaire_env.game.encoding import Piles
from solitaire_env.game.variants import Variant


def write_prompt(variant: Variant, piles: Piles, rules: Iterable[str] = (), news: str = "") -> str:
    """`rules` are added to the game's own, and `news` stands below the board."""
    first = "3a" if variant.cells else "34"
    parts = [
        "You are playing a solitaire of the FreeCell family, with all 52 cards face up. "
        "Win by moving every card home.",
        "\n".join(["Rules:", *(f"- {rule}" for rule in [*_rules(variant), *rules])]),
        _notation(variant),
        _board(piles),
        news,
        # The example stands outside the tag, so that an echo of the prompt plays nothing.
        f"Write one move, such as {first}, or several in order, such as {first} 2h, and end your "
        "reply with them in the form <answer>YOUR MOVES</answer>.",
    ]
    return "\n\n".join(filter(None, parts))


def _rules(variant: Variant) -> list[str]:
    free = "the last card of a column" + ", or a card in a cell," * bool(variant.cells)
    parent = "the same suit" if variant.build == "suit" else "the other colour"
    rules = [
        "A card is a rank (A 2 3 4 5 6 7 8 9 T J Q K, from low to high) and a suit (C and S are "
        "black, D and H are red).",
        f"Only {free} is free to move.",
        "A free card may go home if it is the next of its suit, from A up to K. It stays there.",
        f"A free card may go onto a column's last card that is one rank higher and of {parent}.",
        f"{'Any free card' if variant.empty_column == 'any' else 'Only a K'} may go to an empty "
        "column.",
    ]
    if variant.cells:
        rules.append("A column's last card may go to an empty cell. A cell holds one card.")
    return [*rules, _runs(variant, parent), "The game is lost when no move is left."]


def _runs(variant: Variant, parent: str) -> str:
    takes_any = variant.empty_column == "any"
    if not variant.supermoves or not (variant.cells or takes_any):
        return "Cards move one at a time."
    factors = ["(empty cells + 1)"] * bool(variant.cells) + ["2^(other empty columns)"] * takes_any
    if not takes_any:
        to_empty = "To an empty column, the run must begin with a K."
    elif variant.cells:
        to_empty = "A move to an empty column takes the longest run that this allows."
    else:
        to_empty = "A move to an empty column takes only one card."
    return (
        "Cards at the end of a column are a run if each is one rank lower than the card before it "
        f"and of {parent}. A run, or its end, goes to another column in one move if it has at most "
        f"{' * '.join(factors)} cards, and is written like the move of one card. {to_empty}"
    )


def _notation(variant: Variant) -> str:
    cells = f", a cell's letter ({' '.join(CELL_LABELS[: variant.cells])})" * bool(variant.cells)
    examples = "3a moves the last card of column 3 to cell a, " * bool(variant.cells)
    return (
        "A move is written as its source and then its destination, in lower case. Each is a "
        f"column's number (1 to {variant.columns}){cells}, or h for home. So {examples}34 moves "
        "from column 3 to column 4, and 2h moves the last card of column 2 home."
    )


def _board(piles: Piles) -> str:
    home = (
        f"{SUIT_LETTERS[suit]} " + (f"up to {card_name(card_code(rank, suit))}" if rank else "none")
        for suit, rank in enumerate(piles.foundations)
    )
    lines = ["The position, with each column's free card last:", f"Home: {', '.join(home)}"]
    for label, card in zip(CELL_LABELS, piles.cells, strict=False):
        lines.append(f"Cell {label}: {card_name(card) if card else 'empty'}")
    for number, column in enumerate(piles.columns, 1):
        lines.append(f"Column {number}: {' '.join(map(card_name, column)) or 'empty'}")
    return "\n".join(lines)
