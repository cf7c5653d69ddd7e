"""Draws the run times of jobs that have not ended, from like jobs that have."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from sim.model.columns import numbers
from workloads.tabular.table import Floats

OF_USER, OF_ANYONE, LATEST = 30, 40, 3000
"""A job is likened to so many of its user's last jobs, and to so many with the nearest limits among the latest."""
_FADING = 0.95
"""Each of the user's jobs counts so much of the one that ended after it."""
_SAME_LIMIT, _SAME_CORES = 8.0, 3.0
_WEIGHT_OF_ANYONE = 20.0
_WEIGHT_OF_GUESS = 0.2
_GUESSES = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 1.0])
"""Shares of the time that a job has left, for one that has outlived all that are like it."""


class _Jobs(NamedTuple):
    user: NDArray[np.intp]
    limit: Floats
    cores: Floats


class RunTimes:
    """Holds, for each job, the run times that it may have and how likely each is."""

    def __init__(self, ended: pd.DataFrame, jobs: pd.DataFrame, so_far: Floats, longest: Floats) -> None:
        """`ended` is in the order of the ends. Each of `jobs` has run `so_far`, and may run for `longest`."""
        past, live = _described(ended, jobs)
        self._kin = pd.factorize(live.user)[0] if "user" in jobs else np.arange(len(jobs))
        if not len(ended):
            self._values, self._bounds = longest[:, None], np.ones((len(jobs), 1))
            return
        (own_rows, own_weights), (other_rows, other_weights) = _of_user(past, live), _of_anyone(past, live)
        rows, weights = np.hstack([own_rows, other_rows]), np.hstack([own_weights, other_weights])
        values = _scaled(numbers(ended, "runtime")[rows], past.limit[rows], live.limit[:, None])
        weights = np.where((values > so_far[:, None]) | (so_far[:, None] == 0), weights, 0.0)
        values = np.hstack([values, so_far[:, None] + (longest - so_far)[:, None] * _GUESSES])
        weights = np.hstack([weights, np.full((len(jobs), len(_GUESSES)), _WEIGHT_OF_GUESS / len(_GUESSES))])
        order = values.argsort(axis=1, kind="stable")
        self._values = np.take_along_axis(values, order, 1)
        totals = np.take_along_axis(weights, order, 1).cumsum(axis=1)
        self._bounds = totals / totals[:, -1:]

    def draw(self, random: Generator) -> Floats:
        """Return a run time for each job. A user's jobs are long or short together, as they tend to be."""
        chance = random.random(len(self._kin))[self._kin]
        drawn: Floats = self._values[np.arange(len(chance)), (self._bounds <= chance[:, None]).sum(axis=1)]
        return drawn


def _described(ended: pd.DataFrame, jobs: pd.DataFrame) -> tuple[_Jobs, _Jobs]:
    users = np.zeros(len(ended) + len(jobs), np.intp)
    if "user" in ended:
        users = pd.factorize(pd.concat([ended["user"], jobs["user"]]), use_na_sentinel=False)[0]

    def sizes(table: pd.DataFrame) -> tuple[Floats, Floats]:
        return np.nan_to_num(numbers(table, "walltime"), nan=np.inf), np.fmax(
            numbers(table, "cores"), numbers(table, "nodes")
        )

    return _Jobs(users[: len(ended)], *sizes(ended)), _Jobs(users[len(ended) :], *sizes(jobs))


def _of_user(past: _Jobs, live: _Jobs) -> tuple[NDArray[np.intp], Floats]:
    """The rows of the last jobs of each job's user, with their weights."""
    order = past.user.argsort(kind="stable")
    first, last = (past.user[order].searchsorted(live.user, side) for side in ("left", "right"))
    places = last[:, None] - 1 - np.arange(OF_USER)
    rows = order[places.clip(0)]
    weights = (places >= first[:, None]) * _FADING ** np.arange(OF_USER)
    weights *= np.where(past.limit[rows] == live.limit[:, None], _SAME_LIMIT, 1.0)
    return rows, weights * np.where(past.cores[rows] == live.cores[:, None], _SAME_CORES, 1.0)


def _of_anyone(past: _Jobs, live: _Jobs) -> tuple[NDArray[np.intp], Floats]:
    """The rows of the latest jobs whose limits are nearest to each job's, with their weights."""
    latest = np.arange(len(past.limit))[-LATEST:]
    order = latest[past.limit[latest].argsort(kind="stable")]
    first, last = (past.limit[order].searchsorted(live.limit, side) for side in ("left", "right"))
    count = min(OF_ANYONE, len(order))
    # All are of the same limit if so many are, and otherwise lie evenly around it.
    ends = np.maximum(last, (first + last + count) // 2).clip(count, len(order))
    rows = order[ends[:, None] - 1 - np.arange(count)]
    return rows, np.full(rows.shape, _WEIGHT_OF_ANYONE / count)


def _scaled(runtime: Floats, its_limit: Floats, limit: Floats) -> Floats:
    """A run time as the same share of another limit. Without both limits it stays, as far as the limit allows."""
    has_both = np.isfinite(its_limit) & np.isfinite(limit)
    factor = np.divide(limit, its_limit, out=np.ones(runtime.shape), where=has_both)
    return np.minimum(runtime * factor, limit).round()
