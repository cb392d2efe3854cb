"""Starting and resuming a run. All that can be refused is refused before PyTorch loads."""

from dataclasses import asdict
from pathlib import Path

from solitaire_env import checks, files
from solitaire_experiments.training.settings import (
    SETTINGS_FILE,
    TrainSettings,
    read_settings,
    write_settings,
)

_MACHINE_SETTINGS = ("device", "threads")  # A run may go on elsewhere.


def train(
    settings: TrainSettings,
    out: files.PathLike,
    *,
    resume: bool = False,
    progress: bool | None = None,
) -> None:
    """Train a policy into the folder `out`, which `load_agent` then opens."""
    settings, folder = settings.resolved(), Path(out)
    _check_folder(settings, folder, resume)
    for module in ("sb3_contrib", "tensorboard"):
        checks.import_extra(module, "train")
    from solitaire_experiments.training.loop import Run, checked_device

    checked_device(settings.device)
    with files.sole_writer(folder):
        _check_folder(settings, folder, resume)
        run = Run(settings, folder)
        if not (folder / SETTINGS_FILE).exists():
            write_settings(folder / SETTINGS_FILE, settings)
        run.train(progress)


def _check_folder(settings: TrainSettings, folder: Path, resume: bool) -> None:
    if files.is_unused(folder):
        return
    if not (folder / SETTINGS_FILE).is_file():
        raise FileExistsError(f"{folder} exists and is not an empty folder; choose another")
    if not resume:
        raise FileExistsError(f"{folder} holds a run; choose another folder, or resume that run")
    now = {name: value for name, value in asdict(settings).items() if name not in _MACHINE_SETTINGS}
    files.require_same_settings(folder, read_settings(folder / SETTINGS_FILE), now)
