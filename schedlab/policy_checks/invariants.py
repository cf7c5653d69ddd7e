"""What must hold of any result, checked from its tables alone. It is meant for small runs."""

from collections import Counter, defaultdict
from math import ceil, floor, inf, isclose

import numpy as np
import pandas as pd

from schedlab.policy_checks.sharing import Row, overcommitted, shared_core
from schedlab.results.result import Result
from sim.cluster.range_text import members
from sim.model.job import STATES


def require(holds: object, otherwise: str) -> None:
    """Raise an AssertionError with the text `otherwise` unless the condition holds, also under `python -O`."""
    if not holds:
        raise AssertionError(otherwise)


def check(result: Result, reopened: bool = False) -> None:
    """Raise an AssertionError if the result breaks a rule of the model.

    `reopened` says that a user may have brought back jobs that had ended.
    """
    jobs = {str(job["job_id"]): job for job in result.jobs.to_dict("records")}
    node_of_core = [number for number, node in enumerate(result.cluster.nodes) for _ in range(node.cores)]
    attempts: list[Row] = result.attempts.to_dict("records")
    for attempt in attempts:
        cores = members(attempt["core_ids"])
        attempt |= {"job": jobs[str(attempt["job_id"])], "used": members(attempt["nodes"]), "core_list": cores}
        attempt["by_node"] = Counter(node_of_core[core] for core in cores)
    require(sum(result.summary[state] for state in STATES) == len(jobs), "a job has no state")
    for name, job in jobs.items():
        require(pd.isna(job["reason"]) == (job["state"] == "completed"), f"job {name}'s reason belies its state")
    for attempt in attempts:
        _check_order(attempt, jobs)
        _check_place(attempt, result)
    _check_sharing(attempts, result)
    _check_outages(attempts, result)
    _check_ledger(result)
    _check_waits(jobs, attempts, result, reopened)
    if result.energy is not None:
        _check_energy(result.energy, result)


def _agree(one: float, other: float) -> bool:
    return isclose(one, other, rel_tol=1e-9, abs_tol=1e-4)


def _check_order(attempt: Row, jobs: dict[str, Row]) -> None:
    job, start = attempt["job"], attempt["start"]
    early = f"job {job['job_id']} runs too early or too late"
    require(job["submit"] <= start <= attempt["end"] <= job["closed"], early)
    require(pd.isna(job.get("not_before")) or round(job["not_before"], 6) <= start, early)
    if pd.notna(job.get("child_of")):
        parent = jobs[job["child_of"]]
        require(pd.isna(parent.get("spawn_at")) or parent["start"] <= start, early)
    for name in job["after"].split(";") if pd.notna(job.get("after")) else ():
        require(jobs[name]["state"] == "completed" and jobs[name]["end"] <= start, early)


def _check_place(attempt: Row, result: Result) -> None:
    job, nodes = attempt["job"], result.cluster.nodes
    used, wrong = [nodes[number] for number in attempt["used"]], f"job {job['job_id']} has the wrong cores or nodes"
    require(len(attempt["core_list"]) == attempt["allocated"] >= attempt["cores"], wrong)
    require(sorted(attempt["by_node"]) == attempt["used"], wrong)
    if pd.notna(job.get("nodes")):
        require(attempt["allocated"] == sum(node.cores for node in used), wrong)
    elif pd.notna(job.get("node_count")) and pd.isna(job.get("sockets")):
        # The parts of a split job share out its nodes, and a part that gets none may use any number.
        share = job["node_count"] / job.get("split_into", 1)
        require(share < 1 or floor(share) <= len(used) <= ceil(share), wrong)
    for column, wanted in (("allowed_nodes", True), ("excluded_nodes", False)):
        if pd.notna(job.get(column)):
            listed = set(job[column].split())
            require(all(bool(listed & {node.name, *node.groups}) == wanted for node in used), wrong)
    if pd.notna(job.get("node_groups")) and any(node.groups for node in nodes):
        require(all(job["node_groups"] in node.groups for node in used), wrong)


def _check_sharing(attempts: list[Row], result: Result) -> None:
    holds = [hold | {"core_list": members(hold["core_ids"])} for hold in result.holds.to_dict("records")]
    if fault := shared_core(attempts, holds) or overcommitted(attempts, result.cluster.nodes):
        raise AssertionError(fault)


def _check_outages(attempts: list[Row], result: Result) -> None:
    first = result.jobs["submit"].min()
    last, down = first + result.summary["makespan"], 0.0
    dead = [each for each in result.outages.to_dict("records") if each["kind"] in ("failure", "maintenance")]
    for number, node in enumerate(result.cluster.nodes):
        covered = first
        for since, until in sorted((each["down"], each["up"]) for each in dead if each["node"] == node.name):
            until = inf if pd.isna(until) else until
            down += node.cores * max(min(until, last) - max(since, covered), 0)
            covered = max(covered, until)
            for attempt in (each for each in attempts if number in each["used"]):
                start, end = attempt["start"], np.fmin(attempt["died"], attempt["end"])
                require(start >= end or end <= since or until <= start, f"a job works on {node.name} while it is dead")
    require(_agree(result.ledger["down"], down), "the ledger's down is not what the outages add up to")


def _check_ledger(result: Result) -> None:
    ledger, capacity = result.ledger, result.cluster.cores * result.summary["makespan"]
    require(min(ledger.values()) >= 0 and _agree(sum(ledger.values()), capacity), "the ledger does not balance")
    require(_agree(sum(result.lost_work.values()), ledger["lost"]), "the causes of lost work do not add up")
    held = sum(
        len(members(hold["core_ids"])) * (hold["end"] - hold["start"]) for hold in result.holds.to_dict("records")
    )
    require(ledger["held"] <= held + 1e-4, "more was held than the holds add up to")


def _check_energy(classes: dict[str, float], result: Result) -> None:
    require(
        min(classes.values()) >= 0 and _agree(sum(classes.values()), result.summary["energy"]),
        "the energy does not balance",
    )
    cap = result.settings["power"].get("cap")
    require(cap is None or result.summary["peak_power"] <= cap * (1 + 1e-8), "the draw passes the cap")


def _check_waits(jobs: dict[str, Row], attempts: list[Row], result: Result, reopened: bool) -> None:
    explained: dict[str, float] = defaultdict(float)
    for name, seconds in zip(result.waits["job_id"], result.waits["seconds"], strict=True):
        explained[str(name)] += seconds
    for name, job in jobs.items():
        require(_agree(explained[name], job["queued"]), f"job {name}'s wait reasons do not add up")
        # A split job waits and runs at once, and one that was brought back spent a while doing neither.
        if job["attempts"] and job.get("split_into", 1) == 1 and not reopened:
            ran = sum(each["end"] - each["start"] for each in attempts if each["job"] is job)
            present = job["closed"] - (job["start"] - job["wait"])
            require(_agree(job["queued"], present - ran), f"job {name}'s waiting and running do not add up")
