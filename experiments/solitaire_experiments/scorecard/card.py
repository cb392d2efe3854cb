"""What a benchmark found, beside the reference results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from solitaire_env import files
from solitaire_env.jobs.folders import Record
from solitaire_experiments.scorecard.reference import reference_results
from solitaire_experiments.scorecard.scores import read_scores, score_cells, totals_of
from solitaire_experiments.tables import Row, format_table


@dataclass(frozen=True, repr=False)
class Scorecard:
    """One method's scores on the benchmark. Print it to see them beside the reference results.

    Attributes:
        scores: As in scores.json. Besides what the properties give, it has the game's "id", the
            "helps", whether the agents "sampled", and under "seeds" each agent's own results.
    """

    scores: dict[str, Any]

    @staticmethod
    def load(folder: files.PathLike) -> "Scorecard":
        """Open the folder that `benchmark` wrote.

        Raises:
            ValueError: The folder holds no scorecard, or one that is unfinished, damaged or in a
                newer format.
        """
        return Scorecard(read_scores(Path(folder)))

    @property
    def win_rates(self) -> dict[str, float]:
        """The mean over the seeds, from 0 to 1, by "test" and "hard-test"."""
        return dict(self.scores["win_rates"])

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """Each win rate's 95% interval. With several seeds, it covers both seeds and deals."""
        return {name: (low, high) for name, (low, high) in self.scores["intervals"].items()}

    @property
    def excess_actions(self) -> float | None:
        """How much longer than the shortest known a win is, on average, among deals 1 to 1,000.

        Automatic moves count. It is None if none of those deals was won.
        """
        excess: float | None = self.scores["excess_actions"]
        return excess

    def __repr__(self) -> str:
        rates = ", ".join(f"{rate:.2%} of {name}" for name, rate in self.win_rates.items())
        return f"<Scorecard: {self.scores['id']}, {rates}>"

    def __str__(self) -> str:
        game, seeds = self.scores["id"], self.scores["seeds"]
        rows = [_row(seeds[0]["agent"] if len(seeds) == 1 else "mean", self.scores)]
        for seed in seeds if len(seeds) > 1 else ():
            alone = self.scores | totals_of(game, [seed]) | {"seeds": [seed]}
            rows.insert(-1, _row(seed["agent"], alone))
        own, reference = len(rows), reference_results(game)
        rows += [_row(result["method"], result) for result in reference]
        heading, *lines = format_table(rows).splitlines()
        return "\n".join(
            [
                f"{game}: win rates on 2,000 deals of each set, with 95% intervals",
                "",
                heading,
                *lines[:own],
                "",
                "Reference results:",
                *lines[own:],
                "",
                *(f"{result['method']} rests on {result['rests_on']}." for result in reference),
            ]
        )


def _row(name: str, scores: Record) -> Row:
    return {"agent": name, "track": scores.get("track") or "-", **score_cells(scores)}
