"""Makes small random scenarios, dense in simultaneous events, and simpler versions of a scenario."""

from collections.abc import Iterator
from random import Random
from typing import Any

Scenario = dict[str, Any]
"""Arguments of `run`, in which tables are lists of rows."""

_REQUIRED = {"job_id", "submit", "runtime", "cores", "nodes", "name", "node", "down", "up"}
_LEAST = {"submit": 0, "runtime": 1, "cores": 1, "nodes": 1, "walltime": 1, "memory": 1, "down": 0}


def random_scenario(random: Random, resources: bool, failures: bool) -> Scenario:
    """Return a scenario on equal nodes, on mixed ones, or on a crowded cluster with GPUs."""
    kind = random.choice(["equal", "mixed", "contended"]) if resources else "equal"
    scenario = contended_scenario(random) if kind == "contended" else _sparse_scenario(random, kind == "mixed")
    if failures and random.random() < 0.5:
        downs = [random.randint(0, 30) for _ in range(random.randint(1, 4))]
        scenario["outages"] = [
            {"node": random.choice(scenario["cluster"])["name"], "down": down, "up": down + random.randint(1, 15)}
            for down in downs
        ]
        scenario |= random.choice([{}, {"leases": "2/5"}])
    return scenario


def contended_scenario(random: Random) -> Scenario:
    """Return a scenario in which memory, GPUs and particular nodes are short while cores are still free.

    Only then do several reservations and backfilled jobs meet on one node, where a plan is most easily wrong.
    """
    sizes = {"cores": [4, 8, 8], "memory": [16, 32, 64], "gpus": [0, 2, 4, 4, 4]}
    nodes: list[dict[str, Any]] = [
        {"name": f"n{at}"} | {column: random.choice(values) for column, values in sizes.items()}
        for at in range(random.randint(2, 4))
    ]
    nodes[0]["gpus"] = random.choice([2, 4])
    jobs = [_contending_job(random, number, nodes[0]["gpus"]) for number in range(1, random.randint(7, 17))]
    return {"workload": jobs, "cluster": nodes}


def _contending_job(random: Random, number: int, most_gpus: int) -> dict[str, Any]:
    """Return a job that may queue for all the GPUs of the first node, or else take a few anywhere."""
    runtime = random.choice([random.randint(0, 10), random.randint(10, 60)])
    job: dict[str, Any] = {"job_id": number, "submit": random.randint(0, 15), "runtime": runtime}
    optional = {
        "walltime": max(runtime + random.choice([0, 0, 5, 40, -1]), 1),
        "memory": random.choice([1, 2, 4, 8, 16]),
        "user": random.choice("uv"),
    }
    job |= {name: value for name, value in optional.items() if random.random() < 0.7}
    if random.random() < 0.4:
        return job | {"cores": random.choice([1, 1, 2]), "gpus": most_gpus, "allowed_nodes": "n0"}
    job |= {"nodes": 1} if random.random() < 0.1 else {"cores": random.choice([1, 2, 3, 3, 4, 10])}
    job |= {"allowed_nodes": "n0 n1"} if random.random() < 0.15 else {}
    return job | {"gpus": random.choice([0, 1, 1, 2])}


def _sparse_scenario(random: Random, is_mixed: bool) -> Scenario:
    cores = random.randint(1, 3)
    nodes: list[dict[str, Any]] = [{"name": f"n{at}", "cores": cores} for at in range(random.randint(1, 4))]
    if is_mixed:
        for node in nodes:
            node |= {"cores": random.randint(1, 4), "memory": random.choice([4, 8, 16]), "gpus": random.randint(0, 2)}
            node["speed"] = random.choice([1, 1, 2])
    jobs = [_job(random, number, is_mixed) for number in range(1, random.randint(2, 13))]
    return {"workload": jobs, "cluster": nodes}


def _job(random: Random, number: int, is_mixed: bool) -> dict[str, Any]:
    job: dict[str, Any] = {"job_id": number, "submit": random.randint(0, 20), "runtime": random.randint(0, 15)}
    job |= {"nodes": random.randint(1, 2)} if is_mixed and random.random() < 0.3 else {"cores": random.randint(1, 5)}
    optional = {"walltime": random.randint(1, 20), "user": random.choice("uv"), "priority": random.randint(0, 2)}
    if is_mixed:
        optional |= {"memory": random.randint(1, 12), "gpus": random.randint(0, 2)}
    if number > 1 and random.random() < 0.2:
        optional["after"] = str(random.randrange(1, number))
    return job | {name: value for name, value in optional.items() if random.random() < 0.7}


def simpler(scenario: Scenario) -> Iterator[Scenario]:
    """Yield the scenario with one thing left out or lowered, the largest steps first. Some may be no valid input."""
    tables = {name: rows for name, rows in scenario.items() if isinstance(rows, list)}
    for name in scenario:
        if name not in ("workload", "cluster"):
            yield _without(scenario, name)
    for name, rows in tables.items():
        if len(rows) > 1:
            for at in range(len(rows)):
                yield scenario | {name: rows[:at] + rows[at + 1 :]}
    for name, rows in tables.items():
        for at, row in enumerate(rows):
            for changed in _simpler_rows(row):
                yield scenario | {name: [*rows[:at], changed, *rows[at + 1 :]]}


def _without(values: dict[str, Any], name: str) -> dict[str, Any]:
    return {other: value for other, value in values.items() if other != name}


def _simpler_rows(row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for column in row:
        if column not in _REQUIRED:
            yield _without(row, column)
    for column, least in _LEAST.items():
        value = row.get(column, least)
        if value > least:
            for lower in sorted({least, (least + value) // 2, value - 1}):
                yield row | {column: lower}
