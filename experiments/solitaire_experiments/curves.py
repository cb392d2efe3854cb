"""Learning curves from CSV files, as loggers and spreadsheets write them."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from solitaire_env import files
from solitaire_env.aliases import Array
from solitaire_experiments.training.logs import LOG_FILE

Curve: TypeAlias = tuple[Array, Array]  # one run's steps or seconds, and its win rates
_Rows: TypeAlias = dict[int, list[str]]  # the cells, by their line's number

_MOST_BYTES = 64 * 2**20
_MOST_TITLE_LINES = 100
_CLOCK = 1e9  # Seconds beyond this are a time of day, counted from 1970.
_LARGEST = {"steps": 1e18, "seconds": 1e11}  # A clock in milliseconds is past that.
_TOTAL = "(global|total|num|env|environment|agent|train|trainer|training|time|sampled|lifetime)"
_NO_SPREAD = r"(?!.* (min|max|std\w*|sem?|err\w*|ci\d*|low\w*|high|upper)$)"
_HEADINGS = {
    "steps": rf"(.* / )?({_TOTAL} ?)*steps?( {_TOTAL})*",
    "seconds": r"(.* / )?(seconds|time elapsed|time total s|runtime|(wall|relative) time"
    r"( wall| process| s| seconds)?)",
    "win rate": rf"{_NO_SPREAD}.*(win|success|solved?) ?(rate|ratio|frac|percent|pct|%).*",
}
_RIVALS = {  # Such a heading is not enough to be read, but puts another in doubt.
    "steps": r"(?!.*\b(mean|avg|average|per|ep|episode|min|max)\b).*(steps|frames)\b.*",
    "win rate": rf"{_NO_SPREAD}.*\b(win|success|solved)\b.*",
}
_OUR_LOG = {"phase", "train_win_rate", "validation_win_rate"}
_RUN_HEADINGS = ("seed", "run", "run id", "tag", "key", "metric")
_BLANKS = ("", "nan", "na", "n/a", "#n/a", "none", "null", "-")
_GROUPED = r"[1-9]\d{0,2}(?:[.,'\u2019_\s]\d{3})+"


class Columns(NamedTuple):
    """What to read. Where no headings are named, exactly one column must fit."""

    x_name: str  # "steps" or "seconds"
    x: Sequence[str] = ()
    rates: Sequence[str] = ()  # a seed each


def read_curve(path: Path, x_name: str) -> Curve:
    """The one curve of a CSV file, or the validations of a training run."""
    return read_curves([path], Columns(x_name))[path][0]


def read_curves(paths: Iterable[Path], wanted: Columns) -> dict[Path, list[Curve]]:
    """Each path's curves. Every file has some of the named headings, and a run needs none."""
    curves, unused = {}, [*wanted.x, *wanted.rates]
    for path in paths:
        file, own = (path / LOG_FILE, Columns(wanted.x_name)) if path.is_dir() else (path, wanted)
        text = files.read_text(file, _MOST_BYTES)
        try:
            headings, rows = _table(text, own)
            curves[path] = _curves(headings, rows, own)
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{file}: {error}") from None
        unused = [name for name in unused if path.is_dir() or not _named(headings, [name])]
    if unused:
        raise ValueError(f"none of the CSV files has the heading {unused[0]!r}")
    return curves


def _words(heading: str, whole: bool = False) -> str:
    """Unless `whole`, without the run's name, which Weights & Biases puts before a dash."""
    own = heading if whole else heading.rpartition(" - ")[2]
    return " ".join(re.findall(r"[^\W_]+|[%/]", own.lower()[:200]))


def _named(headings: list[str], names: Sequence[str]) -> list[int]:
    """A name that is no whole heading stands for that column of every run."""
    wanted, lower = {name.strip().lower() for name in names}, [own.lower() for own in headings]
    ends = wanted.difference(lower)
    return [n for n, own in enumerate(lower) if own in wanted or own.rpartition(" - ")[2] in ends]


def _fitting(headings: list[str], meaning: str, names: Sequence[str] = ()) -> list[int]:
    """The columns that are named, or else all that could have this meaning."""
    if meaning == "win rate" and not names and set(headings) >= _OUR_LOG:
        names = ["validation_win_rate"]
    if names:
        return _named(headings, names)
    words, pattern = list(map(_words, headings)), _HEADINGS[meaning]
    if meaning == "win rate" and "step" in words:
        pattern += "|value"  # TensorBoard's
    places = set(range(len(headings))).difference(_logger_calls(headings))
    found = {n for n in places if re.fullmatch(pattern, words[n])}
    if found and (rival := _RIVALS.get(meaning)):
        whole = not any(" - " in headings[n] for n in found)  # A run may have any name.
        found |= {n for n in places if re.fullmatch(rival, _words(headings[n], whole))}
    return sorted(found)


def _logger_calls(headings: list[str]) -> list[int]:
    is_chart = any(" - " in heading or heading.endswith("__MIN") for heading in headings)
    return _named(headings, ["_step", "step"] if is_chart else ["_step"])


def _table(text: str, wanted: Columns) -> tuple[list[str], _Rows]:
    """The headings, which are the line and the delimiter that fit best, and the rows below."""

    def split(delimiter: str) -> Iterator[tuple[int, list[str]]]:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)

    def fit(row: list[str]) -> tuple[int, int]:
        found = _fitting(row, wanted.x_name, wanted.x), _fitting(row, "win rate", wanted.rates)
        return sum(map(bool, found)) * (len(row) > 1), len(row)

    tops = ((each, *line) for each in ",;\t" for line in islice(split(each), _MOST_TITLE_LINES))
    delimiter, top, headings = max(tops, key=lambda line: fit(line[2]), default=(",", 0, []))
    rows = {number: row for number, row in split(delimiter) if number > top and row != headings}
    last = max(rows, default=0)
    for number, row in rows.items():
        if any(row[len(headings) :]):
            raise ValueError(f"line {number} has more cells than there are headings")
        if 1 < len(row) < len(headings) and text[-1] not in "\r\n" and number == last:
            raise ValueError(f"line {number} is cut short; delete it to use the rest")
        row += [""] * (len(headings) - len(row))
    return headings, rows


def _curves(headings: list[str], rows: _Rows, wanted: Columns) -> list[Curve]:
    xs = _fitting(headings, wanted.x_name, wanted.x)
    rates = _fitting(headings, "win rate", wanted.rates)
    faults = [] if len(xs) == 1 else [_doubt(headings, wanted.x_name, xs, wanted.x)]
    if not rates or (len(rates) > 1 and not wanted.rates):
        faults.append(_doubt(headings, "win rate", rates, wanted.rates))
    if faults:
        listed = textwrap.shorten(", ".join(map(repr, headings)), 2000, placeholder=" ...")
        raise ValueError(
            f"{'; '.join(faults)}. Choose the {wanted.x_name} with --x-column HEADING, and the win "
            f"rate with --rate-column HEADING, once for each seed. Its headings: {listed or 'none'}"
        )
    return [_curve(headings, rows, wanted.x_name, xs[0], rate) for rate in rates]


def _doubt(headings: list[str], meaning: str, found: list[int], names: Sequence[str]) -> str:
    if found:
        return f"the {meaning} could be {' or '.join(repr(headings[n]) for n in found[:6])}"
    if names:
        return f"no column is headed {' or '.join(map(repr, names))}"
    if meaning == "steps" and (calls := _logger_calls(headings)):
        return f"in Weights & Biases, {headings[calls[0]]!r} counts calls of the logger, not steps"
    return f"no heading stands for the {meaning}"


def _curve(headings: list[str], rows: _Rows, x_name: str, x: int, rate: int) -> Curve:
    cells = _cells(rows, rate)
    if not (lines := list(cells)):
        raise ValueError(f"{headings[rate]!r} has no values yet")
    runs = [place for place, own in enumerate(headings) if _words(own) in _RUN_HEADINGS]
    for line in lines:
        if any(rows[line][place] != rows[lines[0]][place] for place in runs):
            raise ValueError(f"another run begins at line {line}; give each a file or a column")

    rows = {line: row for line, row in rows.items() if line in cells or row[x][:1].isdigit()}
    point = _decimal_mark(cells.values(), _cells(rows, x).values())
    rates = _rates(cells, point, headings[rate])
    spent, steps = _spent(_cells(rows, x), point, x_name), _fitting(headings, "steps")
    if x_name == "seconds" and len(steps) == 1 and cells.keys() - spent.keys():
        spent = _interpolated(spent, _spent(_cells(rows, steps[0]), point, "steps"))
    if lacking := [line for line in lines if line not in spent]:
        raise ValueError(f"line {lacking[0]} has a win rate, but no {headings[x]!r}")
    return _in_order(lines, np.array([(spent[line], rates[line]) for line in lines]), x_name)


def _cells(rows: _Rows, column: int) -> dict[int, str]:
    return {line: row[column] for line, row in rows.items() if row[column].lower() not in _BLANKS}


def _decimal_mark(rates: Iterable[str], others: Iterable[str]) -> str:
    """The first point or comma that cannot be for thousands, as none in a rate can."""
    sure = "".join([*rates, *(text for text in others if not re.fullmatch(_GROUPED, text))])
    return next((mark for mark in sure if mark in ".,"), "")


def _number(line: int, text: str, point: str) -> float:
    whole, _, fraction = text.partition(point) if point else (text, "", "")
    if re.fullmatch(_GROUPED, whole):
        if not point and re.fullmatch(r"\d+[.,]\d+", whole):
            raise ValueError(
                f"line {line}: the mark in {text!r} could be for decimals or for thousands; "
                "write numbers without a mark for thousands"
            )
        whole = re.sub(r"\D", "", whole)
    if not re.fullmatch(r"[-+]?\d+([eE][-+]?\d+)?", whole + fraction):
        raise ValueError(f"line {line}: {text!r:.40} is not a number")
    return float(f"{whole}.{fraction}" if fraction else whole)


def _rates(cells: dict[int, str], point: str, heading: str) -> dict[int, float]:
    rates, in_percent = {}, re.search(r"(?<!\d )%|percent|pct", _words(heading))
    for line, text in cells.items():
        scale = 100 if in_percent or text.endswith("%") else 1
        rates[line] = _number(line, text.removesuffix("%").rstrip(), point) / scale
        if not 0 <= rates[line] <= 1:
            raise ValueError(
                f"line {line}: a win rate is from 0 to 1, not {text!r:.40}; "
                "for percent, put % in the heading"
            )
    has_sign = "%" in heading + "".join(cells.values())
    if in_percent and not has_sign and 0 < max(rates.values()) <= 0.01:
        raise ValueError(
            f"{heading!r} could be in percent or from 0 to 1; put % in the heading for percent, "
            "or else call it win_rate"
        )
    return rates


def _spent(cells: dict[int, str], point: str, x_name: str) -> dict[int, float]:
    spent = {line: _number(line, text, point) for line, text in cells.items()}
    for line, value in spent.items():
        if not 0 <= value < _LARGEST[x_name] or (x_name == "steps" and not value.is_integer()):
            raise ValueError(f"line {line}: {cells[line]!r:.40} is no number of {x_name}")
    if x_name == "seconds" and (start := min(spent.values(), default=0)) > _CLOCK:
        return {line: value - start for line, value in spent.items()}
    return spent


def _interpolated(seconds: dict[int, float], steps: dict[int, float]) -> dict[int, float]:
    """SB3 logs an evaluation with steps but no time. Past the last time, the mean pace goes on."""
    known = sorted([(0.0, 0.0), *((steps[n], seconds[n]) for n in seconds if n in steps)])
    if not known[-1][0]:
        return seconds
    known.append((1e18, 1e18 * known[-1][1] / known[-1][0]))
    times = np.interp(list(steps.values()), *np.transpose(known))
    return dict(zip(steps, times, strict=True)) | seconds


def _in_order(lines: list[int], points: Array, x_name: str) -> Curve:
    """Rising or falling, but not both: that is several runs, or one that was begun again."""
    gaps = np.diff(points, axis=0)
    order = -1 if gaps[:, 0].any() and (gaps[:, 0] <= 0).all() else 1
    is_repeat = ~gaps.any(axis=1)
    is_stuck = (gaps[:, 0] == 0) & ~is_repeat & (x_name == "steps")  # SB3 logs whole seconds.
    for place in np.flatnonzero((order * gaps[:, 0] < 0) | is_stuck)[:1]:
        raise ValueError(
            f"line {lines[place + 1]}: the {x_name} go from {points[place, 0]:.15g} to "
            f"{points[place + 1, 0]:.15g}, but should rise; give each seed a file or a column"
        )
    x, rates = points[np.append(True, ~is_repeat)][::order].T
    return x, rates
