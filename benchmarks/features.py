"""What an optional feature costs, as the ratio of CPU times with it and without it.

The data folder holds modern/jobs.csv.gz and modern/nodes.csv. Without it, the built-in demo stands in for those.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from timing import best_times

import schedlab as sl


class Pair(NamedTuple):
    """Work without a feature, and work with it."""

    without: Callable[[], object]
    with_it: Callable[[], object]


def modern(data: Path | None) -> tuple[sl.Workload, Any]:
    """Return the jobs with memory and GPUs, and their cluster."""
    if data is None:
        return sl.read_workload("demo"), "64x2"
    return sl.read_workload(data / "modern/jobs.csv.gz"), data / "modern/nodes.csv"


def slurm_limits(data: Path | None) -> Pair:
    """Return `slurm` alone, and with three kinds of limit and fair share over five departments of nine groups each."""
    workload, cluster = modern(data)
    jobs = workload.jobs[:7200]
    jobs = jobs.assign(account=[f"group{user % 45}" for user in jobs["user"].factorize()[0]])
    widest = int(jobs["cores"].max())
    accounts: dict[str, Any] = {f"department{at}": {"shares": at + 1, "max_cores": 8 * widest} for at in range(5)}
    for at in range(45):
        users: dict[str, Any] = {user: {} for user in jobs.loc[jobs["account"] == f"group{at}", "user"]}
        accounts[f"group{at}"] = {"parent": f"department{at % 5}", "max_run": 10, "users": users}
    limits = {"normal": {"max_user_cores": 2 * widest}}
    policy = {"name": "slurm", "weight_fairshare": 1000, "accounts": accounts, "qos_limits": limits}
    run = partial(sl.run, sl.read_workload(jobs), cluster=cluster)
    return Pair(partial(run, "slurm"), partial(run, policy))


def forecast(data: Path | None) -> Pair:
    """Return one replay under `easy`, and 100 futures of its middle, at which the next 1,000 jobs have all arrived."""
    workload, cluster = modern(data)
    replay = partial(sl.run, workload, "easy", cluster)
    jobs = workload.jobs.assign(recorded_start=replay().jobs["start"])
    now = float(jobs["submit"].median().round())
    waiting = int(((jobs["submit"] <= now) & (jobs["recorded_start"] > now)).sum())
    early = jobs.index[jobs["submit"] > now][: (1000 if data else 20) - waiting]
    jobs.loc[early, "submit"] = now
    return Pair(replay, partial(sl.forecast, sl.read_workload(jobs), "easy", cluster, now=now, progress=False))


FEATURES: dict[str, Callable[[Path | None], Pair]] = {"slurm-limits": slurm_limits, "forecast": forecast}


def main() -> None:
    """Print a line for each feature that was asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the folder of the inputs")
    parser.add_argument("-f", "--feature", action="append", choices=FEATURES)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sl.ResultWarning)

    print(f"{'feature':<24}{'without, s':>12}{'with, s':>12}{'ratio':>8}")
    for name in arguments.feature or FEATURES:
        without, with_it = best_times(FEATURES[name](arguments.data)._asdict(), arguments.repeats).values()
        print(f"{name:<24}{without:>12.2f}{with_it:>12.2f}{with_it / without:>8.2f}", flush=True)


if __name__ == "__main__":
    main()
