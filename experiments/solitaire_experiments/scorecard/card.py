"""What a benchmark found, beside the reference results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from solitaire_env import files
from solitaire_env.checks import printable
from solitaire_experiments.scorecard.reference import reference_results
from solitaire_experiments.scorecard.scores import (
    Scores,
    budget_rows,
    format_game,
    read_scores,
    score_cells,
    scores_of,
    sets_of,
    upgraded,
    variant_of,
)
from solitaire_experiments.tables import format_table


@dataclass(frozen=True, repr=False)
class Scorecard:
    """One method's scores on the benchmark. Print it to see them beside the reference results.

    Attributes:
        scores: As in scores.json. Besides what the properties give, it has the entry's "name" and
            "track", what it "rests_on", whether it is a dry run on "validation", the game's "id"
            and house "rules", the "helps", whether the agents "sampled", and the packages'
            "versions". It is "incomplete" with fewer seeds than its track needs.

            "by_budget" has, for "100", "300" and "1000", the share of each set that was won within
            so many expansions. It is None if an agent made none, which in the search track sets
            "uncounted".

            "seeds" has for each agent its name as "agent"; what it is known to use that a track
            forbids, as "uses"; "wins", by set, as a bit for each deal in hexadecimal, first deal
            first; "wins_by_budget"; and "win_actions", the sum over its wins in deals 1 to 1,000.
    """

    scores: Scores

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
        """The mean over the seeds, from 0 to 1, by the set's name, such as "hard-test"."""
        return dict(self.scores["win_rates"])

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """Each win rate's 95% interval. With several seeds, it covers both seeds and deals."""
        return {name: (low, high) for name, (low, high) in self.scores["intervals"].items()}

    @property
    def excess_actions(self) -> float | None:
        """How much longer than the shortest known a win is, on average, among deals 1 to 1,000.

        Automatic moves count. It is None if none of those deals was won, as in a dry run, or under
        rules for which no table of shortest wins ships.
        """
        return self.scores["excess_actions"]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__["scores"] = upgraded(state["scores"])

    def __repr__(self) -> str:
        rates = ", ".join(f"{rate:.2%} of {name}" for name, rate in self.win_rates.items())
        return f"<Scorecard: {format_game(self.scores)}, {rates}>"

    def __str__(self) -> str:
        scores, seeds = self.scores, self.scores["seeds"]
        name = scores["name"] or ("mean" if len(seeds) > 1 else seeds[0]["agent"])
        alone = [
            (seed["agent"], scores_of(scores, [seed]) | {"incomplete": scores["incomplete"]})
            for seed in (seeds if len(seeds) > 1 else ())
        ]
        shipped = {} if scores["validation"] else reference_results(variant_of(scores))
        rows = [
            {"agent": agent, **score_cells(own)}
            for agent, own in (*alone, (name, scores), *shipped.items())
        ]
        grounds = [f"{row['agent']} rests on: {row.pop('rests on')}" for row in rows]
        heading, *lines = format_table(rows).splitlines()
        sizes = " and ".join(f"{len(own):,} deals of {s}" for s, own in sets_of(scores).items())
        parts = [
            [f"{format_game(scores)}: win rates on {sizes}, with 95% intervals"],
            [heading, *lines[: len(alone) + 1]],
            ["Reference results:", *lines[len(alone) + 1 :]] * bool(shipped),
        ]
        if scores["by_budget"]:
            beside = [(f"{method} (reference)", row) for method, row in shipped.items()]
            parts.append([format_table(budget_rows([(name, scores), *beside]))])
        parts.append(list(map(printable, grounds[len(alone) :])))
        return "\n\n".join("\n".join(part) for part in parts if part)
