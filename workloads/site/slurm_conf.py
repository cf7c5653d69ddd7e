"""slurm.conf: its nodes, its partitions, and the settings of its scheduler."""

import re
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any, NamedTuple

from sim.base.errors import InputError
from sim.cluster.cluster import MAX_NODES, Cluster, Node

_PAIR = re.compile(r'([\w.]+)\s*=\s*("[^"]*"|\S*)')
_WEIGHTS = ("age", "fairshare", "jobsize", "partition", "qos")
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
    cluster: Cluster
    max_times: dict[str, float | None]
    """By partition; each is also a group of nodes."""
    options: dict[str, Any]
    """For the policy `slurm`."""
    unmodelled: list[str]
    warnings: list[str]


def is_slurm_conf(text: str) -> bool:
    return re.search(r"^\s*NodeName\s*=", text, re.IGNORECASE | re.MULTILINE) is not None


def parse_slurm_conf(text: str, source: str) -> SlurmConf:
    reader, pending = _Reader(), ""
    for number, line in enumerate(text.split("\n"), 1):
        pending += line.partition("#")[0].rstrip()
        if pending.endswith("\\"):
            pending = pending[:-1] + " "
            continue
        try:
            reader.take(pending, number)
        except (ValueError, OverflowError) as error:
            raise InputError(f"{source}, line {number}: {error}") from None
        pending = ""
    return reader.finish(source)


class _Reader:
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

    def take(self, line: str, number: int) -> None:
        if re.match(r"\s*include\s", line, re.IGNORECASE):
            raise ValueError("Include is not followed; paste that file's lines in its place")
        if not (pairs := {key.lower(): value.strip('"') for key, value in _PAIR.findall(line)}):
            return
        kind, name = next(iter(pairs.items()))
        self._repeats += [(number, key) for key, value in _PAIR.findall(line) if pairs[key.lower()] != value.strip('"')]
        if kind in self._defaults and name.upper() == "DEFAULT":
            self._defaults[kind] |= pairs
        elif kind == "nodename":
            self._add_nodes(name, self._defaults[kind] | pairs)
        elif kind == "partitionname":
            pairs = self._defaults[kind] | pairs
            if name in self._partitions:
                self._repeats.append((number, f"PartitionName={name}"))
            self._partitions[name] = (number, hosts(pairs.get("nodes", "")))
            self._max_times[name] = _seconds(pairs.get("maxtime", "INFINITE")) or None
            factor, tier = (
                _whole(pairs, key, _whole(pairs, "priority", 1)) for key in ("priorityjobfactor", "prioritytier")
            )
            self._options["partitions"][name] = {"factor": factor, "tier": tier}
        else:
            if self._settings.get(kind, name) != name and kind.startswith(("priority", "schedulertype")):
                self._repeats.append((number, _PAIR.findall(line)[0][0]))
            self._settings[kind] = name
            self._set(kind, name, pairs)

    def _add_nodes(self, names: str, pairs: dict[str, str]) -> None:
        sockets = _whole(pairs, "sockets", _whole(pairs, "boards", 1) * _whole(pairs, "socketsperboard", 1))
        implied = sockets * _whole(pairs, "corespersocket", 1) * _whole(pairs, "threadspercore", 1)
        cores = _whole(pairs, "cpus", _whole(pairs, "procs", implied))
        gres = [re.sub(r"\(.*", "", each).split(":") for each in re.split(r",(?![^(]*\))", pairs.get("gres", ""))]
        gpus = sum(int(each[-1]) if each[-1].isdecimal() else 1 for each in gres if each[0] == "gpu")
        features = tuple(filter(None, pairs.get("feature", pairs.get("features", "")).split(",")))
        memory = _whole(pairs, "realmemory", 0) * 2**20 or None
        for name in hosts(names):
            if name in self._nodes or len(self._nodes) >= MAX_NODES:
                raise ValueError(f"{name} is defined twice, or is beyond {MAX_NODES:,} nodes; correct NodeName")
            even = sockets if sockets and not cores % sockets else None
            self._nodes[name] = Node(name, cores, sockets=even, memory=memory, gpus=gpus or None, groups=features)

    def _set(self, key: str, value: str, pairs: dict[str, str]) -> None:
        options = self._options
        if key.removeprefix("priorityweight") in _WEIGHTS:
            options[f"weight_{key.removeprefix('priorityweight').replace('jobsize', 'size')}"] = _whole(pairs, key, 0)
        elif key in _TIMES:
            options[_TIMES[key]] = _seconds(value) or None
        elif key == "priorityfavorsmall":
            options["favor_small"] = value.upper() in ("YES", "TRUE", "1")
        elif key == "prioritytype":
            self._is_basic = value.endswith("basic")
        elif key == "schedulertype":
            options["backfill"] = not value.endswith("builtin")
        elif key == "schedulerparameters":
            for name, _, amount in (each.lower().partition("=") for each in value.split(",") if each):
                if name in _PARAMETERS and amount.isdecimal():
                    options[name] = int(amount) * _PARAMETERS[name]
                elif (name, amount) == ("bf_interval", "-1"):
                    options["backfill"] = False
                else:
                    self._unmodelled.append(name)
        elif key.startswith(("priority", "preempt")):
            self._unmodelled.append(key)

    def finish(self, source: str) -> SlurmConf:
        if not self._nodes:
            raise InputError(f"{source}: it defines no node; add a NodeName line")
        groups: dict[str, list[str]] = {name: [] for name in self._nodes}
        for partition, (line, names) in self._partitions.items():
            for name in self._nodes if [each.upper() for each in names] == ["ALL"] else names:
                if name not in groups:
                    raise InputError(f"{source}, line {line}, Nodes: there is no node {name!r}; add its NodeName line")
                groups[name].append(partition)
        cluster = Cluster(replace(node, groups=(*node.groups, *groups[name])) for name, node in self._nodes.items())
        options = {name: value for name, value in self._options.items() if not (self._is_basic and "weight" in name)}
        warnings = [f"{source}, line {line}: {key} is given twice, and the last is used" for line, key in self._repeats]
        return SlurmConf(cluster, self._max_times, options, self._unmodelled, warnings[:10])


def hosts(expression: str) -> list[str]:
    """The names in such as `n[001-087,90],g1`."""
    names: list[str] = []
    for item in filter(None, re.split(r",(?![^\[]*\])", expression)):
        parts = re.split(r"\[([^\]]*)\]", item)
        if re.search(r"[\[\]]", "".join(parts[::2])):
            raise ValueError(f"{item[:80]!r} is not a list of hosts; close its brackets")
        choices = [_numbers(part) if at % 2 else [part] for at, part in enumerate(parts)]
        if len(names) + prod(map(len, choices)) > MAX_NODES:
            raise ValueError(f"over the limit of {MAX_NODES:,} nodes; shorten the list")
        names += map("".join, product(*choices))
    return names


def _numbers(ranges: str) -> list[str]:
    numbers: list[str] = []
    for part in ranges.split(","):
        span = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part)
        if not span or not 0 <= int(span[2] or span[1]) - int(span[1]) < MAX_NODES - len(numbers):
            raise ValueError(f"[{ranges[:80]}] is not a range of up to {MAX_NODES:,} hosts; write such as [01-16,20]")
        numbers += (str(each).zfill(len(span[1])) for each in range(int(span[1]), int(span[2] or span[1]) + 1))
    return numbers


def _whole(pairs: dict[str, str], key: str, default: int) -> int:
    if not re.fullmatch(r"[0-9]{1,12}", text := pairs.get(key, str(default))):
        raise ValueError(f"{key}: {text[:80]!r} is not a whole number; correct it")
    return int(text)


def _seconds(text: str) -> float:
    """From minutes, MM:SS, HH:MM:SS, or days-HH[:MM[:SS]]; 0 for no limit."""
    if text.upper() in ("INFINITE", "UNLIMITED"):
        return 0
    if not (found := re.fullmatch(r"(?:([0-9]{1,4})-)?([0-9]{1,6}(?::[0-9]{1,6}){0,2})", text)):
        raise ValueError(f"{text[:80]!r} is not a time; write such as 90, 12:00:00 or 7-0")
    parts = list(map(int, found[2].split(":")))
    units = (3600, 60, 1) if found[1] or len(parts) == 3 else (60, 1)
    return float(int(found[1] or 0) * 86_400 + sum(part * unit for part, unit in zip(parts, units, strict=False)))
