"""Reads slurm.conf: its nodes, its partitions, and the settings of its scheduler."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from sim.base.errors import InputError
from sim.cluster.cluster import MAX_NODES, Cluster, Node
from workloads.site.host_lists import hosts

_PAIR = re.compile(r'([\w.]+)\s*=\s*("[^"]*"|\S*)')
_WEIGHTS = {
    "age": "weight_age",
    "fairshare": "weight_fairshare",
    "jobsize": "weight_size",
    "partition": "weight_partition",
    "qos": "weight_qos",
}
_TIMES = {"prioritymaxage": "max_age", "prioritydecayhalflife": "half_life", "prioritycalcperiod": "calc_period"}
_PARAMETERS = {
    "bf_interval": 1,
    "bf_window": 60,
    "bf_max_job_test": 1,
    "bf_max_job_user": 1,
    "default_queue_depth": 1,
    "sched_interval": 1,
}


class SlurmConf(NamedTuple):
    """Holds what a slurm.conf says, and the names of its settings that are not modelled."""

    cluster: Cluster
    max_times: dict[str, float | None]
    """The MaxTime of each partition, which is also a group of nodes."""
    options: dict[str, Any]
    """The options for the policy `slurm`."""
    unmodelled: list[str]
    warnings: list[str]


def is_slurm_conf(text: str) -> bool:
    """Return whether the text has a NodeName line."""
    return re.search(r"^\s*NodeName\s*=", text, re.IGNORECASE | re.MULTILINE) is not None


def parse_slurm_conf(text: str, source: str) -> SlurmConf:
    """Read the text line by line, leaving out comments and joining lines that end in a backslash."""
    reader, pending = _Reader(), ""
    for number, line in enumerate(text.split("\n"), 1):
        pending += line.partition("#")[0].rstrip()
        if pending.endswith("\\"):
            pending = pending[:-1] + " "
            continue
        try:
            reader.read_line(pending, number)
        except (ValueError, OverflowError) as error:
            raise InputError(f"{source}, line {number}: {error}") from None
        pending = ""
    return reader.finish(source)


class _Reader:
    """Collects the nodes, partitions and settings of a slurm.conf as its lines are read."""

    def __init__(self) -> None:
        self._defaults: dict[str, dict[str, str]] = {"nodename": {}, "partitionname": {}}
        self._nodes: dict[str, Node] = {}
        self._partitions: dict[str, tuple[int, list[str]]] = {}
        self._max_times: dict[str, float | None] = {}
        self._options: dict[str, Any] = {"partitions": {}}
        self._is_basic = False
        self._unmodelled: list[str] = []
        self._settings: dict[str, str] = {}
        self._repeats: list[tuple[int, str]] = []

    def read_line(self, line: str, number: int) -> None:
        """Take in one line, whose first key says whether it defines nodes, a partition or a setting."""
        if re.match(r"\s*include\s", line, re.IGNORECASE):
            raise ValueError("Include is not followed; paste that file's lines in its place")
        written = [(key, value.strip('"')) for key, value in _PAIR.findall(line)]
        if not written:
            return
        pairs = {key.lower(): value for key, value in written}
        self._repeats += [(number, key) for key, value in written if pairs[key.lower()] != value]
        kind, name = next(iter(pairs.items()))
        if kind not in self._defaults:
            self._add_setting(written[0][0], pairs, number)
        elif name.upper() == "DEFAULT":
            self._defaults[kind] |= pairs
        elif kind == "nodename":
            self._add_nodes(name, self._defaults[kind] | pairs)
        else:
            self._add_partition(name, self._defaults[kind] | pairs, number)

    def _add_partition(self, name: str, pairs: dict[str, str], number: int) -> None:
        if name in self._partitions:
            self._repeats.append((number, f"PartitionName={name}"))
        self._partitions[name] = (number, hosts(pairs.get("nodes", "")))
        self._max_times[name] = _seconds(pairs.get("maxtime", "INFINITE")) or None
        priority = _whole(pairs, "priority", 1)
        factor = _whole(pairs, "priorityjobfactor", priority)
        tier = _whole(pairs, "prioritytier", priority)
        self._options["partitions"][name] = {"factor": factor, "tier": tier}

    def _add_setting(self, key_as_written: str, pairs: dict[str, str], number: int) -> None:
        key = key_as_written.lower()
        value = pairs[key]
        if self._settings.get(key, value) != value and key.startswith(("priority", "schedulertype")):
            self._repeats.append((number, key_as_written))
        self._settings[key] = value
        self._set_option(key, value, pairs)

    def _add_nodes(self, names: str, pairs: dict[str, str]) -> None:
        sockets = _whole(pairs, "sockets", _whole(pairs, "boards", 1) * _whole(pairs, "socketsperboard", 1))
        implied = sockets * _whole(pairs, "corespersocket", 1) * _whole(pairs, "threadspercore", 1)
        cores = _whole(pairs, "cpus", _whole(pairs, "procs", implied))
        gpus = _gpus(pairs.get("gres", ""))
        features = tuple(filter(None, pairs.get("feature", pairs.get("features", "")).split(",")))
        memory = _whole(pairs, "realmemory", 0) * 2**20 or None
        for name in hosts(names):
            if name in self._nodes or len(self._nodes) >= MAX_NODES:
                raise ValueError(f"{name} is defined twice, or is beyond {MAX_NODES:,} nodes; correct NodeName")
            even = sockets if sockets and not cores % sockets else None
            self._nodes[name] = Node(name, cores, sockets=even, memory=memory, gpus=gpus or None, groups=features)

    def _set_option(self, key: str, value: str, pairs: dict[str, str]) -> None:
        options = self._options
        weight = key.removeprefix("priorityweight")
        if weight in _WEIGHTS:
            options[_WEIGHTS[weight]] = _whole(pairs, key, 0)
        elif key in _TIMES:
            options[_TIMES[key]] = _seconds(value) or None
        elif key == "priorityfavorsmall":
            options["favor_small"] = value.upper() in ("YES", "TRUE", "1")
        elif key == "prioritytype":
            self._is_basic = value.endswith("basic")
        elif key == "schedulertype":
            options["backfill"] = not value.endswith("builtin")
        elif key == "schedulerparameters":
            self._set_parameters(value)
        elif key.startswith(("priority", "preempt")):
            self._unmodelled.append(key)

    def _set_parameters(self, parameters: str) -> None:
        for parameter in filter(None, parameters.lower().split(",")):
            name, _, amount = parameter.partition("=")
            if name in _PARAMETERS and amount.isdecimal():
                self._options[name] = int(amount) * _PARAMETERS[name]
            elif (name, amount) == ("bf_interval", "-1"):
                self._options["backfill"] = False
            else:
                self._unmodelled.append(name)

    def finish(self, source: str) -> SlurmConf:
        """Return all that the lines said. The basic priority plugin has no weights, so it drops any that were set."""
        if not self._nodes:
            raise InputError(f"{source}: it defines no node; add a NodeName line")
        partitions = self._partitions_by_node(source)
        cluster = Cluster(replace(node, groups=(*node.groups, *partitions[name])) for name, node in self._nodes.items())
        options = {name: value for name, value in self._options.items() if not (self._is_basic and "weight" in name)}
        warnings = [f"{source}, line {line}: {key} is given twice, and the last is used" for line, key in self._repeats]
        return SlurmConf(cluster, self._max_times, options, self._unmodelled, warnings[:10])

    def _partitions_by_node(self, source: str) -> dict[str, list[str]]:
        partitions: dict[str, list[str]] = {name: [] for name in self._nodes}
        for partition, (line, names) in self._partitions.items():
            if len(names) == 1 and names[0].upper() == "ALL":
                names = list(self._nodes)
            for name in names:
                if name not in partitions:
                    raise InputError(f"{source}, line {line}, Nodes: there is no node {name!r}; add its NodeName line")
                partitions[name].append(partition)
        return partitions


def _gpus(gres: str) -> int:
    """Count the GPUs in text such as `gpu:a100:4(S:0,1),nic:1`. An entry without a number is one."""
    gpus = 0
    for resource in re.split(r",(?![^(]*\))", gres):
        parts = re.sub(r"\(.*", "", resource).split(":")
        if parts[0] == "gpu":
            gpus += int(parts[-1]) if parts[-1].isdecimal() else 1
    return gpus


def _whole(pairs: dict[str, str], key: str, default: int) -> int:
    text = pairs.get(key, str(default))
    if not re.fullmatch(r"[0-9]{1,12}", text):
        raise ValueError(f"{key}: {text[:80]!r} is not a whole number; correct it")
    return int(text)


def _seconds(text: str) -> float:
    """Return the seconds in minutes, MM:SS, HH:MM:SS or days-HH[:MM[:SS]], and 0 for no limit."""
    if text.upper() in ("INFINITE", "UNLIMITED"):
        return 0
    found = re.fullmatch(r"(?:([0-9]{1,4})-)?([0-9]{1,6}(?::[0-9]{1,6}){0,2})", text)
    if not found:
        raise ValueError(f"{text[:80]!r} is not a time; write such as 90, 12:00:00 or 7-0")
    parts = list(map(int, found[2].split(":")))
    units = (3600, 60, 1) if found[1] or len(parts) == 3 else (60, 1)
    return float(int(found[1] or 0) * 86_400 + sum(part * unit for part, unit in zip(parts, units, strict=False)))
