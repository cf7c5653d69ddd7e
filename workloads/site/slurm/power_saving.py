"""Reads the settings of Slurm's power saving."""

import re
from collections.abc import Callable, Mapping
from math import inf

from sim.cluster.power import Power
from workloads.site.remarks import Remarks
from workloads.site.slurm.nodes import SiteNodes
from workloads.site.slurm.records import Entry, Record
from workloads.site.slurm.values import NO_LIMIT, whole, words

_SHUTDOWN = 30.0
"""Slurm's default for `SuspendTimeout`."""


def _seconds(text: str) -> float:
    return inf if text.lower() in (*NO_LIMIT, "none") else float(whole(text))


def read_power_saving(
    settings: Record,
    partitions: Mapping[str, Record],
    members: Mapping[str, list[str]],
    nodes: SiteNodes,
    remarks: Remarks,
) -> tuple[Power | None, dict[str, Power]]:
    """Return the cluster's settings, or None if no node sleeps, and by name those of the nodes that have their own."""
    own: dict[str, dict[str, float]] = {}
    keys: dict[str, tuple[str, Callable[[str], float]]] = {
        "suspendtime": ("sleep_after", _seconds),
        "suspendtimeout": ("shutdown", whole),
    }
    for partition, record in partitions.items():
        for key in keys.keys() & record.keys():
            name, seconds = keys[key][0], record[key].read(keys[key][1])
            # Of a node's partitions, that with the highest time counts.
            for node in members.get(partition, ()):
                own.setdefault(node, {})[name] = max(seconds, own.get(node, {}).get(name, 0))
    everywhere = settings.read("suspendtime", _seconds, inf)
    if everywhere == inf and all(each.get("sleep_after", inf) == inf for each in own.values()):
        return None, {}
    awake = [node for name in words(settings.text("suspendexcparts")) for node in members.get(name, ())]
    if settings.text("suspendexcnodes"):
        awake += _excluded(settings["suspendexcnodes"], nodes, remarks)
    for node in awake:
        own.setdefault(node, {})["sleep_after"] = inf
    made = {key: Power(**dict(key)) for key in {tuple(sorted(each.items())) for each in own.values()}}
    shared = Power(sleep_after=everywhere, shutdown=settings.read("suspendtimeout", whole, 0) or _SHUTDOWN)
    return shared, {node: made[tuple(sorted(each.items()))] for node, each in own.items()}


def _excluded(entry: Entry, nodes: SiteNodes, remarks: Remarks) -> list[str]:
    """The nodes of `SuspendExcNodes`. A count after a colon is for all that stand before it, back to the last count."""
    names = []
    parts = re.split(r":([0-9]{1,9})(?:,|$)", entry.value)
    for listed, count in zip(parts[::2], [*parts[1::2], None], strict=True):
        found = nodes.named(entry._replace(value=listed)) if listed else []
        names += found if count is None else found[: int(count)]
    if len(parts) > 1:
        remarks.warnings.append(f"{entry.where}: for a count in {entry.key}, the first nodes stay on, not idle ones")
    return names
