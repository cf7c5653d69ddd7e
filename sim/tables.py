"""The per-attempt and per-job tables of a finished run."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sim.engine import Engine
from sim.intake import numbers, on_the_clock
from sim.metrics import is_one_of
from sim.ranges import Bounds
from sim.reasons import Reason
from sim.records import Attempt
from sim.splitting import join_parts, positions
from sim.wait_history import WaitHistory

SLOWDOWN_BOUND = 10.0

_TEXTS = ("state", "reason", "message")
JOB_COLUMNS = (
    *("job_id", "submit", "start", "end", "wait", "queued", "state", "reason", "message", "attempts"),
    *("cores", "bounded_slowdown", "estimate", "closed"),
)


def attempts_table(engine: Engine) -> pd.DataFrame:
    """One row per attempt in the order they started; `row` is its record's."""
    attempts, table = engine.runner.attempts, engine.table
    fields = _arrays(attempts, number=np.int64, count=np.int64, start=float, end=float, saved=float, estimate=float)
    rows, allocated = _array(attempts, "record.job.row", np.int64), fields["count"]
    by_rank = numbers(table, "processes") * numbers(table, "threads")
    asked = numbers(table, "cores")
    asked = np.where(np.isnan(asked) & (by_rank > 0), by_rank, asked)

    parts = {"part": positions(engine.source)[rows] + 1} if table is not engine.workload else {}
    return pd.DataFrame(
        {
            "row": rows,
            "job_id": table["job_id"].array.take(rows),
            **parts,
            "attempt": fields["number"],
            "start": fields["start"],
            "end": fields["end"],
            "outcome": _texts([attempt.outcome for attempt in attempts]),
            **_reason_columns([attempt.reason for attempt in attempts]),
            **_places(engine, [attempt.cores for attempt in attempts]),
            "cores": np.fmin(asked[rows], allocated).astype(np.int64),
            "allocated": allocated,
            "saved": fields["saved"].round(6),
            **_troubles(attempts),
            "estimate": fields["estimate"],
        }
    )


def _places(engine: Engine, allocations: list[Bounds]) -> dict[str, Any]:
    bounds = np.fromiter(chain.from_iterable(allocations), np.int64)
    owners = np.repeat(np.arange(len(allocations)), np.fromiter(map(len, allocations), np.int64) // 2)
    low, high = bounds[::2], bounds[1::2] - 1
    core_ids = nodes = _range_texts(owners, low, high)
    if not engine.layout.one_core_nodes:
        low, high = np.searchsorted(engine.layout.offsets, [low, high], side="right") - 1
        nodes = _range_texts(owners, low, high)
    return {"nodes": nodes, "core_ids": core_ids}


def holds_table(engine: Engine) -> pd.DataFrame:
    """One row per stretch in which cores lay idle in the hold of a job, or else of a workflow."""
    stretches = [
        (owner, since, end, cores)
        for owner, grants, end in engine.pool.past_holds
        for since, cores in grants
        if since < end or type(owner) is not str
    ]
    owners, starts, ends, cores = zip(*stretches, strict=True) if stretches else ((), (), (), ())
    rows = np.array([-1 if type(owner) is str else owner.row for owner in owners], dtype=np.int64)
    ids = engine.table["job_id"].array
    ids = pd.array(np.asarray(ids), dtype="Int64") if ids.dtype.kind == "i" else ids
    return pd.DataFrame(
        {
            "job_id": ids.take(rows, allow_fill=True),
            "workflow": _texts([owner if type(owner) is str else None for owner in owners]),
            "start": np.array(starts, dtype=float),
            "end": np.array(ends, dtype=float),
            **_places(engine, list(cores)),
        }
    )


def _troubles(attempts: list[Attempt]) -> dict[str, Any]:
    """The columns that are empty for an attempt that only worked."""
    overhead, died = np.zeros(len(attempts)), np.full(len(attempts), np.nan)
    causes: list[str | None] = [None] * len(attempts)
    for at, attempt in enumerate(attempts):
        if attempt.cause:
            died[at], causes[at] = attempt.died, attempt.cause[0].name
        if attempt.timeline and attempt.end is not None:
            alive = attempt.alive_for(attempt.end)
            overhead[at] = round(alive - attempt.timeline.progress(alive)[0], 6)
    return {"overhead": overhead, "died": died, "cause": _texts(causes)}


def outages_table(engine: Engine) -> pd.DataFrame:
    """One row per node and outage that began during the run, with overlaps of one kind merged."""
    episodes = engine.health.episodes
    return pd.DataFrame(
        {
            "node": _texts([engine.layout.nodes[episode.node].name for episode in episodes]),
            "down": _array(episodes, "down"),
            "up": _array(episodes, "up"),
            "kind": _texts([episode.kind for episode in episodes]),
            "noticed": _array(episodes, "noticed"),
        }
    )


def jobs_table(engine: Engine, attempts: pd.DataFrame, history: WaitHistory) -> pd.DataFrame:
    """One row per job, in the workload's order."""
    table, facts = engine.workload, _facts(engine, attempts)
    if table is not engine.table:
        joined = join_parts(pd.DataFrame(facts), engine.source).assign(queued=history.seconds_by_row(len(table)))
        facts = {name: joined[name].array if name in _TEXTS else joined[name].to_numpy() for name in joined.columns}
    submit = on_the_clock(numbers(table, "submit"))
    slowdown = np.maximum(1, (facts["end"] - submit) / np.maximum(facts["end"] - facts["last_start"], SLOWDOWN_BOUND))
    facts |= {
        "job_id": table["job_id"].array,
        "submit": submit,
        "wait": (facts["start"] - facts["ready"]).round(6),
        "bounded_slowdown": np.where(is_one_of(pd.Series(facts["state"]), "completed", "timeout"), slowdown, np.nan),
    }
    jobs = {name: facts[name] for name in (*JOB_COLUMNS, "split_into") if name in facts}
    for column, cells in engine.notes.items():
        if column in jobs or column in table:
            raise engine.illegal(None, f"annotated the column {column!r}, which the results already have")
        by_job = dict(zip(engine.source[list(cells)].tolist(), cells.values(), strict=True))
        jobs[column] = pd.Series(by_job).reindex(table.index)
    return pd.DataFrame(jobs | {name: table[name].array for name in table.columns if name not in jobs})


def _facts(engine: Engine, attempts: pd.DataFrame) -> dict[str, Any]:
    """Columns with a row per record."""
    records, rows = engine.records, attempts["row"].to_numpy()
    count = np.bincount(rows, minlength=len(records))
    first, last = attempts["attempt"].to_numpy() == 1, attempts["attempt"].to_numpy() == count[rows]

    def of_attempt(which: NDArray[np.bool_], column: str, otherwise: NDArray[Any] | None = None) -> NDArray[Any]:
        values = np.full(len(records), np.nan) if otherwise is None else otherwise
        values[rows[which]] = attempts[column].to_numpy()[which]
        return values

    fields = _arrays(records, ready=float, queued=float, closed=float)
    return {
        "ready": fields["ready"],
        "start": of_attempt(first, "start"),
        "last_start": of_attempt(last, "start"),
        "end": of_attempt(last, "end"),
        "queued": fields["queued"].round(6),
        "state": _texts([record.state for record in records]),
        **_reason_columns([record.reason for record in records]),
        "attempts": count,
        "cores": of_attempt(last, "cores", engine.sizes.copy()),
        "estimate": _array(records, "job.estimate"),
        "closed": fields["closed"],
    }


def _array(objects: Sequence[object], attribute: str, dtype: type = float) -> NDArray[Any]:
    return np.fromiter(map(attrgetter(attribute), objects), dtype, len(objects))


def _arrays(objects: Sequence[object], **types: type) -> NDArray[Any]:
    """Several attributes in one pass, as the objects lie scattered in memory."""
    return np.fromiter(map(attrgetter(*types), objects), np.dtype(list(types.items())), len(objects))


def _texts(values: Any) -> Any:
    """An array of pandas' usual type for text."""
    return pa.array(values, pa.string()).to_pandas().array


def _reason_columns(reasons: list[Reason | None]) -> dict[str, Any]:
    return {
        "reason": _texts([reason and reason.name for reason in reasons]),
        "message": _texts([reason and reason.message for reason in reasons]),
    }


def _range_texts(owners: NDArray[Any], low: NDArray[Any], high: NDArray[Any]) -> Any:
    """Text such as "0-3 7" per owner, from sorted inclusive ranges that may touch."""
    if not len(owners):
        return _texts([])
    breaks = (owners[1:] != owners[:-1]) | (low[1:] > high[:-1] + 1)
    opens, closes = np.append(True, breaks), np.append(breaks, True)
    owners, low, high = owners[opens], low[opens], high[closes]
    first, last = pa.array(low).cast(pa.string()), pa.array(high).cast(pa.string())
    parts = pc.if_else(low == high, first, pc.binary_join_element_wise(first, last, "-"))
    offsets = np.searchsorted(owners, np.arange(owners[-1] + 2)).astype(np.int32)
    return _texts(pc.binary_join(pa.ListArray.from_arrays(offsets, parts), " "))
