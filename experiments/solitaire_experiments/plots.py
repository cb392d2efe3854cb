"""Plots of win rates and of learning curves."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from solitaire_env import files
from solitaire_env.checks import printable
from solitaire_experiments.comparison import Mark
from solitaire_experiments.curves import Curve


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure that is saved to `path` at the end. A dollar in a label stays a dollar."""
    with matplotlib.rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        drawn = Figure((width, height), dpi=110, layout="constrained")
        yield drawn
        content = io.BytesIO()
        drawn.savefig(content, format=path.suffix[1:].lower())
    files.write_atomically(path, content.getvalue())


def plot_win_rates(path: Path, panels: Mapping[str, Sequence[Mark]]) -> None:
    """Panels side by side, by their titles. Each has a mark for the same methods."""
    labels = [f"{printable(mark.name)}\n{mark.note}" for mark in next(iter(panels.values()))]
    with figure(path, 5 + 2.5 * len(panels), 1.2 + 0.45 * len(labels)) as drawn:
        row = drawn.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (title, marks) in zip(row, panels.items(), strict=True):
            _draw_marks(axes, marks)
            axes.set_title(title, fontsize="medium")
        row[0].set_yticks(range(len(labels)), labels, fontsize="small")
        row[0].set_ylim(len(labels) - 0.5, -0.7)


def _draw_marks(axes: Any, marks: Sequence[Mark]) -> None:
    for row, mark in enumerate(marks):
        rate, low, high = mark.rate
        colour = "0.45" if mark.is_reference else "C0"
        axes.plot([low, high], [row, row], "|-", color=colour)
        axes.plot(rate, row, "o", color=colour, markersize=4)
        if len(mark.seeds) > 1:
            axes.plot(mark.seeds, [row + 0.25] * len(mark.seeds), "|", color=colour, markersize=4)
        axes.annotate(
            f"{rate:.2%}",
            (rate, row),
            (0, 5),
            textcoords="offset points",
            ha="center",
            size="small",
        )
    axes.set_xlabel("win rate, with its 95% interval")
    axes.margins(x=0.1)
    axes.locator_params(axis="x", nbins=5)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", alpha=0.3)


def draw_curves(
    axes: Any,
    groups: Mapping[str, Sequence[Curve]],
    x_name: str,
    y_name: str = "validation win rate",
) -> None:
    """Each group's mean, in a band from its worst run to its best."""
    lines = []
    for curves in groups.values():
        start, stop = max(x[0] for x, _ in curves), min(x[-1] for x, _ in curves)
        grid = np.unique(np.clip(np.concatenate([x for x, _ in curves]), min(start, stop), stop))
        rates = np.array([np.interp(grid, x, y) for x, y in curves])
        lines += axes.plot(
            grid, rates.mean(axis=0), marker="." if len(curves) == 1 or len(grid) == 1 else ""
        )
        colour = lines[-1].get_color()
        axes.fill_between(grid, rates.min(axis=0), rates.max(axis=0), color=colour, alpha=0.2, lw=0)
    names = [f"{name} ({len(c)} runs)" if len(c) > 1 else name for name, c in groups.items()]
    legend = axes.legend(lines, ["-"] * len(lines), frameon=False, fontsize="small")
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(printable(name))  # Given directly, one that starts with "_" could be dropped.
    axes.set(xlabel=x_name, ylabel=y_name, xlim=(0, None), ylim=(0, 1))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
