"""The original's log and status page, for a finished run."""

from math import floor
from typing import Any

import pandas as pd

from policies.pj.ranks import counted
from policies.pj.replay import requests, tenures
from sim.results.status import Run, Status, date_in, jobs_at, nodes_at

_ENDED, _FAILED, _QUEUED, _ASSIGNED, _AFTER = range(5)


def log(run: Run) -> list[str]:
    asked, names, first = requests(run), [node.name for node in run.cluster.nodes], run.jobs["submit"].min()
    lines: list[tuple[float, int, str]] = [(first, -1, "Started Parallel Java v20120620")]
    lines += [
        (first, -1, f"Backend {node.name} at {node.name}, {counted(node.cores, 'CPU')}") for node in run.cluster.nodes
    ]
    attempts = run.attempts[["job_id", "start", "end", "outcome", "message"]].itertuples(index=False)
    ends = {(job_id, start, end): _end(job_id, outcome, message) for job_id, start, end, outcome, message in attempts}
    for tenure in tenures(run, asked):
        job_id = tenure.job_id
        for number, rank in enumerate(tenure.ranks):
            lines.append(
                (rank.time, _ASSIGNED, f"Job {job_id} assigned {names[rank.node]}, rank={number}, CPUs={rank.cpus}")
            )
        if tenure.start is not None:
            lines.append((tenure.start, _ASSIGNED, f"Job {job_id} started"))
            phase = _ASSIGNED if tenure.start == tenure.end else _ENDED
            lines.append((tenure.end, phase, ends[job_id, tenure.start, tenure.end]))
    jobs = run.jobs[["job_id", "submit", "end", "closed", "state", "message"]]
    for job_id, submit, end, closed, state, message in jobs.itertuples(index=False):
        user, nodes, _, processes, threads = asked[job_id]
        if submit <= closed:
            lines.append(
                (submit, _QUEUED, f"Job {job_id} queued, username={user}, nn={nodes}, np={processes}, nt={threads}")
            )
            if closed != end:
                lines.append((closed, _QUEUED if closed == submit else _FAILED, _end(job_id, state, message)))
    failures = run.outages[run.outages["kind"].isin(["failure", "partition"])].dropna(subset="noticed")
    lines += [
        (time, _FAILED, f"Backend {node} failed")
        for node, time in failures[["node", "noticed"]].itertuples(index=False)
    ]
    lines.append((run.jobs["closed"].max(), _AFTER, "Stopped"))
    lines.sort(key=lambda line: line[:2])
    stamps = {time: _stamp(run, time) for time in {line[0] for line in lines}}
    return [f"{stamps[time]} {text}" for time, _, text in lines if text]


def _end(job_id: Any, outcome: str, message: str) -> str:
    if outcome == "unfinished":
        return ""
    return f"Job {job_id} finished" if outcome == "completed" else f"Job {job_id} canceled: {message}"


def _stamp(run: Run, time: float) -> str:
    return f"{date_in(run, time):%a %b %d %H:%M:%S %Z %Y}"


def status(run: Run, time: float) -> Status:
    asked, present, names = requests(run), jobs_at(run, time), [node.name for node in run.cluster.nodes]
    ranks = {
        tenure.job_id: [rank for rank in tenure.ranks if rank.time <= time]
        for tenure in tenures(run, asked)
        if tenure.nodes[0][0] <= time < tenure.end
    }
    jobs = []
    by_node: dict[int, tuple[str, Any, str]] = {}
    for job_id, state, since in present[["job_id", "state", "since"]].itertuples(index=False):
        request, own, seconds = asked[job_id], ranks.get(job_id, []), f"{floor(time - since + 0.5)} sec"
        by_node |= {rank.node: ("Running" if state == "running" else "Reserved", job_id, seconds) for rank in own}
        jobs.append(
            (
                *(job_id, request.user, request.nodes, request.processes, request.threads or "all"),
                " ".join(map(str, range(len(own)))),
                " ".join(names[rank.node] for rank in own),
                " ".join(str(rank.cpus) for rank in own),
                *("Running" if state == "running" else "Waiting", seconds),
            )
        )
    is_out = nodes_at(run, time)["state"].isin(["down", "drained"]) & (
        not run.settings["policy"]["options"]["ignore_failures"]
    )
    nodes = [
        (node.name, node.cores, *by_node.get(number, ("Failed" if is_out[number] else "Idle", "", "")))
        for number, node in enumerate(run.cluster.nodes)
    ]
    return Status(
        nodes=pd.DataFrame(nodes, columns=["Node", "CPUs", "Status", "Job", "Time"]),
        jobs=pd.DataFrame(jobs, columns=["Job", "User", "nn", "np", "nt", "Rank", "Node", "CPUs", "Status", "Time"]),
        footer=_footer(run, time),
    )


def _footer(run: Run, time: float) -> list[str]:
    """As in the original, a departing job adds the wall time since its last change of state, whatever its CPUs."""
    gone = run.jobs[(run.jobs["closed"] <= time) & (run.jobs["state"] != "unfinished")]
    started = run.attempts.groupby("job_id")["start"].max().reindex(gone["job_id"]).set_axis(gone.index)
    changed = started.where(gone["end"] == gone["closed"], gone["end"].fillna(gone["submit"]))
    seconds = floor(round(float((gone["closed"] - changed).sum()), 6))
    amount = str(seconds)
    for power, word in enumerate(("thousand", "million", "billion", "trillion"), 1):
        amount = f"Over {seconds // 1000**power} {word}" if seconds >= 1000**power else amount
    served = counted(int((run.jobs["submit"] <= time).sum()), "job")
    return [f"{amount} CPU seconds served", f"{served} served", f"Since {_stamp(run, run.jobs['submit'].min())}"]
