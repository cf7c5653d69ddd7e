"""Puts one job's waits and attempts into words."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import pandas as pd

from sim.base.dates import format_moment
from sim.base.units import format_duration
from sim.cluster.cluster import Cluster

_MOST_RANGES = 8


def explain_job(
    job: Mapping[Any, Any], waits: pd.DataFrame, attempts: pd.DataFrame, cluster: Cluster, origin: datetime | None
) -> str:
    """Return a job's request, a table of its waits and attempts in order of time, and how it ended."""
    opening = f"Job {job['job_id']}: {_cores(job['cores'])}, submitted at {format_moment(origin, job['submit'])}"
    if pd.notna(job.get("after")):
        opening += f", to run after {job['after'].replace(';', ', ')}"
    waited = format_duration(job["queued"])
    closing = f"{job['state'].capitalize()} at {format_moment(origin, job['closed'])}, after {waited} of waiting"
    if pd.notna(job["reason"]):
        closing += f": {_why(job)}"
    return "\n".join([opening, *_timeline(waits, attempts, cluster, origin), closing])


def _timeline(waits: pd.DataFrame, attempts: pd.DataFrame, cluster: Cluster, origin: datetime | None) -> list[str]:
    """Return the lines of the table, or none if the job neither waited nor ran."""
    events = [(wait["start"], wait["end"], [f"waited: {_why(wait)}"]) for wait in waits.to_dict("records")]
    events += [(each["start"], each["end"], _attempt(each, cluster, origin)) for each in attempts.to_dict("records")]
    if not events:
        return []
    events.sort(key=lambda event: event[:2])
    rows = [("from", "to", "for", "")]
    for start, end, (first_line, *further_lines) in events:
        rows.append(
            (format_moment(origin, start), format_moment(origin, end), format_duration(end - start), first_line)
        )
        rows += [("", "", "", line) for line in further_lines]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([*map(str.rjust, times, widths), text]).rstrip() for *times, text in rows]


def _attempt(attempt: Mapping[Any, Any], cluster: Cluster, origin: datetime | None) -> list[str]:
    outcome = attempt["outcome"] + (f": {_why(attempt)}" if pd.notna(attempt["reason"]) else "")
    part = f"part {attempt['part']}, " if "part" in attempt else ""
    lines = [f"{part}attempt {attempt['attempt']} on {_node_names(attempt['nodes'], cluster)}, {outcome}"]
    if attempt["died"] < attempt["end"]:
        unnoticed = format_duration(attempt["end"] - attempt["died"])
        lines.append(f"  it died at {format_moment(origin, attempt['died'])}, which went unnoticed for {unnoticed}")
    if attempt["saved"]:
        lines.append(f"  {format_duration(attempt['saved'])} of its work was saved")
    return lines


def _why(row: Mapping[Any, Any]) -> str:
    details = [f"code {row['code']}"] if pd.notna(row.get("code")) else []
    details += [row["message"]] if row["message"] else []
    return f"{row['reason']} ({', '.join(details)})" if details else str(row["reason"])


def _cores(count: int) -> str:
    return f"{count:,} {'core' if count == 1 else 'cores'}"


def _node_names(numbers: str, cluster: Cluster) -> str:
    """Return ranges of node numbers, such as `0-3 7`, as ranges of names."""
    runs = ["..".join(cluster.nodes[int(end)].name for end in run.split("-")) for run in numbers.split()]
    more = f" and {len(runs) - _MOST_RANGES} more ranges" if len(runs) > _MOST_RANGES else ""
    return " ".join(runs[:_MOST_RANGES]) + more
