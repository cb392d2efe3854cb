"""A policy's play over a set of deals, and the report on it."""

from typing import TYPE_CHECKING

from solitaire_env import imports

if not TYPE_CHECKING:  # Release 0.1.0 had a module of this name, which defined `evaluate`.
    __getattr__ = imports.lazy_names(__name__, {"evaluate": "evaluator"})
