"""The time and peak memory of `solitaire evaluate` and `solve`, at 32,000 and 320,000 deals.

python experiments/benchmarks/scaling.py

It needs `os.wait4`, which Windows lacks.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

from solitaire_experiments.tables import markdown_table

from solitaire_env import DEALS

COMMANDS = (
    "evaluate HalfCell-v0 --agent greedy --set max_episode_steps=100",
    "solve HalfCell-v0",
)


def measure(command: str, count: int) -> dict[str, str]:
    first = DEALS["train"].start
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--deals", f"{first}-{first + count - 1}", "--jobs", "1", "--out", folder]
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "solitaire_experiments", *command.split(), *flags],
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        raise ChildProcessError(f"solitaire {command} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {
        "command": f"`{command.split()[0]}`",
        "deals": f"{count:,}",
        "seconds": f"{seconds:.0f}",
        "processor seconds": f"{usage.ru_utime + usage.ru_stime:.0f}",
        "peak memory": f"{megabytes:.0f} MB",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, nargs="+", default=[32_000, 320_000])
    counts = parser.parse_args().deals
    for warm_up in COMMANDS:
        measure(warm_up, 1)
    print(markdown_table([measure(command, count) for command in COMMANDS for count in counts]))


if __name__ == "__main__":
    main()
