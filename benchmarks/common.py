"""What the benchmarks share: the data folder, and timing a whole process."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
HYPERFLORA = Path(sys.executable).with_name("hyperflora")
REPEATS = 3


def data_folder() -> Path:
    if "HYPERFLORA_DATA" not in os.environ:
        sys.exit("Set HYPERFLORA_DATA to the folder that holds indian_pines.")
    return Path(os.environ["HYPERFLORA_DATA"])


class Cost(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def measure(
    command: Sequence[object], repeats: int = REPEATS, outputs: Sequence[Path] = ()
) -> Cost:
    """The median run's wall time and the highest peak memory, by GNU time.

    `outputs` are deleted before each run, so that no run pays for the one before.
    """
    costs = []
    for _ in range(repeats):
        for path in outputs:
            path.unlink(missing_ok=True)
        os.sync()
        with tempfile.NamedTemporaryFile("r") as log:
            timed = ["/usr/bin/time", "-f", "%e %M", "-o", log.name, *map(str, command)]
            done = subprocess.run(timed, capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stdout + done.stderr)
            seconds, kilobytes = map(float, log.read().split())
        costs.append(Cost(seconds, kilobytes * 1024 / 1e9))
    return Cost(sorted(costs)[repeats // 2].seconds, max(cost.gigabytes for cost in costs))


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")
