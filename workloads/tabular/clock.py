"""Puts a table's moments on the workload's clock, whether they are dates, Unix times or seconds."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from workloads.tabular.table import Floats, Mask, Table

TEN_YEARS = 10 * 365 * 86_400.0
"""No log is this long, and no Unix time in one is this small."""

UNIX_EPOCH = pd.Timestamp(0, tz="UTC")


class Clock(NamedTuple):
    """Describes the clock that a workload's submissions are on, so that other times can be put on it."""

    origin: datetime | None
    """The date of time 0."""
    zone: str | None
    """The zone in which the workload's dates were given, if they had one."""
    last_submit: float
    remedy: str = "give seconds on that clock, or give submit as dates"
    """What the user is told to do about a date that cannot be placed."""

    def read(self, table: Table, column: str) -> Floats:
        """Return the column in seconds on this clock. Whatever has to be assumed goes into the table's report."""
        origin = None if self.origin is None else pd.Timestamp(self.origin).tz_convert("UTC")
        if (dates := table.dates(column, origin)) is None:
            return self._from_numbers(table, column)
        if origin is None and self.last_submit < TEN_YEARS:
            what = f"a date, but the workload's clock has none; {self.remedy}"
            raise table.error(int(dates.notna().argmax()), column, what)
        if origin is None:
            table.report.warn(f"{column} has dates, so submit is taken to hold Unix times, which are in UTC")
        elif table.zones[column] is None and self.zone not in (None, "UTC"):
            table.report.warn(
                f"the dates in {column} have no offset and are taken as UTC, though the workload's are in {self.zone}; "
                "add their offset if they are local"
            )
        elif table.zones[column] not in (None, "UTC") and self.zone is None:
            table.report.warn(f"the dates in {column} have an offset, and the workload's, with none, are taken as UTC")
        return np.array((dates - (origin or UNIX_EPOCH)).dt.total_seconds(), dtype=np.float64)

    def is_far(self, seconds: Floats) -> Mask:
        """Return which times are too long after the last submission to be on this clock."""
        far: Mask = np.isfinite(seconds) & (seconds > self.last_submit + TEN_YEARS)
        return far

    def _from_numbers(self, table: Table, column: str) -> Floats:
        seconds = table.moments(column)
        # Logs write 0 or -1 for a time that they do not know.
        known = np.isfinite(seconds) & (seconds > 0)
        if self.origin is None or not known.any() or not self.is_far(seconds[known]).all():
            return seconds
        since_origin = seconds - self.origin.timestamp()
        if self.is_far(since_origin[known]).any() or (since_origin[known] < -TEN_YEARS / 10).any():
            return seconds
        assumed = "" if self.zone else ", and the workload's dates to be in UTC"
        table.report.warn(f"the numbers in {column} are taken to be Unix times{assumed}")
        return np.where(known, since_origin.round(6), np.where(seconds == 0, -1.0, seconds))
