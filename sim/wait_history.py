"""The wait log as tables, from which totals and intervals are worked out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.reasons import Reason
from sim.wait_log import WaitLog

_NONE = -1


@dataclass(frozen=True)
class WaitHistory:
    reasons: pd.DataFrame
    """`reason`, `code` and `message`; the other tables refer to its rows."""
    spells: pd.DataFrame
    """`row`, `start`, `end`, and the job's own `reason` or the `cohort` that it follows (the other is -1)."""
    cohorts: pd.DataFrame
    """`cohort`, `time` and the `reason` that holds from then."""

    @classmethod
    def of(cls, log: WaitLog) -> "WaitHistory":
        cohorts = list(log.cohorts.values())
        shared = [(number, *change) for number, cohort in enumerate(cohorts) for change in cohort.changes]
        met = dict.fromkeys([*log.changes[2::3], *(reason for _, _, reason in shared)])
        reasons = [reason for reason in met if isinstance(reason, Reason)]
        numbers: dict[object, int] = {None: _NONE}
        numbers |= {reason: number for number, reason in enumerate(reasons)}
        numbers |= {cohort: -2 - number for number, cohort in enumerate(cohorts)}

        rows = np.array(log.changes[::3], dtype=np.int64)
        order = np.argsort(rows, kind="stable")
        rows, times = rows[order], np.array(log.changes[1::3], dtype=float)[order]
        why = np.array(list(map(numbers.__getitem__, log.changes[2::3])), dtype=np.int64)[order]
        # Each job's last entry is its leaving, so a spell never runs into the next job's entries.
        at = np.flatnonzero((why[:-1] != _NONE) & (times[1:] > times[:-1]))
        spells = {"row": rows[at], "start": times[at], "end": times[at + 1]}
        spells |= {"reason": np.maximum(why[at], _NONE), "cohort": np.maximum(-2 - why[at], _NONE)}
        return cls(
            pd.DataFrame(
                {
                    "reason": pd.Series([reason.name for reason in reasons], dtype=str),
                    "code": pd.Series([reason.code for reason in reasons], dtype="Int64"),
                    "message": pd.Series([reason.message for reason in reasons], dtype=str),
                }
            ),
            pd.DataFrame(spells),
            pd.DataFrame(
                {
                    "cohort": np.array([number for number, _, _ in shared], dtype=np.int64),
                    "time": np.array([time for _, time, _ in shared], dtype=float),
                    "reason": np.array([numbers[reason] for _, _, reason in shared], dtype=np.int64),
                }
            ),
        )

    def joined(self, source: NDArray[np.int64]) -> "WaitHistory":
        """With rows renumbered by `source`. A split job waits while any part does, for the longest waiter's reason."""
        spells = self.spells.assign(row=source[self.spells["row"].to_numpy()])
        spells = spells.sort_values(["row", "start", "end"], ascending=[True, True, False])
        covered = spells.groupby("row")["end"].cummax().groupby(spells["row"]).shift()
        spells["start"] = np.fmax(spells["start"], covered)
        return replace(self, spells=spells[spells["start"] < spells["end"]].reset_index(drop=True))

    def seconds_by_row(self, rows: int) -> NDArray[np.float64]:
        return np.bincount(self.spells["row"], self.spells["end"] - self.spells["start"], rows).astype(float).round(6)

    def totals(self, ids: "pd.Series[Any]") -> pd.DataFrame:
        """`job_id`, `reason`, `seconds`, `code`, `message`, without expanding any cohort's intervals."""
        row, start, end, own, cohort = (self.spells[column].to_numpy() for column in self.spells)
        parts = [(row[own != _NONE], own[own != _NONE], (end - start)[own != _NONE])]
        timelines = self._timelines()
        for number, at in _positions(cohort).items():
            if number == _NONE:
                continue
            times, reasons = timelines[cohort[at[0]]]
            first = np.searchsorted(times, start[at], side="right") - 1
            last = np.searchsorted(times, end[at], side="right") - 1
            for reason in np.unique(reasons):
                holds = reasons == reason
                before = np.concatenate([[0.0], np.cumsum(np.diff(times) * holds[:-1])])
                seconds = before[last] - before[first]
                seconds += (end[at] - times[last]) * holds[last] - (start[at] - times[first]) * holds[first]
                parts.append((row[at], np.full(len(at), reason), seconds))
        rows, reasons, seconds = map(np.concatenate, zip(*parts, strict=True))
        kinds = max(len(self.reasons), 1)
        keys, where = np.unique(rows * kinds + reasons, return_inverse=True)
        seconds = np.bincount(where, seconds, len(keys)).astype(float).round(6)
        keys, seconds = keys[seconds > 0], seconds[seconds > 0]
        reason, code, message = (self.reasons[name].array.take(keys % kinds) for name in self.reasons)
        job_ids = ids.array.take(keys // kinds)
        return pd.DataFrame(
            {"job_id": job_ids, "reason": reason, "seconds": seconds, "code": code, "message": message}, copy=False
        )

    def intervals(self, row: int | None = None, time: float | None = None) -> pd.DataFrame:
        """`row`, `start`, `end`, `reason`, `code`, `message`: of one job, or those that cover one moment."""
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

    def _timelines(self) -> dict[Any, tuple[NDArray[Any], NDArray[Any]]]:
        times, reasons = self.cohorts["time"].to_numpy(), self.cohorts["reason"].to_numpy()
        return {key: (times[at], reasons[at]) for key, at in _positions(self.cohorts["cohort"].to_numpy()).items()}

    def _named(self, reasons: NDArray[Any], **columns: NDArray[Any]) -> pd.DataFrame:
        names = self.reasons.take(reasons).reset_index(drop=True)
        return pd.concat([pd.DataFrame(columns), names], axis="columns")


def _positions(keys: NDArray[Any]) -> dict[int, NDArray[Any]]:
    """Where each value stands, in order."""
    order = np.argsort(keys, kind="stable")
    values, firsts = np.unique(keys[order], return_index=True)
    return dict(zip(values.tolist(), np.split(order, firsts[1:]), strict=False))


def _expand(
    spells: pd.DataFrame, timelines: dict[Any, tuple[NDArray[Any], NDArray[Any]]]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """One job's (starts, ends) and reasons, with neighbours of equal reason joined."""
    parts = []
    for _, start, end, reason, cohort in spells.itertuples(index=False):
        if cohort == _NONE:
            parts.append(([start], [end], [reason]))
            continue
        times, shared = timelines[cohort]
        first, last = np.searchsorted(times, start, side="right"), np.searchsorted(times, end)
        changes = times[first:last].tolist()
        parts.append(([start, *changes], [*changes, end], shared[first - 1 : last].tolist()))
    starts, ends, reasons = map(np.concatenate, zip(*parts, strict=True))
    lasting = starts < ends
    starts, ends, reasons = starts[lasting], ends[lasting], reasons[lasting]
    breaks = (reasons[1:] != reasons[:-1]) | (starts[1:] != ends[:-1])
    opens, closes = np.append(True, breaks), np.append(breaks, True)
    return np.vstack([starts[opens], ends[closes]]), reasons[opens]
