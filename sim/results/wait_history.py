"""The wait log as tables, from which totals and intervals are worked out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.model.columns import FEW, first_places
from sim.model.reasons import Reason
from sim.results.range_sums import sums_from
from sim.state.wait_log import BySize, Cohort

_NONE = -1

Timelines = dict[int, list[NDArray[Any]]]
"""By cohort: `time`, `reason`, `small` and `up_to`."""


@dataclass(frozen=True)
class WaitHistory:
    """Why each job waited at each moment, kept small by letting jobs follow the reason of a cohort."""

    reasons: pd.DataFrame
    """`reason`, `code` and `message`; the other tables refer to its rows."""
    spells: pd.DataFrame
    """`row`, `start`, `end`, the job's own `reason` or the `cohort` that it follows (the other is -1), `cores`."""
    cohorts: pd.DataFrame
    """`cohort`, `time`, and the `reason` that holds from then; but `small` for jobs of `up_to` so many cores."""

    @classmethod
    def of(
        cls, rows: NDArray[Any], times: NDArray[Any], causes: list[Any], cohorts: list[Cohort], cores: NDArray[np.int64]
    ) -> "WaitHistory":
        """Make the history from the three columns of `WaitLog.changes`, the cohorts, and each row's cores."""
        cause_codes, distinct_causes = _codes(causes)
        whose, distinct_shared = _codes(list(_every_other(cohorts, 1)))
        splits = [each if isinstance(each, BySize) else BySize(each, each, 0) for each in distinct_shared]
        reasons = _reasons_among(distinct_causes, splits)
        numbers: dict[object, int] = {None: _NONE}
        numbers |= {reason: number for number, reason in enumerate(reasons)}
        numbers |= {cause: -2 - cause.number for cause in distinct_causes if isinstance(cause, Cohort)}

        why = np.array([numbers[each] for each in distinct_causes], dtype=np.int32)[cause_codes]
        spells = _spells(rows, times, why, cores)
        rules = np.array([(numbers[each.reason], numbers[each.small], each.up_to) for each in splits], dtype=np.int64)
        timelines = {
            "cohort": np.arange(len(cohorts), dtype=np.int32).repeat([len(each.changes) // 2 for each in cohorts]),
            "time": np.fromiter(_every_other(cohorts, 0), float, len(whose)),
            **dict(zip(("reason", "small", "up_to"), _narrowed(rules).reshape(-1, 3)[whose].T, strict=True)),
        }
        return cls(_reasons_table(reasons), spells, pd.DataFrame(timelines, copy=False))

    def joined(self, source: NDArray[np.int64]) -> "WaitHistory":
        """Renumber the rows by `source`. A split job waits while any part does, for the longest waiter's reason."""
        spells = self.spells.assign(row=source[self.spells["row"].to_numpy()].astype(np.int64))
        spells = spells.sort_values(["row", "start", "end"], ascending=[True, True, False])
        covered = spells.groupby("row")["end"].cummax().groupby(spells["row"]).shift()
        spells["start"] = np.fmax(spells["start"], covered)
        return replace(self, spells=spells[spells["start"] < spells["end"]].reset_index(drop=True))

    def seconds_by_row(self, rows: int) -> NDArray[np.float64]:
        """Return all the seconds that each row waited."""
        return np.bincount(self.spells["row"], self.spells["end"] - self.spells["start"], rows).astype(float).round(6)

    def totals(self, ids: "pd.Series[Any]") -> pd.DataFrame:
        """Return `job_id`, `reason`, `seconds`, `code` and `message`, without expanding any cohort's intervals."""
        row, start, end, own, cohort, cores = (self.spells[column].to_numpy() for column in self.spells)
        row = row.astype(np.int64)
        kinds, timelines = max(len(self.reasons), 1), self._timelines()
        parts = [((row * kinds + own)[own != _NONE], (end - start)[own != _NONE])]

        def add(at: NDArray[Any], reason: int, seconds: NDArray[Any]) -> None:
            parts.append((row[at[seconds != 0]] * kinds + reason, seconds[seconds != 0]))

        for number, at in _positions(cohort).items():
            if number == _NONE:
                continue
            times, reasons, smalls, up_to = timelines[number]
            first = np.searchsorted(times, start[at], side="right") - 1
            last = np.searchsorted(times, end[at], side="right") - 1
            lengths, began, ended, sizes = np.diff(times), start[at] - times[first], end[at] - times[last], cores[at]
            by_size = up_to > 0
            for reason in sorted(set(reasons.tolist())):
                holds = reasons == reason
                before = np.concatenate([[0.0], np.cumsum(lengths * holds[:-1])])
                seconds = before[last] - before[first]
                seconds += ended * holds[last] - began * holds[first]
                for small in sorted(set(smalls[holds & by_size].tolist())):
                    limit = up_to * (holds & (smalls == small))
                    moved = sums_from(limit[:-1], lengths, first, last, sizes)
                    moved += ended * (sizes <= limit[last])
                    moved -= began * (sizes <= limit[first])
                    add(at, small, moved)
                    seconds -= moved
                add(at, reason, seconds)
        keys, seconds = map(np.concatenate, zip(*parts, strict=True))
        parts.clear()
        keys, where = np.unique(keys, return_inverse=True)
        seconds = np.bincount(where, seconds, len(keys)).astype(float).round(6)
        keys, seconds = keys[seconds > 0], seconds[seconds > 0]
        reason, code, message = (self.reasons[name].array.take(keys % kinds) for name in self.reasons)
        job_ids = ids.array.take(keys // kinds)
        return pd.DataFrame(
            {"job_id": job_ids, "reason": reason, "seconds": seconds, "code": code, "message": message}, copy=False
        )

    def intervals(self, row: int | None = None, time: float | None = None) -> pd.DataFrame:
        """Return `row`, `start`, `end`, `reason`, `code` and `message`, for one job or for one moment."""
        spells = self.spells if row is None else self.spells[self.spells["row"] == row]
        if time is not None:
            covering = spells["row"][(spells["start"] <= time) & (time < spells["end"])]
            spells = spells[spells["row"].isin(covering)]
        timelines = self._timelines()
        parts = [np.empty((4, 0))]
        for job, own_spells in spells.groupby("row"):
            edges, reasons = _expand(own_spells, timelines)
            keep = edges[0] < edges[1] if time is None else (edges[0] <= time) & (time < edges[1])
            parts.append(np.vstack([np.full(len(reasons), job), edges, reasons])[:, keep])
        rows, starts, ends, reasons = np.hstack(parts)
        return self._named(reasons.astype(np.int64), row=rows.astype(np.int64), start=starts, end=ends)

    def _timelines(self) -> Timelines:
        cohort, *columns = (self.cohorts[name].to_numpy() for name in self.cohorts)
        # Each cohort's rows lie together, so slices will do, and nothing is copied.
        starts = np.flatnonzero(np.diff(cohort, prepend=_NONE)).tolist()
        stretches = pairwise([*starts, len(cohort)])
        return {int(cohort[start]): [column[start:end] for column in columns] for start, end in stretches}

    def _named(self, reasons: NDArray[Any], **columns: NDArray[Any]) -> pd.DataFrame:
        names = self.reasons.take(reasons).reset_index(drop=True)
        return pd.concat([pd.DataFrame(columns), names], axis="columns")


def _narrowed(counts: NDArray[Any]) -> NDArray[Any]:
    """In half the memory, unless the cluster has billions of cores."""
    return counts.astype(np.int32) if counts.max(initial=0) < 2**31 else counts


def _every_other(cohorts: list[Cohort], first: int) -> Iterator[Any]:
    """The times of all cohorts' changes if `first` is 0, and their reasons if it is 1."""
    return chain.from_iterable(cohort.changes[first::2] for cohort in cohorts)


def _spells(rows: NDArray[Any], times: NDArray[Any], why: NDArray[Any], cores: NDArray[np.int64]) -> pd.DataFrame:
    """The stretches between each job's changes. `why` has a reason's number, or -2 less a cohort's."""
    order = np.argsort(rows, kind="stable")
    times, why = times[order], why[order]
    # Each job's last entry is its leaving, so a spell never runs into the next job's entries.
    at = np.flatnonzero((why[:-1] != _NONE) & (times[1:] > times[:-1]))
    rows, why = rows[order[at]].astype(np.int32), why[at]
    spells = {"row": rows, "start": times[at], "end": times[at + 1]}
    spells |= {"reason": np.maximum(why, _NONE), "cohort": np.maximum(-2 - why, _NONE), "cores": _narrowed(cores[rows])}
    return pd.DataFrame(spells, copy=False)


def _reasons_among(causes: list[Any], splits: list[BySize]) -> list[Reason]:
    """Each reason once, with the jobs' own first, then those of small jobs, then the rest."""
    met = [*causes, *(each.small for each in splits if each.up_to), *(each.reason for each in splits)]
    return list(dict.fromkeys(reason for reason in met if isinstance(reason, Reason)))


def _reasons_table(reasons: list[Reason]) -> pd.DataFrame:
    columns = {
        "reason": pd.Series([reason.name for reason in reasons], dtype=str),
        "code": pd.Series([reason.code for reason in reasons], dtype="Int64"),
        "message": pd.Series([reason.message for reason in reasons], dtype=str),
    }
    return pd.DataFrame(columns)


def _codes(objects: list[Any]) -> tuple[NDArray[Any], list[Any]]:
    """Each one's position among the distinct ones, and those. It goes by identity, as hashing them all is slow."""
    codes, distinct = pd.factorize(np.fromiter(map(id, objects), np.int64, len(objects)), size_hint=FEW)
    codes = codes.astype(np.min_scalar_type(-1 - len(distinct)))
    return codes, [objects[at] for at in first_places(codes).tolist()]


def _positions(keys: NDArray[Any]) -> dict[int, NDArray[Any]]:
    """Where each value stands, in order."""
    order = np.argsort(keys, kind="stable")
    values, firsts = np.unique(keys[order], return_index=True)
    return dict(zip(values.tolist(), np.split(order, firsts[1:]), strict=False))


def _expand(spells: pd.DataFrame, timelines: Timelines) -> tuple[NDArray[Any], NDArray[Any]]:
    """One job's (starts, ends) and reasons, with neighbours of equal reason joined."""
    parts = []
    for _, start, end, reason, cohort, cores in spells.itertuples(index=False):
        if cohort == _NONE:
            parts.append(([start], [end], [reason]))
            continue
        times, *rules = timelines[cohort]
        first, last = np.searchsorted(times, start, side="right"), np.searchsorted(times, end)
        changes = times[first:last].tolist()
        shared, small, up_to = (column[first - 1 : last] for column in rules)
        parts.append(([start, *changes], [*changes, end], np.where(cores <= up_to, small, shared).tolist()))
    starts, ends, reasons = map(np.concatenate, zip(*parts, strict=True))
    lasting = starts < ends
    starts, ends, reasons = starts[lasting], ends[lasting], reasons[lasting]
    breaks = (reasons[1:] != reasons[:-1]) | (starts[1:] != ends[:-1])
    opens, closes = np.append(True, breaks), np.append(breaks, True)
    return np.vstack([starts[opens], ends[closes]]), reasons[opens]
