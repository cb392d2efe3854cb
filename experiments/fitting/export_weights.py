"""Turn a card network's training run into a weights file, as shipped with `pretrained`.

    solitaire train HalfCell-v0 --config experiments/fitting/pretrained-v3.toml --out runs/HalfCell
    python experiments/fitting/export_weights.py runs/HalfCell HalfCell.safetensors

The file records the run's settings, those of the runs that it started from, and its validation
curve. To ship it, put it in solitaire_agents/baselines/shipped/ as GAME-vN.safetensors, with the
next N. It is then `pretrained-vN`, and that game's `pretrained`.
"""

import argparse
from pathlib import Path

from solitaire_agents import CardPolicy
from solitaire_agents.loading import WEIGHTS_SUFFIX
from solitaire_agents.networks.weights import save_weights
from solitaire_agents.runs import history_of
from solitaire_agents.saved_models import checkpoint_in, load_model
from solitaire_experiments.curves import read_curve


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
    steps, win_rates = read_curve(options.run, "steps")
    *earlier, last = history_of(model)
    save_weights(
        options.out,
        model.policy.network,
        settings=last["settings"],
        steps=last["steps"],
        earlier_stages=earlier,
        validation=dict(zip(steps.astype(int).tolist(), win_rates.tolist(), strict=True)),
    )


if __name__ == "__main__":
    main()
