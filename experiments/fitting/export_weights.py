"""Turn a card network's training run into a weights file, as shipped with `pretrained`.

    solitaire train HalfCell-v0 --config experiments/fitting/pretrained-v3.toml --out runs/HalfCell
    python experiments/fitting/export_weights.py runs/HalfCell HalfCell.safetensors

The file records the run's settings and its validation curve.
"""

import argparse
from pathlib import Path

from solitaire_agents import CardPolicy
from solitaire_agents.loading import WEIGHTS_SUFFIX
from solitaire_agents.networks.weights import save_weights
from solitaire_agents.saved_models import checkpoint_in, load_model
from solitaire_experiments.training.logs import validation_curve
from solitaire_experiments.training.settings_files import SETTINGS_FILE, read_settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists already")
    if options.out.suffix.lower() != WEIGHTS_SUFFIX:
        parser.error(f"{options.out} must end in {WEIGHTS_SUFFIX}, by which --agent knows it")
    model = load_model(checkpoint_in(options.run))
    if not isinstance(model.policy, CardPolicy):
        parser.error(f"{options.run} is no run of --policy cards, which alone has weights files")
    steps, win_rates = validation_curve(options.run, "steps")
    save_weights(
        options.out,
        model.policy.network,
        settings=read_settings(options.run / SETTINGS_FILE),
        steps=model.num_timesteps,
        validation=dict(zip(steps.astype(int).tolist(), win_rates.tolist(), strict=True)),
    )


if __name__ == "__main__":
    main()
