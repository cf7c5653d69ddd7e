"""Writes the Python that repeats a run."""

from collections.abc import Iterable
from typing import Any

from schedlab.inputs.settings import CODE, TABLES, Settings
from schedlab.results.result import Result
from sim.cluster.cluster import Cluster
from workloads.tabular.export import one_line

_INPUTS = (*TABLES, *CODE)


def recipe(runs: Iterable[Result]) -> str:
    """Return a script that repeats these runs."""
    return "\n".join(["import schedlab as sl", *map(_call, runs)]) + "\n"


def _call(run: Result) -> str:
    """Return the call of `sl.run` that repeats one run, below the hashes of its inputs."""
    lines = [""]
    for name, about in run.settings.items():
        if name in _INPUTS and isinstance(about, dict) and "sha256" in about:
            lines.append(one_line(f"# SHA-256 of the {name}: {about['sha256']}"))
    for change in run.settings.get("forks", ()):
        before = f"{change['policy']['name']} with seed {change['seed']}"
        lines.append(one_line(f"# It ran under {before} until {change['time']}; repeat that with Simulation.fork."))
    lines.append("result = sl.run(")
    arguments = _inputs(run) | _changed_settings(run.settings)
    lines += [f"    {name}={value!r}," for name, value in arguments.items()]
    return "\n".join([*lines, ")"])


def _inputs(run: Result) -> dict[str, Any]:
    """Return the arguments for the policy and the tables, with placeholders where a result lacks the file's name."""
    policy, nodes = run.settings["policy"], run.cluster.nodes
    name = f"{policy['file']}:{policy['name']}" if "file" in policy else policy.get("source", policy["name"])
    is_uniform = run.cluster == Cluster.uniform(len(nodes), nodes[0].cores)
    size = run.settings["cluster"].get("before", run.settings["cluster"])
    is_site = "sha256" in run.settings["cluster"]
    arguments: dict[str, Any] = {
        "workload": run.settings["workload"]["name"],
        "policy": {"name": name, **run._chosen_options} if run._chosen_options else name,
        "cluster": "<your site>" if is_site else "<your file of nodes>",
    }
    if is_uniform and not is_site and size["cores"] == size["nodes"] * nodes[0].cores:
        arguments["cluster"] = f"{size['nodes']}x{nodes[0].cores}"
    for table in TABLES:
        if table not in arguments and (about := run.settings.get(table)) is not None:
            arguments[table] = f"<your table of {table}>" if isinstance(about, dict) else about
    if "metrics" in run.settings:
        arguments["metrics"] = dict.fromkeys(run.settings["metrics"], "<your function>")
    if "runtime_model" in run.settings:
        arguments["runtime_model"] = f"<your function {run.settings['runtime_model']}>"
    return arguments


def _changed_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the seed and the other settings that are not at their defaults."""
    defaults = Settings().model_dump(mode="json")
    changed = {}
    for name, value in settings.items():
        # Under native, a setting at its default may have been given to override the policy's.
        if name not in (*_INPUTS, "case", "forks", "label") and (
            value != defaults.get(name) or name == "seed" or settings["native"]
        ):
            changed[name] = value
    return changed
