import os
import signal
import warnings

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
os.environ.setdefault("OMP_NUM_THREADS", "1")

# A shell's background job ignores Ctrl-C, and so would the processes that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def solitaire(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns its status, output and errors."""
    from solitaire_experiments.cli import main

    monkeypatch.chdir(tmp_path)
    # The command sets these two for the rest of its process.
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    handler = signal.getsignal(signal.SIGTERM)

    def run(line, *more):
        capsys.readouterr()
        try:
            status = main([*line.split(), *map(str, more)])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def refused(solitaire):
    """Runs a command that must fail with one line, and returns that line."""

    def run(line, *more):
        status, _, errors = solitaire(line, *more)
        assert status == 2
        assert len(errors.splitlines()) == 1, errors
        assert "SOLITAIRE_TRACEBACK" not in errors
        return errors

    return run
