"""Train and score the scratch track's reference results: four networks, three seeds, two games.

    python experiments/benchmarks/scratch_track.py --out runs/scratch

Each run has one core. Run it again with the same folder to go on after a stop. `--ship` then puts
the scores and curves into the package and the manual.
"""

import argparse
import sys
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import reference_results
import torch
from solitaire_agents.saved_models import LATEST
from solitaire_experiments import TrainSettings, benchmark, train
from solitaire_experiments.curves import read_curve
from solitaire_experiments.plots import draw_curves, figure
from solitaire_experiments.scorecard import reference

from solitaire_env import files
from solitaire_env.envs.settings import HELPS
from solitaire_env.jobs.workers import all_cores, map_on_processes

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import masked_ppo

GAMES = ("EightOff-v0", "HalfCell-v0")
STEPS = 122 * 8192  # the whole rollouts within the track's 1,000,000
PLOT = Path(__file__).parents[2] / "docs" / "images" / "curves.png"

_CARDS = {"policy": "cards", "imitation": 0.0, "dig_counts": False}
METHODS: dict[str, dict[str, Any]] = {
    "mlp": {"policy": "mlp"},
    "piles": {"policy": "piles", "gamma": 0.95},  # the best of three on validation deals
    "cards": _CARDS,
    "cards-end-when-lost": _CARDS | {"end_when_lost": True},  # in no track: it asks the solver
}
EXAMPLES = {"masked_ppo": [], "masked_ppo-adam": ["--adam"]}  # with their flags
RESTS_ON = {
    "mlp": "999,424 steps of MaskablePPO: the stock MlpPolicy",
    "piles": "999,424 steps of MaskablePPO: the pile network",
    "cards": "999,424 steps of MaskablePPO: the card network without dig counts",
    "masked_ppo": "999,424 steps of masked_ppo.py, on the card view",
}
# Those of the track come first, so that they have the same colours in both games' plots.
ALL_METHODS = list({**RESTS_ON, **METHODS, **EXAMPLES})


@dataclass(frozen=True)
class Entry:
    """One method on one game."""

    options: argparse.Namespace
    game: str
    method: str

    @property
    def folder(self) -> Path:
        return Path(self.options.out, self.game, self.method)

    @property
    def runs(self) -> list[Path]:
        return [self.folder / f"seed-{seed}" for seed in range(self.options.seeds)]

    @property
    def is_shipped(self) -> bool:
        return self.method in RESTS_ON and self.options.steps == STEPS

    def run(self) -> str:
        make = self._run_example if self.method in EXAMPLES else self._train
        agents = [make(seed, run) for seed, run in enumerate(self.runs)]
        job: dict[str, Any] = {"out": self.folder / "scores", "resume": True, "progress": False}
        if self.is_shipped:
            job |= {"track": "scratch", "rests_on": RESTS_ON[self.method]}
        card = benchmark(agents, self.game, name=self.method, **job)
        return f"{self.method}: {str(card).partition('Reference results')[0]}"

    def _train(self, seed: int, run: Path) -> Any:
        recipe = METHODS[self.method]
        settings = TrainSettings(
            self.game,
            dict.fromkeys(HELPS, False),
            steps=self.options.steps,
            seed=seed,
            threads=1,
            validations=10,
            validation_deals=self.options.validation_deals,
            precision=self.options.precision if recipe["policy"] == "cards" else "float32",
            **recipe,
        )
        train(settings, run, resume=True, progress=False)
        return run / LATEST  # So few validation deals cannot tell the best.

    def _run_example(self, seed: int, run: Path) -> Any:
        """The example keeps no checkpoint, so a run that was stopped begins again."""
        if not (run / "network.pt").exists():
            if run.exists():
                run.rmdir()
            torch.set_num_threads(1)
            flags = {"out": run, "seed": seed, "steps": self.options.steps}
            flags["validation-deals"] = self.options.validation_deals
            words = [f"--{name}={value}" for name, value in flags.items()]
            masked_ppo.main([self.game, *words, *EXAMPLES[self.method]])
        return masked_ppo.load(run)

    def curve(self) -> dict[str, Any]:
        curves = [
            read_curve(run / "curve.csv" if self.method in EXAMPLES else run, "steps")
            for run in self.runs
        ]
        return {
            "id": self.game,
            "method": self.method,
            "validation_deals": self.options.validation_deals,
            "steps": curves[0][0].astype(int).tolist(),
            "win_rates": [rates.round(4).tolist() for _, rates in curves],
        }


def ship(entries: list[Entry]) -> None:
    reference_results.main([str(entry.folder / "scores") for entry in entries if entry.is_shipped])
    curves = [*files.read_shipped(reference.CURVES_FILE)["curves"], *map(Entry.curve, entries)]
    newest = {(c["id"], ALL_METHODS.index(c["method"])): c for c in curves}
    content = {"format_version": 1, "curves": [newest[key] for key in sorted(newest)]}
    files.write_json(reference.CURVES_FILE, content)
    files.read_shipped.cache_clear()
    with figure(PLOT, 9, 3.8) as drawn:
        for axes, game in zip(drawn.subplots(1, 2, sharey=True), GAMES, strict=True):
            draw_curves(axes, reference.reference_curves(game), "steps")
            axes.set_title(game)
            axes.label_outer()
            axes.get_legend().remove()  # The curves leave it no room.
        names = list(reference.reference_curves(GAMES[0]))
        drawn.legend(drawn.axes[0].lines, names, loc="outside lower center", ncols=5, frameon=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--games", nargs="+", choices=GAMES, default=GAMES)
    parser.add_argument("--methods", nargs="+", choices=ALL_METHODS, default=list(RESTS_ON))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--validation-deals", type=int, default=256)
    parser.add_argument("--precision", default="float32", help="of the card network's training")
    parser.add_argument("--jobs", type=int, default=all_cores())
    parser.add_argument("--ship", action="store_true")
    options = parser.parse_args()
    if options.ship and options.steps != STEPS:
        parser.error("only runs of the track's own length are shipped")
    entries = [Entry(options, *pair) for pair in product(options.games, options.methods)]
    for scores in map_on_processes(Entry.run, entries, options.jobs):
        print(scores, flush=True)
    if options.ship:
        ship(entries)


if __name__ == "__main__":
    main()
