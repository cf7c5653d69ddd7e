"""The CPU time of `srtf` and `las` on made-up GPU jobs at 90% load, beside `fcfs` and beside a tenth of the jobs."""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from timing import best_times

import schedlab as sl

NODES, GPUS = 32, 8


def gpu_jobs(count: int) -> sl.Workload:
    """Return jobs that mostly have one GPU, with log-normal run times and Poisson arrivals."""
    random = np.random.default_rng(0)
    gpus = random.choice([1, 2, 4, 8, 16, 32], count, p=[0.6, 0.13, 0.12, 0.11, 0.03, 0.01])
    runtime = np.ceil(random.lognormal(7, 1.5, count))
    gaps = random.exponential(1, count)
    submit = np.floor(gaps.cumsum() / gaps.sum() * (gpus @ runtime) / (0.9 * NODES * GPUS))
    return sl.read_workload(pd.DataFrame({"submit": submit, "runtime": runtime, "cores": gpus, "gpus": gpus}))


def main() -> None:
    """Print a line for each policy and placement."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    cluster = sl.Cluster(sl.Node(f"n{number}", 96, gpus=GPUS) for number in range(NODES))
    many, few = gpu_jobs(arguments.jobs), gpu_jobs(arguments.jobs // 10)
    for placement in ("first_fit", "consolidate"):
        cases = {
            name + suffix: partial(sl.run, jobs, f"{name}:placement={placement}", cluster)
            for name in ("fcfs", "srtf", "las")
            for suffix, jobs in (("", many), (" few", few))
        }
        times = best_times(cases, arguments.repeats)
        for name in ("fcfs", "srtf", "las"):
            beside, growth = times[name] / times["fcfs"], times[name] / times[f"{name} few"]
            print(f"{name}, {placement}: {times[name]:.2f} s, {beside:.1f} times fcfs, {growth:.1f} times a tenth")


if __name__ == "__main__":
    main()
