"""Tables for a terminal and for the docs."""

from collections.abc import Mapping, Sequence


def format_table(rows: Sequence[Mapping[str, str]]) -> str:
    """The rows' keys are the headings. Columns of figures are set flush right."""
    lines = [list(rows[0]), *([printable(cell) for cell in row.values()] for row in rows)]
    columns = []
    for cells in zip(*lines, strict=True):
        width = max(map(len, cells))
        is_figures = all(cell[:1] in "0123456789<-" for cell in cells[1:])
        columns.append([cell.rjust(width) if is_figures else cell.ljust(width) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def printable(text: str) -> str:
    """Text from a user, which must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def markdown_table(rows: Sequence[Mapping[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
