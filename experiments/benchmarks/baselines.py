"""Train and evaluate every baseline from scratch, then print the table and plot the curves.

    python experiments/benchmarks/baselines.py --out runs/baselines

Each run has one core. Run it again with the same folder to go on after a stop.
"""

import argparse
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean

from solitaire_agents import load_agent
from solitaire_experiments import TrainSettings, train
from solitaire_experiments.comparison import Entry
from solitaire_experiments.plots import draw_curves, figure
from solitaire_experiments.tables import markdown_table
from solitaire_experiments.training.logs import validation_curve

from solitaire_env import DEALS, Report, evaluate
from solitaire_env.envs.settings import HELPS
from solitaire_env.jobs import folders
from solitaire_env.jobs.workers import all_cores, map_on_processes

GAMES = ("EightOff-v0", "HalfCell-v0")
POLICIES = ("mlp", "piles", "cards")
SEEDS = (0, 1, 2)


@dataclass(frozen=True)
class Trial:
    out: Path
    game: str
    agent: str
    deals: int
    helps: bool | None = None  # None: as the agent asks
    seed: int = 0
    minutes: float = 0  # of training

    @property
    def folder(self) -> Path:
        helps = {None: "", True: "-helps", False: "-no-helps"}[self.helps]
        return self.out / self.game / f"{self.agent}{helps}-{self.seed}"

    def run(self) -> None:
        keywords = {} if self.helps is None else dict.fromkeys(HELPS, self.helps)
        agent: str | Path = self.agent
        if self.minutes:
            agent = self.folder / "training"
            settings = TrainSettings(
                self.game,
                keywords,
                policy=self.agent,
                minutes=self.minutes,
                seed=self.seed,
                threads=1,
                validations=4,
                validation_deals=48,
            )
            train(settings, agent, resume=True, progress=False)
            agent /= "latest.zip"  # So few validation deals could not tell the best.
        evaluate(
            load_agent(agent),
            self.game,
            DEALS["test"][: self.deals],
            deterministic=bool(self.helps),
            out=self.folder / "test",
            resume=True,
            progress=False,
            **keywords,  # type: ignore[arg-type]
        )

    def is_done(self) -> bool:
        try:
            folders.read_summary(self.folder / "test")
        except ValueError:
            return False
        return True


def table_rows(options: argparse.Namespace, game: str) -> list[list[Trial]]:
    def fixed(agent: str) -> list[Trial]:
        return [Trial(options.out, game, agent, options.deals)]

    trained = [
        [
            Trial(options.out, game, policy, options.trained_deals, helps, seed, options.minutes)
            for seed in SEEDS
        ]
        for policy, helps in product(POLICIES, (False, True))
    ]
    return [fixed("random"), fixed("greedy"), *trained, fixed("pretrained"), fixed("solver")]


def describe(trials: list[Trial]) -> dict[str, str]:
    first = trials[0]
    entry = Entry(first.agent, [Report.load(trial.folder / "test") for trial in trials])
    rate, low, high = entry.rate
    cost = "-"
    if first.minutes:
        steps = fmean(validation_curve(t.folder / "training", "steps")[0][-1] for t in trials)
        cost = f"{60 * first.minutes:.0f} s, {steps / 1000:,.0f}k steps"
    digits = 1 if first.minutes else 2
    return {
        "agent": f"`{first.agent}`",
        "helps": entry.helps,
        "deals": f"{first.deals:,}",
        "win rate": f"{rate:.{digits}%}",
        "95% interval": f"{low:.{digits}%} to {high:.{digits}%}",
        "steps a game": f"{entry.mean('mean_steps'):.0f}",
        "training": cost,
    }


def plot(path: Path, rows: dict[str, list[list[Trial]]]) -> None:
    with figure(path, 9, 6) as drawn:
        panels = drawn.subplots(2, 2, sharex=True, sharey=True).flat
        for axes, (helps, game) in zip(panels, product((True, False), GAMES), strict=True):
            curves = {
                trials[0].agent: [
                    validation_curve(t.folder / "training", "seconds") for t in trials
                ]
                for trials in rows[game]
                if trials[0].helps is helps
            }
            draw_curves(axes, curves, "seconds")
            axes.set_title(f"{game}, {'with' if helps else 'without'} helps")
            axes.label_outer()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=0.5, help="of each training run")
    parser.add_argument("--deals", type=int, default=32_000, help="test deals for fixed agents")
    parser.add_argument("--trained-deals", type=int, default=256, help="test deals for each seed")
    parser.add_argument("--jobs", type=int, default=all_cores())
    options = parser.parse_args()
    rows = {game: table_rows(options, game) for game in GAMES}
    trials = [trial for game in GAMES for row in rows[game] for trial in row if not trial.is_done()]
    trials.sort(key=lambda trial: trial.agent == "pretrained")  # the longest two, side by side
    for _ in map_on_processes(Trial.run, trials, options.jobs):
        pass
    for game in GAMES:
        print(f"\n{game}\n\n{markdown_table([describe(row) for row in rows[game]])}")
    plot(options.out / "curves.png", rows)


if __name__ == "__main__":
    main()
