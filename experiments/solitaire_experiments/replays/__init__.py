"""Recorded games, made ready to be looked at."""
