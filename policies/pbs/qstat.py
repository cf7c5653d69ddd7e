"""A moment of a finished run, as qstat would show it."""

import pandas as pd

from policies.pbs.cycle import DEFAULT_QUEUE
from sim.model import reasons
from sim.results.status import Run, Status, date_in, jobs_at, nodes_at

_SET_ASIDE = {
    reasons.HELD.name: "H",
    reasons.CHILDREN.name: "S",
    reasons.PAUSED.name: "S",
    reasons.NOT_BEFORE.name: "W",
    reasons.RETRY_DELAY.name: "W",
}


def status(run: Run, time: float) -> Status:
    """Return the nodes, and the jobs as qstat would list them, at `time`."""
    rows = []
    for job in jobs_at(run, time).sort_index().fillna({"user": "", "queue": DEFAULT_QUEUE}).to_dict("records"):
        used, letter, comment = 0, "H", ""
        if job["state"] == "running":
            used, letter = int((time - job["since"]) * job["cores"]), "R"
            comment = f"Job started on {date_in(run, job['since']):%a %b %d at %H:%M}"
        elif job["state"] == "waiting":
            letter = _SET_ASIDE.get(job["reason"], "Q")
            comment = job["message"] if letter == "Q" else ""
        clock = f"{used // 3600:02}:{used // 60 % 60:02}:{used % 60:02}" if letter == "R" else "0"
        rows.append((job["job_id"], job["user"], clock, letter, job["queue"], job["code"], comment))
    jobs = pd.DataFrame(rows, columns=["Job id", "User", "Time Use", "S", "Queue", "Code", "Comment"])
    return Status(nodes=nodes_at(run, time), jobs=jobs.astype({"Code": "Int64"}))
