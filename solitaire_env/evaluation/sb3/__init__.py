"""All that evaluation knows of Stable-Baselines3, which it loads only for a file of statistics."""
