"""The original's log and status page, for a finished run."""

from math import floor
from typing import Any

import pandas as pd

from policies.pj.ranks import counted
from policies.pj.replay import Rank, Request, requests, tenures
from sim.results.status import Run, Status, date_in, jobs_at, nodes_at

_ENDED, _FAILED, _QUEUED, _ASSIGNED, _AFTER = range(5)

Line = tuple[float, int, str]
"""A line of the log: its time, its phase within that instant, and its text."""


def log(run: Run) -> list[str]:
    """Return the lines that the original would have logged, in order of time."""
    asked = requests(run)
    first = run.jobs["submit"].min()
    lines: list[Line] = [(first, -1, "Started Parallel Java v20120620")]
    for node in run.cluster.nodes:
        lines.append((first, -1, f"Backend {node.name} at {node.name}, {counted(node.cores, 'CPU')}"))
    lines += _tenure_lines(run, asked)
    lines += _queue_lines(run, asked)
    failures = run.outages[run.outages["kind"].isin(["failure", "partition"])].dropna(subset="noticed")
    for name, time in failures[["node", "noticed"]].itertuples(index=False):
        lines.append((time, _FAILED, f"Backend {name} failed"))
    lines.append((run.jobs["closed"].max(), _AFTER, "Stopped"))
    lines.sort(key=lambda line: line[:2])
    stamps = {time: _stamp(run, time) for time in {line[0] for line in lines}}
    return [f"{stamps[time]} {text}" for time, _, text in lines if text]


def _tenure_lines(run: Run, asked: dict[Any, Request]) -> list[Line]:
    """Return a line for each assignment of a rank, each start, and each end of an attempt."""
    attempts = run.attempts[["job_id", "start", "end", "outcome", "message"]].itertuples(index=False)
    ends = {(job_id, start, end): _end(job_id, outcome, message) for job_id, start, end, outcome, message in attempts}
    lines: list[Line] = []
    for tenure in tenures(run, asked):
        job_id = tenure.job_id
        for number, rank in enumerate(tenure.ranks):
            name = run.cluster.nodes[rank.node].name
            lines.append((rank.time, _ASSIGNED, f"Job {job_id} assigned {name}, rank={number}, CPUs={rank.cpus}"))
        if tenure.start is not None:
            lines.append((tenure.start, _ASSIGNED, f"Job {job_id} started"))
            phase = _ASSIGNED if tenure.start == tenure.end else _ENDED
            lines.append((tenure.end, phase, ends[job_id, tenure.start, tenure.end]))
    return lines


def _queue_lines(run: Run, asked: dict[Any, Request]) -> list[Line]:
    """Return a line for each submission, and for each job that ended while it was not running."""
    lines: list[Line] = []
    jobs = run.jobs[["job_id", "submit", "end", "closed", "state", "message"]]
    for job_id, submit, end, closed, state, message in jobs.itertuples(index=False):
        user, nodes, _, processes, threads = asked[job_id]
        if submit <= closed:
            text = f"Job {job_id} queued, username={user}, nn={nodes}, np={processes}, nt={threads}"
            lines.append((submit, _QUEUED, text))
            if closed != end:
                phase = _QUEUED if closed == submit else _FAILED
                lines.append((closed, phase, _end(job_id, state, message)))
    return lines


def _end(job_id: Any, outcome: str, message: str) -> str:
    if outcome == "unfinished":
        return ""
    return f"Job {job_id} finished" if outcome == "completed" else f"Job {job_id} canceled: {message}"


def _stamp(run: Run, time: float) -> str:
    return f"{date_in(run, time):%a %b %d %H:%M:%S %Z %Y}"


def status(run: Run, time: float) -> Status:
    """Return the original's status page as it stood at `time`."""
    asked = requests(run)
    ranks: dict[Any, list[Rank]] = {}
    for tenure in tenures(run, asked):
        first_assigned, _ = tenure.nodes[0]
        if first_assigned <= time < tenure.end:
            ranks[tenure.job_id] = [rank for rank in tenure.ranks if rank.time <= time]
    jobs = []
    in_use: dict[int, tuple[str, Any, str]] = {}
    for job_id, state, since in jobs_at(run, time)[["job_id", "state", "since"]].itertuples(index=False):
        own_ranks = ranks.get(job_id, [])
        seconds = f"{floor(time - since + 0.5)} sec"
        job_status, node_status = ("Running", "Running") if state == "running" else ("Waiting", "Reserved")
        for rank in own_ranks:
            in_use[rank.node] = (node_status, job_id, seconds)
        jobs.append((job_id, *_job_cells(run, asked[job_id], own_ranks), job_status, seconds))
    return Status(
        nodes=_node_table(run, time, in_use),
        jobs=pd.DataFrame(jobs, columns=["Job", "User", "nn", "np", "nt", "Rank", "Node", "CPUs", "Status", "Time"]),
        footer=_footer(run, time),
    )


def _job_cells(run: Run, request: Request, ranks: list[Rank]) -> tuple[Any, ...]:
    """Return a job's cells from `User` to `CPUs`."""
    numbers = " ".join(map(str, range(len(ranks))))
    names = " ".join(run.cluster.nodes[rank.node].name for rank in ranks)
    cpus = " ".join(str(rank.cpus) for rank in ranks)
    return request.user, request.nodes, request.processes, request.threads or "all", numbers, names, cpus


def _node_table(run: Run, time: float, in_use: dict[int, tuple[str, Any, str]]) -> pd.DataFrame:
    """Return the table of nodes. `in_use` has the status, job and time of those that a job has."""
    shows_failures = not run.settings["policy"]["options"]["ignore_failures"]
    is_out = nodes_at(run, time)["state"].isin(["down", "drained"])
    rows = []
    for number, node in enumerate(run.cluster.nodes):
        unused = "Failed" if shows_failures and is_out[number] else "Idle"
        rows.append((node.name, node.cores, *in_use.get(number, (unused, "", ""))))
    return pd.DataFrame(rows, columns=["Node", "CPUs", "Status", "Job", "Time"])


def _footer(run: Run, time: float) -> list[str]:
    """Return the page's last lines, with the totals so far.

    As in the original, a departing job adds the wall time since its last change of state, whatever its CPUs.
    """
    gone = run.jobs[(run.jobs["closed"] <= time) & (run.jobs["state"] != "unfinished")]
    started = run.attempts.groupby("job_id")["start"].max().reindex(gone["job_id"]).set_axis(gone.index)
    changed = started.where(gone["end"] == gone["closed"], gone["end"].fillna(gone["submit"]))
    seconds = floor(round(float((gone["closed"] - changed).sum()), 6))
    amount = str(seconds)
    for power, word in enumerate(("thousand", "million", "billion", "trillion"), 1):
        if seconds >= 1000**power:
            amount = f"Over {seconds // 1000**power} {word}"
    served = counted(int((run.jobs["submit"] <= time).sum()), "job")
    return [f"{amount} CPU seconds served", f"{served} served", f"Since {_stamp(run, run.jobs['submit'].min())}"]
