"""Implements the workload model of Lublin and Feitelson (JPDC 63, 2003), and the demo that is built on it.

The parameters are the published ones for the whole sample (batch and interactive jobs together) on
128 processors. Users and limits are not part of that model, and are our own.
"""

from collections.abc import Callable
from math import log2

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from sim.base.random_streams import stream

Floats = NDArray[np.float64]

_DAY = 86_400
_SLOTS = 48
_ROUND_LIMITS = 60 * np.array([5, 10, 15, 30, 60, 120, 240, 480, 720, 1080, 1440, 2880])

DEMO_JOBS, DEMO_NODES, DEMO_CORES, DEMO_USERS, DEMO_LOAD = 2000, 64, 128, 24, 0.6
DEMO_HEADER = {"maxnodes": str(DEMO_NODES), "maxprocs": str(DEMO_CORES)}


def lublin_jobs(random: Generator, count: int, processors: int, load: float | None = None) -> pd.DataFrame:
    """Draw `submit`, `runtime` and `cores`. With `load`, arrivals are stretched to offer that share of the machine."""
    cores = _sizes(random, count, processors)
    runtime = _runtimes(random, cores)
    span = load and float(cores @ runtime) / (processors * load)
    return pd.DataFrame({"submit": _arrivals(random, count, span), "runtime": runtime, "cores": cores})


def demo_jobs(seed: int) -> pd.DataFrame:
    """Return the demo workload, which is the model's jobs with users and round limits added."""
    random = stream(seed, "workload")
    jobs = lublin_jobs(random, DEMO_JOBS, DEMO_CORES, DEMO_LOAD)
    # A few users submit most of the jobs, and each has a habit of overestimating by so much.
    activity = 1 / np.arange(1, DEMO_USERS + 1)
    user = random.choice(DEMO_USERS, DEMO_JOBS, p=activity / activity.sum())
    margin = 1 + random.lognormal(0.5, 1.0, DEMO_USERS)[user] * random.lognormal(0, 0.8, DEMO_JOBS)
    limit = np.searchsorted(_ROUND_LIMITS, jobs["runtime"].to_numpy() * margin).clip(max=len(_ROUND_LIMITS) - 1)
    return jobs.assign(
        job_id=np.arange(1, DEMO_JOBS + 1), walltime=_ROUND_LIMITS[limit], user=[f"u{each + 1:02}" for each in user]
    )


def _sizes(random: Generator, count: int, processors: int) -> NDArray[np.int64]:
    """Draw the jobs' cores: 1, or a two-stage log-uniform number that is mostly a power of two."""
    high = log2(processors)
    middle = high - 2.5
    small = random.random(count) < 0.86
    exponent = random.uniform(np.where(small, 0.8, middle), np.where(small, middle, high))
    kind = random.random(count)
    exponent = np.where(kind < 0.244 + 0.576, exponent.round(), exponent)
    return np.where(kind < 0.244, 1, (2**exponent).round()).astype(np.int64)


def _runtimes(random: Generator, cores: NDArray[np.int64]) -> Floats:
    """Draw run times whose logarithm is a mix of two gammas, in which wider jobs lean to the longer one."""

    def draw() -> Floats:
        short = random.random(len(cores)) < 0.78 - 0.0054 * cores
        return random.gamma(np.where(short, 4.2, 312), np.where(short, 0.94, 0.03))

    return np.floor(np.exp(_redrawn_above(12, draw)))


def _arrivals(random: Generator, count: int, span: float | None = None) -> Floats:
    """Draw arrivals with log-gamma gaps, on a clock that runs faster in busy hours. `span` sets the gaps' total."""
    gaps = np.exp(_redrawn_above(13, lambda: random.gamma(10.2303 * 1.0225, 0.4871, count)))
    days, rest = np.divmod(np.cumsum(gaps) * (span / gaps.sum() if span else 1), _DAY)
    # The gamma density of arrivals over half-hours 11 to 58, wrapped round midnight.
    slots = np.arange(11, 11 + _SLOTS)
    weights = np.roll(slots ** (8.1737 - 1) * np.exp(-slots / 3.9631), 10)
    edges = np.concatenate([[0], np.cumsum(weights)]) * _DAY / weights.sum()
    arrivals: Floats = np.floor(days * _DAY + np.interp(rest, edges, np.linspace(0, _DAY, _SLOTS + 1)))
    return arrivals


def _redrawn_above(most: float, draw: Callable[[], Floats]) -> Floats:
    values = draw()
    while (values > most).any():
        values = np.where(values > most, draw(), values)
    return values
