"""The training loop: imitation of the solver, then MaskablePPO, one round at a time."""

import io
import math
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from solitaire_agents import CardPolicy, SolitaireVecEnv
from solitaire_agents.runs import RunState, Stage, validates_by_argmax
from solitaire_agents.saved_models import BEST, CHECKPOINT_VERSION, LATEST, load_model
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule, update_learning_rate
from tqdm import tqdm

from solitaire_env import DEALS, Position, SolitaireVectorEnv, evaluate, files
from solitaire_env.aliases import Array
from solitaire_env.evaluation.sb3.models import RUN_ATTRIBUTE
from solitaire_env.jobs.workers import all_cores
from solitaire_experiments.interrupts import HeldSignals
from solitaire_experiments.training.focus import FocusedBuffer
from solitaire_experiments.training.hard_starts import by_search, by_value, swapped
from solitaire_experiments.training.imitation import imitate, lessons
from solitaire_experiments.training.logs import Log
from solitaire_experiments.training.models import new_model
from solitaire_experiments.training.settings import TrainSettings, training_deals

_LESSONS_PER_ROUND = 8
_VALUE_ONLY_ROUNDS = 2  # after imitation, which leaves the value head untrained
_CHECKPOINT_SECONDS = 10


class Run:
    def __init__(self, settings: TrainSettings, folder: Path) -> None:
        self.settings, self.folder, self.imitation = settings, folder, settings.imitation or 0.0
        torch.set_num_threads(settings.threads or min(all_cores(), 4))
        self.deals = training_deals(settings)
        self.keywords = {
            **settings.env,
            "deals": self.deals,
            "max_episode_steps": settings.episode_steps,
        }
        self.env = SolitaireVecEnv(
            settings.game, settings.num_envs, end_when_lost=settings.end_when_lost, **self.keywords
        )
        if (folder / LATEST).exists():
            self.model: MaskablePPO = load_model(folder / LATEST, settings.device)
            self.model.set_env(self.env)
        else:
            self.model = self._begin()
        self.model.set_logger(Logger(None, []))
        self.state: RunState = getattr(self.model, RUN_ATTRIBUTE)

        # The steps done are part of the seed, so that a resumed run meets new deals.
        self.rng = np.random.default_rng([self.model.num_timesteps, settings.seed])
        self.model.set_random_seed(int(self.rng.integers(2**32)))
        self.env.seed(int(self.rng.integers(2**63)))
        if settings.focus < 1:
            self.model.rollout_buffer = FocusedBuffer(self.model, settings.focus, self.rng)
        self._lessons: Iterator[tuple[Array, ...]] | None = None

    def _begin(self) -> MaskablePPO:
        model, earlier = new_model(self.settings, self.env)
        state: RunState = {
            "format_version": CHECKPOINT_VERSION,
            "rules": asdict(self.env.native.variant),
            "history": [*earlier, Stage(settings=asdict(self.settings), steps=0, shipped=None)],
            "seconds": 0.0,
            "ppo_rounds": 0,
            "validations": 0,
            "best": [-1.0, 0.0],
        }
        setattr(model, RUN_ATTRIBUTE, state)
        return model

    @property
    def done(self) -> float:
        """The share of the budget that is spent."""
        steps, minutes = self.settings.steps, self.settings.minutes
        if minutes is not None:
            return min(1.0, self.state["seconds"] / 60 / minutes)
        return min(1.0, self.model.num_timesteps / (steps or 1))

    def train(self, progress: bool | None) -> None:
        bar = tqdm(
            total=100,
            initial=100 * self.done,
            desc="training",
            bar_format="{l_bar}{bar}| {elapsed}<{remaining}{postfix}",
            disable=None if progress is None else not progress,
        )
        log = Log(self.folder, self.model.num_timesteps)
        shown: dict[str, str] = {}
        saved_at = -math.inf
        self._save(LATEST)
        with bar, HeldSignals() as signals:
            while self.done < 1:
                log.add(row := self._round())
                has_validated = "validation_win_rate" in row
                is_due = self.state["seconds"] > saved_at + _CHECKPOINT_SECONDS
                is_stopping = signals.waiting is not None
                if has_validated or is_due or is_stopping:
                    log.flush()
                    self._save(LATEST)
                    saved_at = self.state["seconds"]
                if is_stopping:
                    signals.release()
                shown["steps"] = f"{row['steps']:,}"
                for name in ("train_win_rate", "validation_win_rate"):
                    shown |= {name.split("_")[0]: f"{row[name]:.1%}"} if name in row else {}
                bar.set_postfix(shown, refresh=False)
                bar.update(100 * self.done - bar.n)

    def _round(self) -> dict[str, Any]:
        started = time.monotonic()
        row = self._learn()
        self.state["seconds"] += time.monotonic() - started
        if (due := int(self.done * self.settings.validations)) > self.state["validations"]:
            self.state["validations"] = due
            row |= self._validate()
        return {"steps": self.model.num_timesteps, "seconds": self.state["seconds"], **row}

    def _learn(self) -> dict[str, Any]:
        self._use_bfloat16(self.settings.precision == "bfloat16")
        try:
            row = self._imitate() if self.done < self.imitation else self._reinforce()
        except (ValueError, RuntimeError) as error:
            if re.search("logits|probs|probability tensor", str(error)):  # a distribution's checks
                raise self._divergence() from None
            raise
        finally:
            self._use_bfloat16(False)  # Validation plays as the saved weights will.
        if not all(weights.isfinite().all() for weights in self.model.policy.parameters()):
            raise self._divergence()
        return row

    def _use_bfloat16(self, is_on: bool) -> None:
        if isinstance(self.model.policy, CardPolicy):
            self.model.policy.network.uses_bfloat16 = is_on

    def _divergence(self) -> ValueError:
        rate = "imitation_rate" if self.done < self.imitation else "learning_rate"
        return ValueError(
            f"training diverged at {self.model.num_timesteps:,} steps: the network's numbers are "
            f"no longer finite. Start a new run with a lower {rate}"
        )

    def _imitate(self) -> dict[str, Any]:
        settings = self.settings
        if self._lessons is None:
            envs = SolitaireVectorEnv(settings.game, settings.num_envs, **self.keywords)
            seeds = self.rng.integers(2**63, size=settings.num_envs).tolist()
            self._lessons = lessons(envs, seeds, settings.teacher_beam)
        rate = settings.imitation_rate * _decay(self.done / self.imitation)
        update_learning_rate(self.model.policy.optimizer, rate)
        batches = [next(self._lessons) for _ in range(_LESSONS_PER_ROUND)]
        losses = [imitate(self.model.policy, batch) for batch in batches if len(batch[0])]
        self.model.num_timesteps += _LESSONS_PER_ROUND * settings.num_envs
        row = {"phase": "imitation", "learning_rate": rate}
        return row | ({"imitation_loss": float(np.mean(losses))} if losses else {})

    def _reinforce(self) -> dict[str, Any]:
        settings, model = self.settings, self.model
        done = (self.done - self.imitation) / (1 - self.imitation)
        head_start = self._choose_deals(done)
        rate = (settings.learning_rate or 0.0) * _decay(done)
        model.lr_schedule = ConstantSchedule(rate)
        is_value_only = self.imitation and self.state["ppo_rounds"] < _VALUE_ONLY_ROUNDS
        for name, weights in model.policy.named_parameters():
            weights.requires_grad_("value" in name or not is_value_only)
        if is_value_only:
            model.lr_schedule = ConstantSchedule(settings.imitation_rate)

        model.learn(settings.num_envs * settings.rollout_steps, reset_num_timesteps=False)
        self.state["ppo_rounds"] += 1
        logged = model.logger.name_to_value
        row = {"phase": "ppo", "head_start": head_start, "learning_rate": model.lr_schedule(0)}
        for name in ("value_loss", "approx_kl", "explained_variance"):
            row[name] = float(logged[f"train/{name}"])
        row["entropy"] = -float(logged["train/entropy_loss"])
        if model.ep_success_buffer:
            row["train_win_rate"] = float(np.mean(model.ep_success_buffer))
        return row

    def _choose_deals(self, done: float) -> int:
        """Set the deals of the next rollout, and return their head start."""
        settings = self.settings
        head_start = max(
            settings.env["head_start"], math.ceil(settings.curriculum * (1 - 2 * done))
        )
        if settings.hardest == 1 and not settings.swaps:
            self.env.native.configure(head_start=head_start)
            return int(head_start)
        games = max(1, settings.num_envs * settings.rollout_steps // 64)
        places = self.rng.integers(len(self.deals), size=round(games / settings.hardest))
        deals: list[Any] = [self.deals[place] for place in places]
        starts = [
            Position.deal(self.env.native.variant, deal, head_start=head_start) for deal in deals
        ]
        if settings.swaps:
            deals = starts = swapped(starts, settings.swaps, self.rng)
        hardest = [deals[place] for place in self._hardest_first(starts)[:games]]
        self.env.native.configure(deals=hardest, head_start=0 if settings.swaps else head_start)
        return int(head_start)

    def _hardest_first(self, starts: list[Position]) -> Sequence[int]:
        if self.settings.hardest == 1:
            return range(len(starts))
        if self.settings.hardest_by == "solver":
            return by_search(starts)
        return by_value(starts, self.model.policy, self.settings.env["observation"])

    def _validate(self) -> dict[str, float]:
        settings = self.settings
        report = evaluate(
            self.model,
            settings.game,
            DEALS["validation"][: settings.validation_deals],
            deterministic=validates_by_argmax(settings.env),
            progress=False,
            **settings.env,
        )
        score = [report.win_rate, report.totals["mean_cards_home"]]
        if score >= self.state["best"]:
            self.state["best"] = score
            self._save(BEST)
        return {"validation_win_rate": score[0], "validation_cards_home": score[1]}

    def _save(self, name: str) -> None:
        stage = Stage(settings=asdict(self.settings), steps=self.model.num_timesteps, shipped=None)
        self.state["history"][-1:] = [stage]
        content = io.BytesIO()
        self.model.save(content, exclude=["_last_obs", "ep_info_buffer", "ep_success_buffer"])
        files.write_atomically(self.folder / name, content.getvalue())


def _decay(done: float) -> float:
    return max(1 - done, 0.02)
