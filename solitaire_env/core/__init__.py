"""Compiled kernels on plain arrays. They check nothing: their callers in Python do."""
