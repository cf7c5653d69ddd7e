"""What must hold of any result, checked from its tables alone."""

from collections import defaultdict
from itertools import pairwise

import pandas as pd
from pytest import approx  # noqa: PT013

from tests.support import members

STATES = ["completed", "timeout", "failed", "cancelled", "rejected", "unfinished"]


def check(result, workload, reopened=False):
    assert list(result.jobs["job_id"]) == list(workload["job_id"])
    assert sum(result.summary[state] for state in STATES) == len(workload)
    assert (result.jobs["reason"].isna() == (result.jobs["state"] == "completed")).all()
    check_order(result)
    check_resources(result)
    check_accounts(result, reopened)
    check_outages(result)


def check_outages(result):
    """No attempt works on a dead node, and `down` is what the table of outages adds up to."""
    first = result.jobs["submit"].min()
    last, down = first + result.summary["makespan"], 0
    dead = result.outages[result.outages["kind"].isin(["failure", "maintenance"])].fillna({"up": float("inf")})
    for number, node in enumerate(result.cluster.nodes):
        covered = first
        for outage in dead[dead["node"] == node.name].sort_values("down").itertuples():
            down += node.cores * max(min(outage.up, last) - max(outage.down, covered), 0)
            covered = max(covered, outage.up)
            for attempt in result.attempts.itertuples():
                alive_until = attempt.end if pd.isna(attempt.died) else attempt.died
                if number in members(attempt.nodes) and attempt.start < alive_until:
                    assert alive_until <= outage.down or outage.up <= attempt.start
    assert result.ledger["down"] == approx(down, abs=1e-4)


def check_order(result):
    jobs = {str(job["job_id"]): job for job in result.jobs.to_dict("records")}
    for attempt in result.attempts.itertuples():
        job = jobs[str(attempt.job_id)]
        assert job["submit"] <= attempt.start <= attempt.end <= job["closed"]
        assert pd.isna(job.get("not_before")) or round(job["not_before"], 6) <= attempt.start
        if pd.notna(job.get("child_of")):
            parent = jobs[job["child_of"]]
            assert pd.isna(parent.get("spawn_at")) or parent["start"] <= attempt.start
        for parent in job["after"].split(";") if pd.notna(job.get("after")) else ():
            assert jobs[parent]["state"] == "completed"
            assert jobs[parent]["end"] <= attempt.start


def check_resources(result):
    nodes = result.cluster.nodes
    node_of_core = [number for number, node in enumerate(nodes) for _ in range(node.cores)]
    jobs = {job["job_id"]: job for job in result.jobs.to_dict("records")}
    by_core, by_node = defaultdict(list), defaultdict(list)
    for attempt in result.attempts.itertuples():
        job, cores, used = jobs[attempt.job_id], members(attempt.core_ids), members(attempt.nodes)
        assert len(cores) == attempt.allocated >= attempt.cores
        assert sorted({node_of_core[core] for core in cores}) == used
        if pd.notna(job.get("nodes")):
            assert attempt.allocated == sum(nodes[number].cores for number in used)
        if pd.notna(job.get("excluded_nodes")):
            assert job["excluded_nodes"] not in [nodes[number].name for number in used]
        if pd.notna(job.get("node_groups")) and any(node.groups for node in nodes):
            assert all(job["node_groups"] in nodes[number].groups for number in used)
        for core in cores:
            by_core[core].append((attempt.start, attempt.end))
        for number in used:
            by_node[number].append((attempt, job))
    for spans in by_core.values():
        assert all(one[1] <= other[0] for one, other in pairwise(sorted(spans)))
    for resource in ("memory", "gpus"):
        if any(getattr(node, resource) is not None for node in nodes):
            _check_extras(result, jobs, resource)


def _check_extras(result, jobs, resource):
    """At any start, the jobs that lie within one job's nodes ask for no more than those nodes have."""
    attempts = [(each, set(members(each.nodes))) for each in result.attempts.itertuples()]
    for attempt, used in attempts:
        inside = [other for other, theirs in attempts if theirs <= used and other.start <= attempt.start < other.end]
        wholes = [(jobs[other.job_id].get(resource), jobs[other.job_id].get("split_into", 1)) for other in inside]
        asked = [amount // parts for amount, parts in wholes if pd.notna(amount)]
        have = sum(getattr(result.cluster.nodes[number], resource) for number in used)
        # Memory is split between nodes in whole bytes, rounding down.
        slack = (len(used) - 1) * len(inside) if resource == "memory" else 0
        assert sum(asked) <= have + slack


def check_accounts(result, reopened=False):
    assert min(result.ledger.values()) >= 0
    assert sum(result.ledger.values()) == approx(result.cluster.cores * result.summary["makespan"], rel=1e-9, abs=1e-4)
    assert sum(result.lost_work.values()) == approx(result.ledger["lost"], abs=1e-4)
    jobs = result.jobs.set_index("job_id")
    explained = result.waits.groupby("job_id")["seconds"].sum().reindex(jobs.index, fill_value=0)
    assert list(explained) == approx(list(jobs["queued"]), abs=1e-4)
    held = sum(len(members(hold.core_ids)) * (hold.end - hold.start) for hold in result.holds.itertuples())
    assert result.ledger["held"] <= held + 1e-4
    # A split job waits and runs at once, and one that was brought back spent a while doing neither.
    started = jobs[(jobs["attempts"] > 0) & (jobs.get("split_into", 1) == 1) & (not reopened)]
    ran = (result.attempts["end"] - result.attempts["start"]).groupby(result.attempts["job_id"]).sum()
    present = started["closed"] - (started["start"] - started["wait"])
    assert list(started["queued"]) == approx(list(present - ran[started.index]), abs=1e-4)
