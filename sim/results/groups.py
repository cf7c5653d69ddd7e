"""Sorts a run's jobs into groups: by a column, by size or length, or by the day, week or month of submission."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError, suggest

LENGTHS = {
    "0-1 min": 60,
    "1-10 min": 600,
    "10-60 min": 3600,
    "1-6 h": 21_600,
    "6-24 h": 86_400,
    "1-3 d": 259_200,
    "over 3 d": np.inf,
}
"""The classes of run time, each with the longest that it includes."""
PERIODS = {"day": 86_400, "week": 7 * 86_400, "month": 30 * 86_400}
"""Their seconds in a run without dates."""
_SYNONYMS = {"partition": "queue"}


def group_names(by: str | Iterable[str]) -> list[str]:
    """Return the distinct names in one name or a list of them."""
    is_list = np.iterable(by) and not isinstance(by, str)
    names = list(dict.fromkeys(map(str, by if is_list else [by])))
    if not names:
        raise InputError('by: the list is empty; give such as "user" or ["queue", "size"]')
    return names


def group_keys(jobs: pd.DataFrame, by: str | Iterable[str], origin: datetime | None) -> pd.DataFrame:
    """Return a column for each name in `by`, which says what group each job is in."""
    return pd.DataFrame({name: _key(jobs, name, origin) for name in group_names(by)})


def _key(jobs: pd.DataFrame, name: str, origin: datetime | None) -> "pd.Series[Any]":
    if name != "size" and name in jobs:
        return jobs[name]
    plain = name.strip().lower()
    plain = _SYNONYMS.get(plain, plain)
    if plain == "size":
        return _sizes(jobs["cores"])
    if plain in jobs:
        return jobs[plain]
    if plain == "length":
        return _classes(np.searchsorted(list(LENGTHS.values()), jobs["runtime"].to_numpy()), list(LENGTHS), jobs.index)
    if plain in PERIODS:
        return _periods(jobs["submit"], plain, origin)
    known = ["size", "length", *PERIODS, *jobs.columns]
    raise InputError(f"breakdown: the jobs have no column {name!r}; {suggest(name, known)}")


def _sizes(cores: "pd.Series[int]") -> "pd.Series[str]":
    """1, 2, 3-4, 5-8 and so on."""
    classes = np.ceil(np.log2(cores.to_numpy().clip(min=1))).astype(int)
    names = [f"{2 ** (power - 1) + 1}-{2**power}" if power > 1 else str(2**power) for power in range(classes.max() + 1)]
    return _classes(classes, names, cores.index)


def _classes(numbers: Any, names: list[str], index: "pd.Index[Any]") -> "pd.Series[str]":
    return pd.Series(pd.Categorical.from_codes(numbers, pd.Index(names), ordered=True), index=index)


def _periods(submit: "pd.Series[float]", period: str, origin: datetime | None) -> "pd.Series[Any]":
    """The date on which each job's period begins or, without dates, its number from the first submission."""
    if origin is None:
        return ((submit - submit.min()) // PERIODS[period]).astype(int) + 1
    seconds = np.floor((submit.to_numpy() + origin.timestamp()).round(6)).astype("datetime64[s]")
    local = pd.DatetimeIndex(seconds).tz_localize("UTC").tz_convert(origin.tzinfo).tz_localize(None)
    days = local.to_numpy().astype("datetime64[D]")
    if period == "week":
        days = days - local.day_of_week.to_numpy().astype("timedelta64[D]")
    starts, numbers = np.unique(days.astype("datetime64[M]") if period == "month" else days, return_inverse=True)
    return _classes(numbers, list(map(str, starts)), submit.index)


class Groups:
    """Works out figures of columns that have a cell for each job, group by group."""

    def __init__(self, keys: pd.DataFrame) -> None:
        """Number the groups that these keys form, in their sorted order. An empty cell is a value like any other."""
        columns = [keys[name] for name in keys.columns]
        self._numbers = keys.groupby(columns, dropna=False, observed=True).ngroup().to_numpy()
        self._keys = keys.take(np.unique(self._numbers, return_index=True)[1]).reset_index(drop=True)

    def of(self, cells: Any) -> Any:
        """Return the cells grouped, ready for such as `mean()`."""
        return pd.Series(np.asarray(cells)).groupby(self._numbers)

    def table(self, figures: dict[str, Any]) -> pd.DataFrame:
        """Return a row for each group, with its keys first. A key that is named like a figure gets an underscore."""
        keys = {}
        for name, cells in self._keys.items():
            is_class = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
            keys[f"{name}_" if name in figures else name] = cells.astype("string") if is_class else cells
        return pd.DataFrame(keys | {name: cells.to_numpy() for name, cells in figures.items()})
