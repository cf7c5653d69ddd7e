"""The energy account, and the cluster's draw over time, from a run's attempts and its log of power states."""

from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.cluster.range_text import spans_in
from sim.cluster.wattage import Wattage
from sim.model.columns import array_of, numbers
from sim.model.series import Series
from sim.results.metrics import capacity_ledger
from sim.state.power_states import LOGGED, PowerStates

Floats = NDArray[np.float64]

JOULES_PER_KWH = 3.6e6


class AttemptWatts(NamedTuple):
    """For each attempt: what its running cores and its padding draw, and what all its cores would draw idle."""

    running: Floats
    padding: Floats
    idle: Floats


class EnergyAccount(NamedTuple):
    """All that a result says about energy."""

    classes: dict[str, float]
    by_attempt: Floats
    draw: pd.DataFrame
    """From each `time` until the next: the whole `power`, and its parts."""
    figures: dict[str, float | None]


def attempt_watts(wattage: Wattage, table: pd.DataFrame, attempts: pd.DataFrame) -> AttemptWatts:
    """Return the watts of the attempts, whose `row` is one of `table`."""
    allocated = attempts["allocated"].to_numpy()
    if attempts.empty or (wattage.idle.is_uniform and wattage.busy.is_uniform):
        idle, busy = (rate.between(np.zeros(1, int), allocated) for rate in (wattage.idle, wattage.busy))
    else:
        owners, low, high = spans_in(attempts["core_ids"].tolist())
        idle, busy = (
            np.bincount(owners, rate.between(low, high), len(attempts)).astype(float)
            for rate in (wattage.idle, wattage.busy)
        )
    share = attempts["cores"].to_numpy() / allocated
    own = numbers(table, "power")[attempts["row"].to_numpy()]
    is_measured = ~np.isnan(own)
    return AttemptWatts(np.where(is_measured, own, busy * share), np.where(is_measured, 0.0, idle * (1 - share)), idle)


def energy_account(
    power: PowerStates,
    watts: AttemptWatts,
    jobs: pd.DataFrame,
    attempts: pd.DataFrame,
    first: float,
    series: tuple[Series | None, Series | None],
) -> EnergyAccount:
    """Return the account from `first` to the last end. `series` has the carbon intensity and the price.

    The classes are summed job by job and state by state, and the total over the draw, so their balance is a check.
    """
    start, end = attempts["start"].to_numpy(), attempts["end"].to_numpy()
    alive_until, last = np.fmin(attempts["died"].to_numpy(), end), float(end.max(initial=first))
    log = array_of(power.log, float).reshape(-1, len(LOGGED))
    changes = log[:, 0].clip(first, last)
    of_nodes = dict(zip(LOGGED[1:], np.diff(changes, append=last) @ log[:, 1:], strict=True))
    of_nodes["idle"] -= watts.idle @ (alive_until - start)
    # With watts in the place of cores, the ledger of capacity is in joules.
    in_watts = attempts.assign(cores=watts.running, allocated=watts.running + watts.padding)
    classes = capacity_ledger(jobs, in_watts, of_nodes)[0]
    classes["idle"] = max(classes["idle"], 0.0)
    classes["facility"] = round((power.wattage.pue - 1) * sum(classes.values()), 6)

    draw = _draw(watts, start, alive_until, changes, log[:, 1:], power.wattage.pue, last)
    times, total = draw["time"].to_numpy(), draw["power"].to_numpy()
    carbon, cost = (None if each is None else each.weigh(times, total) / JOULES_PER_KWH for each in series)
    figures = {
        "energy": round(float(total[:-1] @ np.diff(times)), 6),
        "peak_power": round(float(total[:-1].max(initial=0)), 6),
        "carbon": carbon and carbon / 1000,
        "cost": cost,
    }
    return EnergyAccount(classes, ((watts.running + watts.padding) * (alive_until - start)).round(6), draw, figures)


def _draw(
    watts: AttemptWatts, start: Floats, end: Floats, changes: Floats, of_nodes: Floats, pue: float, last: float
) -> pd.DataFrame:
    """The draw at each time that it may change. The last row marks the end, and has no draw."""
    moments = np.concatenate([start, end, changes, [last]])
    order = np.argsort(moments, kind="stable")
    moments = moments[order]
    # What holds from a time on is the sum after the last of its events.
    settled = np.flatnonzero(np.diff(moments, append=np.inf))
    times, nothing = moments[settled], np.zeros(len(changes) + 1)

    def held(amounts: Floats) -> Floats:
        return np.concatenate([amounts, -amounts, nothing])[order].cumsum()[settled]

    is_change = (order >= 2 * len(start)) & (order < len(order) - 1)
    states = of_nodes.round(9).T.take(is_change.cumsum()[settled] - 1, axis=1)
    parts = {"jobs": held(watts.running + watts.padding), **dict(zip(LOGGED[1:], states, strict=True))}
    parts["idle"] = parts["idle"] - held(watts.idle)
    # Long sums leave traces in the last digits.
    parts = {name: np.maximum(part.round(9), 0.0) for name, part in parts.items()}
    for part in parts.values():
        part[-1] = 0.0
    inside = reduce(np.add, parts.values())
    return pd.DataFrame({"time": times, "power": pue * inside, **parts, "facility": (pue - 1) * inside}, copy=False)
