"""Time a command, and watch the memory of all its processes."""

import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass
class Cost:
    seconds: float
    total: float = 0  # peak GB of all processes together, shared pages counted once
    largest: float = 0  # peak resident GB of any one

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.total:.2f} GB in all, {self.largest:.2f} in one"


def run(*arguments, watch=False):
    command, start, cost = (
        [sys.executable, "-m", "immuno_dask", *map(str, arguments)],
        time.perf_counter(),
        Cost(0),
    )
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while watch and process.poll() is None:
        with suppress(psutil.Error):
            memory = [
                each.memory_full_info() for each in (process, *process.children(recursive=True))
            ]
            cost.total = max(cost.total, sum(each.pss for each in memory) / 1e9)
            cost.largest = max(cost.largest, *(each.rss / 1e9 for each in memory))
        time.sleep(0.5)
    if process.wait():
        raise RuntimeError(f"failed: {' '.join(command)}")
    cost.seconds = time.perf_counter() - start
    return cost


def gigabytes(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*")) / 1e9
