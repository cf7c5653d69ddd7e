"""What a sweep gains from a second worker, what it costs per run, and how its memory grows."""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import schedlab as sl

TINY = pd.DataFrame({"submit": range(10), "cores": 1, "runtime": 5})


def seconds(work: Callable[[], object]) -> float:
    """Return the wall time of one call of `work`."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def stored_sweep(*arguments: Any, **settings: Any) -> sl.Sweep:
    """Run a sweep into a temporary folder, and check that every run succeeded."""
    with TemporaryDirectory() as folder:
        done = sl.sweep(*arguments, out=folder, progress=False, **settings)
    assert (done.table["status"] == "ok").all()
    return done


def speed_up(trace: str, runs: int, repeats: int) -> None:
    """Print the time of the same sweep on one worker and on two."""
    study = {"grid": {"policy": ["fcfs", "easy"]}, "seeds": runs // 2, "replicate": "shake"}
    times = [[seconds(partial(stored_sweep, trace, workers=n, **study)) for n in (1, 2)] for _ in range(repeats)]
    one, two = map(min, zip(*times, strict=True))
    print(f"{runs} runs of {trace}: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f} times as fast")


def overhead(runs: int) -> None:
    """Print what a sweep adds to each run of a plain loop. Each point is checked, so seeds cost less than points."""
    workload = sl.read_workload(TINY)
    alone = seconds(lambda: [sl.run(workload, "fcfs", "2x1", seed=seed).summary for seed in range(runs)])
    studies: dict[str, dict[str, Any]] = {"seeds": {"seeds": runs}, "points": {"grid": {"grace": range(runs)}}}
    for name, study in studies.items():
        swept = seconds(partial(stored_sweep, workload, "fcfs", "2x1", workers=1, **study))
        each = f"{alone / runs * 1000:.1f} ms in a loop, {(swept - alone) / runs * 1000:.1f} ms more in a sweep"
        print(f"{runs:,} tiny runs, as {name}: each takes {each}")


def memory(runs: int) -> None:
    """Print how the allocations of the sweep's own process grow per run, with each run's jobs kept on disk."""
    peaks = []
    for count in (2, runs // 5, runs):
        tracemalloc.start()
        stored_sweep("demo", "fcfs", seeds=count, keep="jobs")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    print(f"memory: {(peaks[2] - peaks[1]) / (runs - runs // 5) / 1024:.1f} KiB more at the peak for each further run")


def main() -> None:
    """Measure the speed-up, the overhead and the memory in turn."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="demo")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--tiny-runs", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sl.ResultWarning)
    speed_up(arguments.workload, arguments.runs, arguments.repeats)
    overhead(arguments.tiny_runs)
    memory(max(arguments.tiny_runs // 2, 5))


if __name__ == "__main__":
    main()
