"""An agent's play as a Minari dataset.

A job plays the games, and notes the choices and the oracle's labels in a draft folder. When it is
done, they are replayed into Minari's file, which a crash would leave past repair.
"""

import base64
import os
import re
import shutil
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import h5py  # noqa: F401 - Minari imports it late, and a missing extra should show at once.
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.namespace import create_namespace, list_local_namespaces
from minari.storage.datasets_root_dir import get_dataset_path
from tqdm import tqdm

from solitaire_env import Agent, OracleWrapper, Variant, card_actions, files
from solitaire_env.dead_ends.labelled import as_card_actions
from solitaire_env.evaluation.context import BATCH_SIZE
from solitaire_env.evaluation.evaluator import evaluation_job
from solitaire_env.evaluation.policies import OBSERVATION_KEYWORDS
from solitaire_env.evaluation.rollout import Play
from solitaire_env.game.deals import Deals, DealSet
from solitaire_env.game.variants import STEP_LIMIT
from solitaire_env.jobs.folders import EPISODES, Record, version_fields, writers
from solitaire_env.jobs.runner import Job, run_job
from solitaire_experiments.interrupts import HeldSignals

FORMAT_VERSION = 1
_HDF5 = "main_data.hdf5"  # Minari's name
_GAMES = f"games/{EPISODES}"
_LABELS = ("action_labels", "winnable")  # the columns of a record's "labels"
_EPISODE_BYTES = 2**15  # for an episode's small arrays, and HDF5's indexes
_SPARE_BYTES = 2**18  # for the dataset's own metadata
_BYTES_AT_A_TIME = 2**25  # At most 1,024 episodes, which Ctrl-C waits for.


@dataclass(frozen=True)
class Recording:
    """How the games are played, and the environment in which they are shown."""

    play: Play
    game: str
    keywords: dict[str, Any]
    oracle_states: int | None  # None without the oracle

    @staticmethod
    def of(
        agent: Agent,
        game: str,
        seed: int,
        deterministic: bool,
        keywords: dict[str, Any],
        oracle_states: int | None,
    ) -> "Recording":
        keywords = dict(keywords)
        step_limit = keywords.pop("max_episode_steps", STEP_LIMIT)
        # An agent that needs one observation can still be recorded in another, and one that needs
        # pair actions in card actions.
        own = [*OBSERVATION_KEYWORDS] if "observation" in agent.keywords else []
        own += ["actions"] if agent.keywords.get("actions") == "pairs" else []
        shown = {name: keywords.pop(name) for name in own if name in keywords}
        play = Play.of(
            agent, game, seed, deterministic, step_limit, keywords, batch_size=BATCH_SIZE
        )
        return Recording(play, game, play.settings.recorded_keywords() | shown, oracle_states)

    def env(self, with_oracle: bool, **changes: Any) -> gym.Env[Any, Any]:
        env = gym.make(self.game, self.play.step_limit or -1, **self.keywords | changes)
        if with_oracle and self.oracle_states:
            return OracleWrapper(env, label_actions=True, max_states=self.oracle_states)
        return env

    def job(self, agent: Agent, deals: Deals) -> Job[Record]:
        played: Job[Any] = evaluation_job(agent, self.play, self.game, deals, self.oracle_states)
        return Job(
            played.settings | {"kind": "dataset", "keywords": self.keywords},
            played.deals,
            played.chunk_size,
            self._records,
            count=_count,
            totals=dict,
            convert=dict,
            play_again=played.play_again and replace(self, oracle_states=None)._records,
        )

    def _records(self, chunk: tuple[int, DealSet]) -> list[Record]:
        as_played = self.play.settings.actions
        is_converted = as_played != self.keywords["actions"]
        env = self.env(with_oracle=True, actions=as_played, observation="board", mask_keys=None)
        records = [
            {"deal": deal, "choices": choices.tolist()}
            for deal, choices in zip(chunk[1], self.play.run(chunk).choices, strict=True)
        ]
        for record in records if is_converted or self.oracle_states else ():
            episode = _episode(env, record)
            if is_converted:
                record["choices"] = _to_card_actions(self.play.settings.variant, episode)
            if self.oracle_states:
                labels = np.column_stack([episode.infos[key] for key in _LABELS])
                record["labels"] = base64.b64encode(zlib.compress(labels.tobytes())).decode()
        return records


def write_dataset(
    dataset_id: str,
    agent: Agent,
    recording: Recording,
    deals: Deals,
    *,
    out: Path | None,
    resume: bool,
    jobs: int | None,
    ray: str | None,
) -> tuple[Path, Record]:
    """The dataset's folder, which appears only when it is whole, and its "deals" and "steps"."""
    if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v\d+", dataset_id):
        raise ValueError(f"a dataset's id is like solitaire/eightoff/mine-v0, not {dataset_id!r}")
    root = (out or get_dataset_path()).absolute()
    job, env = recording.job(agent, deals), recording.env(with_oracle=True)
    draft = root / f"{dataset_id.replace('/', '.')}.unfinished"
    staging = draft / ".minari"  # Hidden, or Minari would list what is in it.
    with files.claim_folder(draft, "*", "an unfinished dataset", resume):
        if (root / dataset_id).exists():
            raise FileExistsError(f"the dataset {root / dataset_id} exists; choose another --id")
        # A stored draft may hold several jobs, in folders "attempt-*". The longest goes on.
        games = max(draft.glob(f"*/{EPISODES}"), key=os.path.getsize, default=draft / _GAMES).parent
        summary, records = run_job(job, out=games, resume=True, jobs=jobs, ray=ray, progress=None)
        with _empty_folder(staging):
            with _minari_root(staging), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "`.*` is set to None")  # an author, a link, etc.
                _require_room(staging / "room", 0, root)
                dataset = minari.create_dataset_from_buffers(
                    dataset_id,
                    [],
                    env=env,
                    algorithm_name=agent.name,
                    description=f"{agent.name} on {len(records)} deals of {recording.game}, "
                    f"with seed {recording.play.seed}",
                )
            _add_episodes(dataset, recording.env(with_oracle=False), records, root)
            facts = {"solitaire_format_version": FORMAT_VERSION, "sampled": recording.play.samples}
            with _minari_root(root), files.naming(root / dataset_id):
                dataset.storage.update_metadata(facts | version_fields(writers([summary])))
                namespace = dataset_id.rpartition("/")[0]
                if namespace and namespace not in list_local_namespaces():
                    create_namespace(namespace)
                os.rename(staging / dataset_id, root / dataset_id)
        for folder in {games, *draft.glob("attempt-*")}:
            shutil.rmtree(folder)
    with suppress(OSError):
        draft.rmdir()
    return root / dataset_id, summary["totals"]


@contextmanager
def _empty_folder(folder: Path) -> Iterator[None]:
    """Scratch space under a fixed name, so that what a killed job left is cleared too."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _to_card_actions(variant: Variant, episode: EpisodeBuffer) -> list[int]:
    """An episode's pair actions as card actions. Any labels of its actions change likewise.

    They play the same game up to the order of piles, as a card action takes the first empty one.
    """
    boards, infos, pairs = episode.observations, episode.infos, episode.actions
    if "action_labels" in infos:
        table = card_actions(variant, boards)
        infos["action_labels"] = np.take_along_axis(infos["action_labels"], table, axis=1)
    is_allowed = infos["action_mask"][np.arange(len(pairs)), pairs]
    pairs = np.where(is_allowed, pairs, 0)  # Any that is illegal will do.
    return list(as_card_actions(variant, boards[:-1], pairs).tolist())


def _count(counts: Counter[str], record: Record) -> None:
    counts.update(deals=1, steps=len(record["choices"]))


def _add_episodes(
    dataset: Any, env: gym.Env[Any, Any], records: Sequence[Record], root: Path
) -> None:
    """Write many at a time, since Minari takes longer to open its file the more it holds."""
    episodes, size = [], 0
    for done, record in enumerate(tqdm(records, "writing", unit="deal", leave=False, disable=None)):
        episodes.append(episode := _episode(env, record))
        size += _bytes_in(episode.observations) + _bytes_in(episode.infos) + _EPISODE_BYTES
        if size >= _BYTES_AT_A_TIME or done + 1 == len(records):
            _require_room(Path(dataset.storage.data_path, _HDF5), size, root)
            with HeldSignals():  # h5py's callbacks would swallow the exception.
                dataset.storage.update_episodes(episodes)
            episodes, size = [], 0


def _episode(env: gym.Env[Any, Any], record: Record) -> EpisodeBuffer:
    options = {"deal": record["deal"]}
    observation, info = env.reset(options=options)
    observations, rewards, terminations, truncations, later = zip(
        *map(env.step, record["choices"]), strict=True
    )
    infos = _stack([info, *later])
    if "labels" in record:
        packed = zlib.decompress(base64.b64decode(record["labels"]))
        labels = np.frombuffer(packed, np.int8).reshape(len(later) + 1, -1)
        infos |= {"winnable": labels[:, -1], "action_labels": labels[:, :-1]}
    return EpisodeBuffer(
        options=options,
        observations=_stack([observation, *observations]),
        actions=np.array(record["choices"]),
        rewards=list(rewards),
        terminations=list(terminations),
        truncations=list(truncations),
        infos=infos,
    )


def _stack(values: list[Any]) -> Any:
    if isinstance(values[0], dict):
        return {key: _stack([value[key] for value in values]) for key in values[0]}
    return np.array(values)


def _bytes_in(values: Any) -> int:
    return sum(map(_bytes_in, values.values())) if isinstance(values, dict) else int(values.nbytes)


def _require_room(path: Path, size: int, root: Path) -> None:
    """Grow a file for a moment, by more than `size` will take. A failed write crashes HDF5."""
    try:
        with open(path, "ab") as file:
            end = file.tell()
            file.write(bytes(2 * size + _SPARE_BYTES))
            file.flush()
            file.truncate(end)
    except OSError as error:
        raise OSError(
            f"no dataset was written to {root}: {error.strerror}; make room, and add --resume"
        ) from None


def _minari_root(folder: Path) -> Any:
    """Minari takes its folder only from the environment."""
    return patch.dict(os.environ, MINARI_DATASETS_PATH=str(folder))
