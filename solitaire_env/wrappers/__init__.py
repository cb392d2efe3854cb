"""Wrappers around the environments."""

from solitaire_env.wrappers.oracle import OracleWrapper, VectorOracleWrapper

__all__ = ["OracleWrapper", "VectorOracleWrapper"]  # Stored pickles and specs name them here.
