"""Starting and resuming a run. All that can be refused is refused before PyTorch loads."""

import warnings
from dataclasses import asdict
from pathlib import Path

from solitaire_agents.saved_models import BEST, LATEST, SETTINGS_FILE

from solitaire_env import Position, checks, files, observe
from solitaire_experiments.training.logs import LOG_FILE
from solitaire_experiments.training.settings import TrainSettings, reserved_deals_in, variant_of
from solitaire_experiments.training.settings_files import read_settings, write_settings

_MACHINE_SETTINGS = ("device", "threads", "precision")  # A run may go on elsewhere.


def train(
    settings: TrainSettings,
    out: files.PathLike,
    *,
    resume: bool = False,
    progress: bool | None = None,
) -> None:
    """Train a policy with MaskablePPO into a folder, which `load_agent` then opens.

    Ctrl-C or SIGTERM ends the round of training and saves it before it takes effect. Training on
    deals of "test" or "hard-test" gives a warning.

    Args:
        settings: The game, the network and the budget.
        out: A new or empty folder, for the settings, the checkpoints and the logs.
        resume: Go on with the run in `out`, if there is one. It must have the same settings.
        progress: Whether to show a progress bar. None shows it on a terminal.

    Raises:
        ValueError: A setting is refused, the run cannot be resumed, or training diverges.
        FileExistsError: `out` is in use.

    Example:
        >>> import tempfile
        >>> from solitaire_agents import load_agent
        >>> settings = TrainSettings("HalfCell-v0", policy="mlp", steps=1, validation_deals=1)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     train(settings, folder)
        ...     load_agent(folder).keywords["observation"]
        'features'
    """
    settings, folder = settings.resolved(), Path(out)
    with files.claim_folder(folder, SETTINGS_FILE, "a run", resume) as is_begun:
        if is_begun:
            _require_resumable(settings, folder)
        for name, shared in reserved_deals_in(settings).items():
            warnings.warn(
                f"training on {shared:,} of the {name} deals: a result on {name} will not count",
                stacklevel=2,
            )
        for module in ("sb3_contrib", "tensorboard"):
            checks.import_extra(module, "train")
        from solitaire_experiments.training.loop import Run

        _check_device(settings)
        run = Run(settings, folder)
        if not is_begun:
            write_settings(folder / SETTINGS_FILE, settings)
        run.train(progress)


def _check_device(settings: TrainSettings) -> None:
    import torch
    from solitaire_agents.networks.card_network import CardNetwork

    name, variant = settings.device, variant_of(settings)
    device = "cpu" if name == "auto" else name
    try:
        torch.zeros(1, device=device).cpu()
        if settings.policy == "cards":  # Not every device has its sparse operations.
            network = CardNetwork(variant, 1, 1, dig_counts=False).to(device)
            logits, _ = network(*observe([Position.deal(variant, 1)], "board"))
            logits.sum().backward()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0][:100]
        raise ValueError(f"the device {name!r} cannot be used: {reason}") from None


def _require_resumable(settings: TrainSettings, folder: Path) -> None:
    now = {name: value for name, value in asdict(settings).items() if name not in _MACHINE_SETTINGS}
    before = TrainSettings(**read_settings(folder / SETTINGS_FILE)).resolved()
    files.require_same_settings(folder, asdict(before), now)
    if (folder / LATEST).exists():
        return
    if (folder / BEST).exists():
        raise ValueError(f"{folder} has no {LATEST}; to go on from {BEST}, copy it to that name")
    if (folder / LOG_FILE).exists():
        raise ValueError(
            f"{folder} has a log but no {LATEST}, so it cannot go on; choose another folder"
        )
