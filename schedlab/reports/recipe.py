"""The Python that repeats a run."""

from collections.abc import Iterable
from typing import Any

from schedlab.inputs.settings import TABLES, Settings
from schedlab.results.result import Result
from sim.cluster.cluster import Cluster
from workloads.tabular.export import one_line


def recipe(runs: Iterable[Result]) -> str:
    return "\n".join(["import schedlab as sl", *map(_call, runs)]) + "\n"


def _call(run: Result) -> str:
    settings, usual = run.settings, Settings().model_dump(mode="json")
    policy, nodes = settings["policy"], run.cluster.nodes
    name = f"{policy['file']}:{policy['name']}" if "file" in policy else policy["name"]
    shape = f"{len(nodes)}x{nodes[0].cores}"
    arguments: dict[str, Any] = {
        "workload": settings["workload"]["name"],
        "policy": {"name": name, **run._chosen_options} if run._chosen_options else name,
        "cluster": shape if run.cluster == Cluster.uniform(len(nodes), nodes[0].cores) else "<your file of nodes>",
    }
    arguments |= {
        table: f"<your table of {table}>" for table in TABLES if table not in arguments and settings.get(table)
    }
    # Under native, a setting at its default may have been given to override the policy's.
    arguments |= {
        name: value
        for name, value in settings.items()
        if name not in (*TABLES, "policy") and (value != usual.get(name) or name == "seed" or settings["native"])
    }
    hashes = (
        f"# SHA-256 of the {what}: {about['sha256']}"
        for what, about in settings.items()
        if what in (*TABLES, "policy") and about and "sha256" in about
    )
    return "\n".join(
        [
            "",
            *map(one_line, hashes),
            "result = sl.run(",
            *(f"    {name}={value!r}," for name, value in arguments.items()),
            ")",
        ]
    )
