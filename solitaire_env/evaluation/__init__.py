"""A policy's play over a set of deals, and the report on it."""
