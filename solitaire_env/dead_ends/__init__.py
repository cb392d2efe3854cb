"""Positions with exact labels, to train on and to test with."""
