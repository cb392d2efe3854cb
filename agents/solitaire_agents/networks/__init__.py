"""Policy networks, their inputs, their optimiser and their weights files."""
