"""Tables for a terminal, for the docs and for a paper."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from solitaire_env import files
from solitaire_env.checks import printable

TABLE_SUFFIXES = (".csv", ".md", ".tex")
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # After \\ they would be arguments.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}


@dataclass(frozen=True)
class Figures:
    """A cell as people read it, and its exact numbers by what each adds to the heading in CSV."""

    text: str
    numbers: Mapping[str, float | None]

    def __str__(self) -> str:
        return self.text


Row: TypeAlias = Mapping[str, str | Figures]


def number(value: float | None, style: str) -> Figures:
    return Figures("-" if value is None else format(value, style), {"": value})


def span(low: float, high: float, style: str) -> Figures:
    return Figures(f"{low:{style}} to {high:{style}}", {" low": low, " high": high})


def format_table(rows: Sequence[Row]) -> str:
    """The rows' keys are the headings. Columns of figures are set flush right."""
    columns = []
    for cells in zip(*_lines(rows), strict=True):
        width, is_figures = max(map(len, cells)), _is_figures(cells)
        columns.append([cell.rjust(width) if is_figures else cell.ljust(width) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def markdown_table(rows: Sequence[Row]) -> str:
    """Cells may hold markup. Pass a user's text through `markdown_text`."""
    headings, *body = _lines(rows)
    return "\n".join(
        f"| {' | '.join(line)} |" for line in (headings, ["---"] * len(headings), *body)
    )


def markdown_text(text: str) -> str:
    # An underscore within a word is no markup, and is common in names.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def latex_table(rows: Sequence[Row]) -> str:
    """A `tabular` that needs no package."""
    lines = _lines(rows)
    columns = "".join("r" if _is_figures(cells) else "l" for cells in zip(*lines, strict=True))
    headings, *body = (" & ".join(map(_latex_text, line)) + r" \\" for line in lines)
    rule = r"\hline"
    parts = [rf"\begin{{tabular}}{{{columns}}}", rule, headings, rule, *body, rule]
    return "\n".join([*parts, r"\end{tabular}"])


def csv_table(rows: Sequence[Row]) -> str:
    """Figures are exact, with rates from 0 to 1."""
    records: list[dict[str, str | float | None]] = [{} for _ in rows]
    for row, record in zip(rows, records, strict=True):
        for heading, cell in row.items():
            if isinstance(cell, Figures):
                record |= {heading + part: value for part, value in cell.numbers.items()}
            else:  # A spreadsheet would run text that begins as a formula does.
                record[heading] = re.sub(r"^(?=\s*[-+=@].)", "'", printable(cell))
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def write_tables(path: Path, tables: Sequence[Sequence[Row]]) -> None:
    """In the format that the path's ending names. A CSV file holds only the first."""
    if path.suffix.lower() == ".csv":
        return files.write_atomically(path, csv_table(tables[0]))
    write = latex_table if path.suffix.lower() == ".tex" else _plain_markdown_table
    return files.write_atomically(path, "\n\n".join(map(write, tables)) + "\n")


def _plain_markdown_table(rows: Sequence[Row]) -> str:
    return markdown_table([{key: markdown_text(str(row[key])) for key in row} for row in rows])


def _latex_text(text: str) -> str:
    escaped = text.translate(str.maketrans(_LATEX))
    return re.sub(r"-(?=-)", "-{}", escaped)  # Two hyphens would make a dash.


def _lines(rows: Sequence[Row]) -> list[list[str]]:
    return [list(rows[0]), *([printable(str(cell)) for cell in row.values()] for row in rows)]


def _is_figures(column: Sequence[str]) -> bool:
    return all(cell[:1] in "0123456789<+-" for cell in column[1:]) and set(column[1:]) != {"-"}
