"""Steps of the learning environment per CPU second, with random picks and with resets counted.

RLScheduler's environment (github.com/DIR-LAB/deep-batch-scheduler) can take turns with it. That needs an SWF trace.
"""

import argparse
import contextlib
import io
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np

import schedlab as sl
import schedlab.gym


def ours(workload: str, backfill: bool) -> Callable[[Random], int]:
    """Return a function that plays one episode and counts its steps."""
    jobs = sl.read_workload(workload)
    # RLScheduler takes a missing limit to be the run time.
    jobs.jobs["walltime"] = jobs.jobs.get("walltime", jobs.jobs["runtime"]).fillna(jobs.jobs["runtime"])
    env: Any = gymnasium.make("schedlab/PickJob-v0", workload=jobs, backfill=backfill)
    env.reset(seed=0)

    def play(random: Random) -> int:
        env.reset()
        steps, is_over = 0, False
        while not is_over:
            is_over = env.step(random.randrange(int(env.unwrapped.action_masks().sum())))[2]
            steps += 1
        return steps

    return play


def theirs(folder: Path, workload: str, backfill: bool) -> Callable[[Random], int]:
    """Return the same for RLScheduler. It imports TensorFlow, which its environment does not use, and the old gym."""
    sys.path.insert(0, str(folder))
    sys.modules |= {"tensorflow": ModuleType("tensorflow"), "gym": gymnasium}
    sys.modules |= {f"gym.{name}": import_module(f"gymnasium.{name}") for name in ("spaces", "utils")}
    with contextlib.redirect_stdout(io.StringIO()):
        env = import_module("HPCSimPickJobs").HPCEnv(backfil=backfill)
        env.my_init(workload_file=workload)
    env.np_random = np.random.RandomState(0)

    def play(random: Random) -> int:
        env.reset()
        steps, is_over = 0, False
        while not is_over:
            is_over = env.step(random.randrange(len(env.visible_jobs)))[2]
            steps += 1
        return steps

    return play


def rate(play: Callable[[Random], int], episodes: int) -> float:
    """Return the steps per CPU second over so many episodes."""
    random, start = Random(0), time.process_time()
    return sum(play(random) for _ in range(episodes)) / (time.process_time() - start)


def main() -> None:
    """Print the best rate of each environment, without backfilling and with it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="demo")
    parser.add_argument("--rlscheduler", type=Path, metavar="FOLDER", help="a checkout of it")
    parser.add_argument("--episodes", type=int, default=30)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sl.ResultWarning)

    makers: dict[str, Callable[[str, bool], Callable[[Random], int]]] = {"schedlab": ours}
    if arguments.rlscheduler:
        makers["RLScheduler"] = partial(theirs, arguments.rlscheduler)
    for backfill in (False, True):
        players = [make(arguments.workload, backfill) for make in makers.values()]
        best = np.max([[rate(play, arguments.episodes) for play in players] for _ in range(arguments.repeats)], axis=0)
        rates = ", ".join(f"{name} {each:,.0f}" for name, each in zip(makers, best, strict=True))
        ratio = f": {best[0] / best[1]:.1f} times as many" if len(best) > 1 else ""
        print(f"backfill={backfill}: steps a second: {rates}{ratio}")


if __name__ == "__main__":
    main()
