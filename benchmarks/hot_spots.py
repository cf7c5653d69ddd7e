"""Where a run's time goes, by Python's profiler, which overstates the cost of each call."""

import argparse
import cProfile
import pstats
import warnings
from collections import Counter

import schedlab as sl

PARTS = {
    "policy": ("policies/",),
    "look-ahead": ("profile.py", "releases.py", "estimates.py"),
    "queue": ("job_queue.py", "shape_index.py", "sorted_list.py"),
    "clock": ("simpy/", "agenda.py", "environment.py", "instants.py"),
    "accounts": ("meter.py", "wait_log.py"),
    "tables": ("pandas/", "numpy/", "pyarrow/", "archive.py", "job_factory.py", "job_table.py", "job.py",
               "tables.py", "range_text.py", "wait_history.py", "range_sums.py", "metrics.py"),
    "jobs and cores": ("",),
}  # fmt: skip
"""By the first that a file's path contains."""


def main() -> None:
    """Profile each policy on a workload, and print the share of each part of the code."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="demo")
    parser.add_argument("--cluster")
    parser.add_argument("-p", "--policy", action="append")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sl.ResultWarning)

    workload = sl.read_workload(arguments.workload)
    sl.run(workload.jobs[:1], "fcfs", f"1x{workload.jobs['cores'].max()}")  # So that no import is counted.
    print(" | ".join(["policy", "calls per job", *PARTS]))
    for policy in arguments.policy or ["easy"]:
        profiler = cProfile.Profile(builtins=False)
        profiler.runcall(sl.run, workload, policy, arguments.cluster)
        seconds, calls = Counter[str](), 0
        for (path, _, _), (_, count, own, _, _) in pstats.Stats(profiler).stats.items():  # type: ignore[attr-defined]
            seconds[next(part for part, marks in PARTS.items() if any(mark in path for mark in marks))] += own
            calls += count
        shares = (f"{seconds[part] / seconds.total():.0%}" for part in PARTS)
        print(" | ".join([policy, f"{calls / len(workload.jobs):,.0f}", *shares]), flush=True)


if __name__ == "__main__":
    main()
