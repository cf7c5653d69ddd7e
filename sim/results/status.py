"""The jobs and nodes of a finished run, at one moment."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

import numpy as np
import pandas as pd

from sim.base.dates import date_at, origin_from
from sim.cluster.cluster import Cluster
from sim.cluster.nodes import Nodes
from sim.cluster.range_text import members


class Run(Protocol):
    """The parts of a result that a status is made from."""

    @property
    def jobs(self) -> pd.DataFrame:
        """The table of jobs."""

    @property
    def attempts(self) -> pd.DataFrame:
        """The table of attempts."""

    @property
    def holds(self) -> pd.DataFrame:
        """The table of holds."""

    @property
    def outages(self) -> pd.DataFrame:
        """The table of outages."""

    @property
    def ledger(self) -> dict[str, float]:
        """The core-seconds by class."""

    @property
    def cluster(self) -> Cluster:
        """The nodes."""

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that applied."""

    def wait_intervals(self, *, at: float) -> pd.DataFrame:
        """Return the waits that cover one moment."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Status:
    """The nodes and jobs as the scheduler knew them, after all that happened at one instant."""

    nodes: pd.DataFrame
    jobs: pd.DataFrame
    footer: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        """Give the tables and the footer as plain text."""
        tables = (table.to_string(index=False) for table in (self.nodes, self.jobs) if len(table))
        return "\n\n".join([*tables, "\n".join(self.footer)]).rstrip()


def origin_in(run: Run) -> datetime | None:
    """Return the date of time 0 in this run, if it is known."""
    origin = run.settings.get("origin")
    return origin_from(origin) if origin else None


def date_in(run: Run, time: float) -> datetime:
    """Return the date of a time in this run."""
    return date_at(origin_in(run), time)


def _covering(table: pd.DataFrame, time: float) -> pd.DataFrame:
    return table[(table["start"] <= time) & (time < table["end"])]


def jobs_at(run: Run, time: float) -> pd.DataFrame:
    """Return the jobs that are submitted and have not ended: `running` first, then `waiting` or `dependent`."""
    present = run.jobs[(run.jobs["submit"] <= time) & (time < run.jobs["closed"])]
    ids, running = present["job_id"], _covering(run.attempts, time).groupby("job_id")
    started = running["start"].min().reindex(ids).set_axis(ids.index)
    earlier = run.attempts[run.attempts["end"] <= time]
    requeued = earlier.groupby("job_id")["end"].max().reindex(ids).set_axis(ids.index)
    waits = run.wait_intervals(at=time).set_index("job_id").reindex(ids).set_axis(ids.index)
    places = {job_id: str(Nodes(members(" ".join(texts)))) for job_id, texts in running["nodes"]}
    jobs = present.reindex(columns=["job_id", "user", "queue", "workflow", "cores"]).assign(
        state=np.select([started.notna(), waits["reason"].notna()], ["running", "waiting"], "dependent"),
        since=started.fillna(requeued).fillna(present["submit"]).astype(float),
        nodes=pd.array([places.get(job_id) for job_id in ids], dtype="string"),
        **{name: waits[name] for name in ("reason", "code", "message")},
    )
    jobs = jobs.astype(dict.fromkeys(["user", "queue", "workflow"], "string"))
    return jobs.iloc[np.lexsort((jobs["since"], jobs["state"] != "running"))]


def nodes_at(run: Run, time: float) -> pd.DataFrame:
    """Return each node's `state`, and how many of its cores are `allocated` and `held`."""
    offsets = np.array(run.cluster._offsets)
    nodes = pd.DataFrame({"name": [node.name for node in run.cluster.nodes], "cores": np.diff(offsets)})
    for column, table in (("allocated", run.attempts), ("held", run.holds)):
        nodes[column] = 0
        for low, _, high in (
            part.partition("-") for text in _covering(table, time)["core_ids"] for part in text.split()
        ):
            nodes[column] += np.diff(offsets.clip(int(low), int(high or low) + 1))
    known = run.outages[(run.outages["noticed"] <= time) & ~(run.outages["up"] <= time)]
    down, drained = (nodes["name"].isin(known["node"][(known["kind"] == "drain") == each]) for each in (False, True))
    states = {"down": down, "drained": drained, "busy": nodes["allocated"] > 0, "held": nodes["held"] > 0}
    return nodes.assign(state=np.select(list(states.values()), list(states), "idle"))


def plain_status(run: Run, time: float) -> Status:
    """Return the status of a run whose policy has no page of its own."""
    jobs = jobs_at(run, time).reset_index(drop=True)
    unused = [name for name in ("user", "queue", "workflow") if name not in run.jobs]
    return Status(nodes=nodes_at(run, time), jobs=jobs.drop(columns=unused))
