"""Sets one run against another job by job, so that a run cannot look better for having lost jobs."""

from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from sim.model.job import STATES
from sim.results.breakdown import core_hours
from sim.results.groups import Groups


def outcomes(jobs: pd.DataFrame, attempts: pd.DataFrame, measured: "pd.Series[bool]") -> pd.DataFrame:
    """Return what became of each job, by its id as text."""
    table = jobs[["submit", "runtime", "wait", "queued"]].assign(
        state=jobs["state"].to_numpy(object),
        reason=jobs["reason"].to_numpy(object, na_value=""),
        turnaround=jobs["end"] - jobs["submit"],
        counts=measured & jobs["wait"].notna(),
        core_hours=core_hours(jobs, attempts),
    )
    return table.set_axis(pd.Index(jobs["job_id"].astype(str)))


def difference(own: pd.DataFrame, base: pd.DataFrame, own_keys: pd.DataFrame, base_keys: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each group, given the `outcomes` of two runs and the keys of their jobs' groups.

    A job is in the group that the base run has it in. Times are compared only for the jobs that started, were
    measured, and ended in the same way in both runs.
    """
    is_new = ~own.index.isin(base.index)
    keys = _joined(base_keys, own_keys[is_new]) if is_new.any() else base_keys
    ids = base.index.append(own.index[is_new])
    own, base = own.reindex(ids), base.reindex(ids)
    _check_same_jobs(own, base)

    groups = Groups(keys)
    ends_alike = (own["state"] == base["state"]) & (own["reason"] == base["reason"])
    compared = ends_alike & own["counts"].eq(True) & base["counts"].eq(True)
    completes, completed = own["state"] == "completed", base["state"] == "completed"
    figures: dict[str, Any] = {
        "jobs": groups.of(compared).size(),
        "compared": groups.of(compared).sum(),
        "lost": groups.of(completed & ~completes).sum(),
        "gained": groups.of(completes & ~completed).sum(),
    }
    for name in ("wait", "queued", "turnaround"):
        before, after = (groups.of(each[name].where(compared)).mean() for each in (base, own))
        figures |= {f"base_mean_{name}": before, f"mean_{name}": after, f"mean_{name}_change": after - before}
    before, after = (groups.of(each["core_hours"]).sum() for each in (base, own))
    figures |= {"base_core_hours": before, "core_hours": after, "core_hours_change": after - before}
    for state in STATES:
        figures[f"{state}_change"] = groups.of(own["state"] == state).sum() - groups.of(base["state"] == state).sum()
    return groups.table(figures)


def _joined(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The keys of both, with classes that only one of them has kept in order."""
    joined = pd.concat([first, second], ignore_index=True)
    for name in first.columns:
        if all(isinstance(each[name].dtype, pd.CategoricalDtype) for each in (first, second)):
            classes = list(dict.fromkeys([*first[name].cat.categories, *second[name].cat.categories]))
            joined[name] = pd.Categorical(joined[name], classes, ordered=True)
    return joined


def _check_same_jobs(own: pd.DataFrame, base: pd.DataFrame) -> None:
    """Refuse runs in which an id stands for two jobs. A transform may change a job's submission or its run time."""
    is_shared = (own["submit"].notna() & base["submit"].notna()).to_numpy()
    is_other = is_shared & np.all([own[name] != base[name] for name in ("submit", "runtime")], axis=0)
    if is_other.any() or not is_shared.any():
        cause = f"job {own.index[is_other][0]} is another job in each" if is_other.any() else "they share no job"
        raise InputError(f"difference: the runs cannot be compared job by job, as {cause}; use one workload and seed")
