"""Training runs: their settings, loop, checkpoints and logs."""
