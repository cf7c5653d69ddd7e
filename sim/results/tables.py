"""The per-attempt and per-job tables of a finished run."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sim.cluster.range_text import places
from sim.model.columns import numbers, round_to_ticks
from sim.model.job import JOB_COLUMNS, STATES
from sim.model.reasons import Reason
from sim.results.metrics import is_one_of
from sim.results.wait_history import WaitHistory
from sim.state.archive import reason_texts, same_texts
from sim.state.run_state import RunState
from sim.state.splitting import join_parts, positions

_WITH_SLOWDOWN = ("completed", "timeout")
_TEXTS = ("state", "reason", "message")


def wait_history(state: RunState) -> WaitHistory:
    """Return the intervals behind the waits, with a row for each job. It takes the place of the archived changes."""
    archive, jobs = state.archive, state.jobs
    if archive.wait_history is None:
        cohorts = list(state.waits.cohorts.values())
        history = WaitHistory.of(*archive.take_wait_changes(), cohorts, jobs.factory.sizes)
        archive.wait_history = history if jobs.table is jobs.workload else history.joined(np.asarray(jobs.source))
        for cohort in cohorts:
            cohort.changes = []
    found: WaitHistory = archive.wait_history
    return found


def attempts_table(state: RunState) -> pd.DataFrame:
    """Return one row per attempt in the order they started. `row` is that of the attempt's record."""
    archive, table = state.archive, state.jobs.table
    fields, texts = archive.attempts, archive.attempt_texts
    rows, allocated = fields["row"], fields["count"]
    by_rank = numbers(table, "processes") * numbers(table, "threads")
    asked = numbers(table, "cores")
    asked = np.where(np.isnan(asked) & (by_rank > 0), by_rank, asked)[rows]
    asked[list(state.sizes)] = list(state.sizes.values())

    parts = (
        {"part": positions(np.asarray(state.jobs.source, np.int64))[rows] + 1}
        if table is not state.jobs.workload
        else {}
    )
    return pd.DataFrame(
        {
            "row": rows,
            "job_id": table["job_id"].array.take(rows),
            **parts,
            "attempt": fields["number"],
            "start": fields["start"],
            "end": fields["end"],
            **{name: _texts(texts[name]) for name in ("outcome", "reason", "message", "nodes", "core_ids")},
            "cores": np.fmin(asked, allocated, out=asked).astype(np.int64),
            "allocated": allocated,
            **{name: fields[name] for name in ("saved", "overhead", "died")},
            "cause": _texts(texts["cause"]),
            "estimate": fields["estimate"],
        },
        copy=False,
    )


def holds_table(state: RunState) -> pd.DataFrame:
    """Return one row per stretch in which cores lay idle in the hold of a job or of a workflow."""
    stretches = [
        (owner, since, end, cores)
        for owner, grants, end in state.pool.past_holds
        for since, cores in grants
        if since < end or type(owner) is not str
    ]
    owners, starts, ends, cores = zip(*stretches, strict=True) if stretches else ((), (), (), ())
    rows = np.array([-1 if type(owner) is str else owner.row for owner in owners], dtype=np.int64)
    nodes, core_ids = places(state.layout, list(cores))
    ids = state.jobs.table["job_id"].array
    ids = pd.array(np.asarray(ids), dtype="Int64") if ids.dtype.kind == "i" else ids
    return pd.DataFrame(
        {
            "job_id": ids.take(rows, allow_fill=True),
            "workflow": _texts([owner if type(owner) is str else None for owner in owners]),
            "start": np.array(starts, dtype=float),
            "end": np.array(ends, dtype=float),
            "nodes": _texts(nodes),
            "core_ids": _texts(core_ids),
        }
    )


def outages_table(state: RunState) -> pd.DataFrame:
    """Return one row per node and outage that began during the run, with overlaps of one kind merged."""
    episodes = state.health.episodes
    return pd.DataFrame(
        {
            "node": _texts([state.layout.nodes[episode.node].name for episode in episodes]),
            "down": np.array([episode.down for episode in episodes], float),
            "up": np.array([episode.up for episode in episodes], float),
            "kind": _texts([episode.kind for episode in episodes]),
            "noticed": np.array([episode.noticed for episode in episodes], float),
        }
    )


def jobs_table(state: RunState, attempts: pd.DataFrame, history: WaitHistory) -> pd.DataFrame:
    """Return one row per job, in the workload's order."""
    table, facts = state.jobs.workload, _facts(state, attempts)
    if table is not state.jobs.table:
        joined = join_parts(pd.DataFrame(facts), np.asarray(state.jobs.source)).assign(
            queued=history.seconds_by_row(len(table))
        )
        facts = {name: joined[name].array if name in _TEXTS else joined[name].to_numpy() for name in joined.columns}
    # From version 3 of pandas, `reset_index` puts off its copy until a column is changed.
    given = {name: table[name].reset_index(drop=True) for name in table.columns}
    submit = state.jobs.factory.submit if table is state.jobs.table else round_to_ticks(numbers(table, "submit"))
    is_as_given = given["submit"].dtype == float and np.array_equal(submit, given["submit"])
    turnaround = facts["end"] - submit
    turnaround[~is_one_of(pd.Series(facts["state"]), *_WITH_SLOWDOWN)] = np.nan
    slowdown = _slowdowns(state, turnaround, np.require(facts.pop("undisturbed"), float, "W"))
    wait = facts["start"] - facts["ready"]
    facts |= {
        "job_id": given["job_id"],
        "submit": given["submit"] if is_as_given else submit.copy(),
        "wait": wait.round(6, out=wait),
        "bounded_slowdown": slowdown,
    }
    jobs = {name: facts[name] for name in (*JOB_COLUMNS, "split_into") if name in facts}
    for column, cells in state.annotations.items():
        if column in jobs or column in table:
            raise state.policy_error(None, f"annotated the column {column!r}, which the results already have")
        by_job = dict(zip(np.asarray(state.jobs.source)[list(cells)].tolist(), cells.values(), strict=True))
        jobs[column] = pd.Series(by_job).reindex(table.index)
    # A column of this name that is the user's own stays as it is.
    if "turnaround" not in jobs and "turnaround" not in given:
        jobs["turnaround"] = turnaround.round(6, out=turnaround)
    further = {name: cells for name, cells in given.items() if name not in jobs}
    return pd.DataFrame(jobs | further, copy=False)


def _slowdowns(state: RunState, turnaround: NDArray[Any], undisturbed: NDArray[Any]) -> NDArray[Any]:
    """The result takes the place of `undisturbed`, to save memory."""
    np.maximum(undisturbed, state.rules.slowdown_bound, out=undisturbed)
    np.divide(turnaround, undisturbed, out=undisturbed)
    np.maximum(1, undisturbed, out=undisturbed)
    return undisturbed


def waits_and_slowdowns(state: RunState) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return those two columns of an ended run without split jobs, in a small part of the time that its tables take."""
    state.archive_all()
    attempts, jobs = state.archive.attempts, state.archive.jobs
    end, undisturbed = np.full((2, len(jobs["state"])), np.nan)
    # A job's last attempt is the last to be written.
    end[attempts["row"]], undisturbed[attempts["row"]] = attempts["end"], attempts["undisturbed"]
    end[~np.isin(jobs["state"], list(map(STATES.index, _WITH_SLOWDOWN)))] = np.nan
    return (jobs["start"] - jobs["ready"]).round(6), _slowdowns(state, end - state.jobs.factory.submit, undisturbed)


def _facts(state: RunState, attempts: pd.DataFrame) -> dict[str, Any]:
    """Columns with a row per record."""
    fields, rows = state.archive.jobs, attempts["row"].to_numpy()
    count = np.bincount(rows, minlength=len(state.jobs.table))
    is_last = attempts["attempt"].to_numpy() == count[rows]
    # Most runs have no job with a second attempt, and then no column needs to be filtered.
    last = slice(None) if is_last.all() else is_last

    def of_last_attempt(column: NDArray[Any], otherwise: NDArray[Any] | None = None) -> NDArray[Any]:
        values = np.full(len(count), np.nan) if otherwise is None else otherwise
        values[rows[last]] = column[last]
        return values

    # Text comes first, as what it takes in passing is then used again.
    states = _texts(pa.array(STATES, pa.large_string()).take(fields["state"]))
    reasons = _reason_columns(state.archive.job_reasons, len(count))
    return {
        "ready": fields["ready"],
        "start": fields["start"],
        "undisturbed": of_last_attempt(state.archive.attempts["undisturbed"]),
        "end": of_last_attempt(attempts["end"].to_numpy()),
        "queued": fields["queued"].round(6, out=fields["queued"]),
        "state": states,
        **reasons,
        "attempts": count,
        "cores": of_last_attempt(attempts["cores"].to_numpy(), state.jobs.factory.sizes),
        "estimate": fields["estimate"],
        "closed": fields["closed"],
    }


def _texts(values: Any) -> Any:
    """An array of pandas' usual type for text."""
    is_arrow = isinstance(values, pa.Array | pa.ChunkedArray)
    return (values if is_arrow else pa.array(values, pa.large_string())).to_pandas().array


def _reason_columns(by_row: dict[int, Reason], rows: int) -> dict[str, Any]:
    if not by_row:
        return {name: _texts(same_texts(None, rows)) for name in ("reason", "message")}
    places_of_rows = np.full(rows, len(by_row), np.int32)
    places_of_rows[list(by_row)] = np.arange(len(by_row))
    columns = reason_texts([*by_row.values(), None])
    return {name: _texts(pa.array(texts, pa.large_string()).take(places_of_rows)) for name, texts in columns.items()}
