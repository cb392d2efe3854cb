"""Tables for a terminal, for the docs and for a paper."""

import csv
import io
import re
import unicodedata
import warnings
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
    '"': r"\texttt{\char34}",
}
# What pdflatex sets with no package. It stops at any other character past ASCII.
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENT_COMMANDS = dict(zip(_ACCENTS, "`'^~=u.\"rHvc", strict=True))
_SAFE = "ßæÆøØœŒłŁ°\u2013\u2014\u2018\u2019“”…"
_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"""
_MATH = {"±": r"\pm", "·": r"\cdot", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "→": r"\to"}
_MATH |= {"∞": r"\infty", "µ": r"\mu", "²": "^2", "³": "^3", "\u00d7": r"\times", "\u2212": "-"}
for _name in _GREEK.split():
    _letter = unicodedata.lookup(f"GREEK SMALL LETTER {_name.replace('ambda', 'amda')}")
    _MATH[_letter if _name.islower() else _letter.upper()] = "\\" + _name
_LATEX |= {character: f"${command}$" for character, command in _MATH.items()}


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
    columns = "".join(map(_latex_column, zip(*lines, strict=True)))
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
    if path.suffix.lower() == ".tex":
        return files.write_atomically(path, "\n\\bigskip\n".join(map(_fitted_latex_table, tables)))
    return files.write_atomically(path, "\n\n".join(map(_plain_markdown_table, tables)) + "\n")


def _fitted_latex_table(rows: Sequence[Row]) -> str:
    """Most are wider than a page, so they shrink to fit where graphicx is loaded."""
    shrink = r"\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi"
    return (
        f"\\noindent\\sbox0{{%\n{latex_table(rows)}}}%\n"
        f"\\ifdefined\\resizebox{shrink}\\fi\\usebox0\n"
    )


def _plain_markdown_table(rows: Sequence[Row]) -> str:
    return markdown_table([{key: markdown_text(str(row[key])) for key in row} for row in rows])


def _latex_column(cells: Sequence[str]) -> str:
    is_prose = any(len(cell) > 50 and " " in cell for cell in cells)
    return "p{18em}" if is_prose else "r" if _is_figures(cells) else "l"


def _latex_text(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", text)))
    escaped = re.sub(r"(?<!\S)-(?=[\d.]+\\%)", "$-$", escaped)
    return re.sub(r"-(?=-)", "-{}", escaped)  # Two hyphens would make a dash.


def _latex_character(character: str) -> str:
    if character in _LATEX or character in _SAFE or character.isascii():
        return _LATEX.get(character, character)
    if parts := re.fullmatch(f"([A-Za-z])([{_ACCENTS}])", unicodedata.normalize("NFD", character)):
        return f"\\{_ACCENT_COMMANDS[parts[2]]}{{{parts[1]}}}"
    warnings.warn(
        "pdflatex has no letter for some characters in the table, and will show their codes",
        stacklevel=1,
    )
    # XeLaTeX and LuaLaTeX take the first branch.
    return rf"\ifdefined\Umathchar {character}\else{{[U+{ord(character):04X}]}}\fi{{}}"


def _lines(rows: Sequence[Row]) -> list[list[str]]:
    return [list(rows[0]), *([printable(str(cell)) for cell in row.values()] for row in rows)]


def _is_figures(column: Sequence[str]) -> bool:
    words = {word for cell in column[1:] for word in re.findall(r"[^\W\d]+", cell)}
    return words <= {"to", "and", "e"} and set(column[1:]) != {"-"}
