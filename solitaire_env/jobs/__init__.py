"""Resumable jobs over deals, on one core, many, or a cluster."""
