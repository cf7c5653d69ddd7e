"""Reads a partition's line: what holds for its jobs under every policy, and its options under `slurm`."""

from typing import Any

from workloads.site.partitions import Partition
from workloads.site.remarks import Remarks
from workloads.site.slurm.records import Record
from workloads.site.slurm.scheduler import default_memory, is_off, preempt_mode
from workloads.site.slurm.selection import Selection
from workloads.site.slurm.values import NO_LIMIT, time_limit, whole

_READ = {
    *("partitionname", "nodes", "default", "maxtime", "defaulttime", "overtimelimit", "oversubscribe", "exclusive"),
    *("priority", "priorityjobfactor", "prioritytier", "qos", "maxnodes", "preemptmode", "gracetime", "state"),
    *("defmempercpu", "defmempernode", "suspendtime", "suspendtimeout"),
}
_CANNOT_MATTER = {
    *("hidden", "cpubind", "disablerootjobs", "resumetimeout"),
    *("nodesets", "nodeindices", "totalcpus", "totalnodes", "tres"),
}
"""The second row is what scontrol adds when it lists a partition."""
_OF_SCHEDULER = ("lln", "tresbillingweights", "topology", "defmempergpu", "defcpupergpu", "jobdefaults")


def read_partition(record: Record, selection: Selection, remarks: Remarks) -> Partition:
    """Return what holds for the partition's jobs under every policy, and name the keys that are not modelled."""
    sharing, exclusive = record.text("oversubscribe").lower(), record.text("exclusive").lower()
    if sharing not in ("", "no", "exclusive"):
        remarks.of_machine.append(str(record["oversubscribe"]))
    if exclusive not in ("", "no", "node"):
        remarks.of_machine.append(str(record["exclusive"]))
    _name_the_rest(record, remarks)
    default_time = (
        None if record.text("defaulttime").lower() == "none" else record.read("defaulttime", time_limit, None)
    )
    return Partition(
        max_time=record.read("maxtime", time_limit, None),
        default_time=default_time,
        takes_whole_nodes=selection.unit == "node" or sharing == "exclusive" or exclusive in ("node", "topo"),
    )


def is_closed(record: Record, remarks: Remarks) -> bool:
    """Return whether the partition's state keeps new jobs from running, and if so warn of it."""
    if record.text("state").lower() in ("", "up"):
        return False
    state = record["state"]
    if state.value.lower() not in ("down", "drain", "inactive"):
        raise state.error(f"{state.value[:80]!r} is not a partition's state; write UP, DOWN, DRAIN or INACTIVE")
    remarks.warnings.append(f"{state.where}: {state} leaves the partition {record.text('partitionname')} without nodes")
    return True


def partition_options(record: Record, selection: Selection, remarks: Remarks) -> dict[str, Any]:
    """Return the partition's entry in the option `partitions`."""
    priority = record.read("priority", whole, 1)
    options: dict[str, Any] = {
        "factor": record.read("priorityjobfactor", whole, priority),
        "tier": record.read("prioritytier", whole, priority),
    }
    if record.text("qos"):
        options["qos"] = record.text("qos").lower()
    if "maxnodes" in record and record.text("maxnodes").lower() not in NO_LIMIT:
        options["max_job_nodes"] = record["maxnodes"].read(whole)
        remarks.only_in_slurm.append("MaxNodes")
    if mode := preempt_mode(record.text("preemptmode"), "PreemptMode", remarks):
        options["preempt_mode"] = mode
    if grace_time := record.read("gracetime", whole, 0):
        options["grace_time"] = grace_time
    if selection.counts_memory is not False:
        options |= default_memory(record)
    return options


def _name_the_rest(record: Record, remarks: Remarks) -> None:
    for key, entry in record.items():
        admits_all = key.startswith("all") and entry.value.upper() == "ALL"
        needs_one_node = key == "minnodes" and entry.value == "1"
        if key in _READ or key in _CANNOT_MATTER or is_off(entry) or admits_all or needs_one_node:
            continue
        names = remarks.of_scheduler if key in _OF_SCHEDULER else remarks.of_machine
        names.append(f"{entry.key[:60]} of partitions")
