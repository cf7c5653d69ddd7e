"""Reads the nodes of slurm.conf or of `scontrol show nodes`, and the sets and lists that name them."""

import re
from collections.abc import Iterable
from dataclasses import replace

from sim.base.errors import InputError
from sim.cluster.cluster import MAX_NODES, Node
from workloads.site.host_lists import hosts
from workloads.site.remarks import Remarks, some_of
from workloads.site.slurm.records import Entry, Record
from workloads.site.slurm.values import MEBIBYTE, amount, whole, words

MAX_MENTIONS = 10_000_000
"""The limit on the nodes in all of a file's lists together, which a few short lines could make endless."""

_OUT_OF_SERVICE = re.compile(r"\b(?:down|drain|fail|inval)", re.IGNORECASE)
_WITHOUT_REMARK = {
    *("nodename", "nodehostname", "nodeaddr", "bcastaddr", "port", "reason", "cpubind", "parameters", "tmpdisk"),
    *("boards", "sockets", "socketsperboard", "corespersocket", "threadspercore", "cpus", "procs", "realmemory"),
    *("corespeccount", "cpuspeclist", "memspeclimit", "feature", "gres", "state", "weight"),
}
"""The keys of a node's line that are read, or that cannot change a schedule."""


class SiteNodes:
    """Collects a site's nodes in their order, with what slurm.conf says of them beyond their size."""

    def __init__(self, remarks: Remarks) -> None:
        """Begin without any node."""
        self.by_name: dict[str, Node] = {}
        self.absent: set[str] = set()
        self.weights: dict[str, int] = {}
        """The weights that are not 1."""
        self.threads = 1
        """The most CPUs that any core counts for."""
        self._remarks = remarks
        self._sets: dict[str, Record] = {}
        self._by_feature: dict[str, list[str]] = {}
        self._gpu_types: set[str] = set()
        self._mentions = 0

    def add(self, record: Record) -> None:
        """Add the nodes of a `NodeName` line."""
        names = self._define(record)
        unread = (entry for key, entry in record.items() if key not in _WITHOUT_REMARK and entry.value != "0")
        self._remarks.of_machine += [f"{entry.key[:60]} of nodes" for entry in unread]
        state = record.text("state")
        if state.lower() == "future":
            self.absent.update(names)
        elif _OUT_OF_SERVICE.search(state):
            self._leave_out(names, record["state"])

    def add_listed(self, records: Iterable[Record], source: str) -> None:
        """Add the nodes that scontrol listed. Their states are those of one moment, so only FUTURE counts."""
        stopped = []
        for record in records:
            spelled = {"cpus": record.get("cputot"), "feature": record.get("availablefeatures")}
            names = self._define(Record(record | {key: entry for key, entry in spelled.items() if entry}))
            if "future" in record.text("state").lower():
                self.absent.update(names)
            elif _OUT_OF_SERVICE.search(record.text("state")):
                stopped += names
        if stopped:
            self._remarks.warnings.append(
                f"{source}: the State of {some_of(stopped)} is DOWN, DRAIN or FAIL, but they count as in service; "
                "list them as outages if they were out for long"
            )

    def add_set(self, record: Record) -> None:
        """Define a `NodeSet`, whose nodes may be defined further down."""
        self._sets[record.text("nodeset")] = record

    def take_down(self, record: Record) -> None:
        """Leave out the nodes of a `DownNodes` line."""
        names = self.named(record["downnodes"])
        if record.text("state").lower() == "future":
            self.absent.update(names)
        else:
            self._leave_out(names, record["downnodes"])

    def named(self, entry: Entry, may_name_sets: bool = True) -> list[str]:
        """Return the nodes in a list of hosts, node sets, `feature{name}` and `ALL`."""
        names: dict[str, None] = {}
        for item in entry.read(hosts):
            if item in self.by_name:
                members: Iterable[str] = (item,)
            elif item.upper() == "ALL":
                members = self.by_name
            elif feature := re.fullmatch(r"feature\{(.*)\}", item, re.IGNORECASE):
                members = self._by_feature.get(feature[1], ())
            elif item in self._sets and may_name_sets:
                members = self._members(self._sets[item])
            else:
                raise entry.error(f"there is no node {item!r}; add its NodeName line")
            found = dict.fromkeys(members)
            self._count_mentions(len(found), entry)
            names |= found
        return list(names)

    def _members(self, node_set: Record) -> list[str]:
        listed = self.named(node_set["nodes"], may_name_sets=False) if "nodes" in node_set else []
        return listed + self._by_feature.get(node_set.text("feature"), [])

    def _count_mentions(self, count: int, entry: Entry) -> None:
        self._mentions += count
        if self._mentions > MAX_MENTIONS:
            raise entry.error(f"the file's lists are over the limit of {MAX_MENTIONS:,} nodes in all; shorten them")

    def _leave_out(self, names: list[str], cause: Entry) -> None:
        self.absent.update(names)
        self._remarks.warnings.append(f"{cause.where}: {cause} leaves {some_of(names)} out of the cluster")

    def _define(self, record: Record) -> list[str]:
        entry = record["nodename"]
        names = entry.read(hosts)
        if not names:
            raise entry.error("empty; give the nodes' names")
        sample, weight = self._sample(record, names[0]), record.read("weight", whole, 1)
        self._count_mentions(len(names) * len(sample.groups), entry)
        if len(self.by_name) + len(names) > MAX_NODES:
            raise entry.error(f"over the limit of {MAX_NODES:,} nodes; shorten the list")
        for name in names:
            if name in self.by_name:
                raise entry.error(f"{name} is defined twice; keep one line for it")
            self.by_name[name] = replace(sample, name=name)
        for feature in sample.groups:
            self._by_feature.setdefault(feature, []).extend(names)
        if weight != 1:
            self.weights |= dict.fromkeys(names, weight)
        return names

    def _sample(self, record: Record, name: str) -> Node:
        """Return the record's first node, less the cores and the memory that are kept for the system."""
        sockets, cpus, threads = _layout(record)
        self.threads = max(self.threads, threads)
        cores = record.read("cpuefctv", whole, cpus - _system_cores(record, threads) * threads)
        memory = record.read("realmemory", whole, 0)
        if memory and memory <= record.read("memspeclimit", whole, 0):
            raise record["memspeclimit"].error("it leaves no memory for jobs; make it less than RealMemory")
        memory = memory and memory - record.read("memspeclimit", whole, 0)
        gpus = record.read("gres", self._gpus, 0)
        features = tuple(dict.fromkeys(words(record.text("feature"))))
        even = None if cores % sockets else sockets
        try:
            return Node(name, cores, sockets=even, memory=memory * MEBIBYTE or None, gpus=gpus or None, groups=features)
        except InputError as error:
            raise record["nodename"].error(str(error)) from None

    def _gpus(self, gres: str) -> int:
        """Count the GPUs in text such as `gpu:a100:4(S:0,1),nic:1`. An entry without a number is one."""
        gpus = 0
        for resource in words(re.sub(r"\([^()]*\)", "", gres)):
            name, *details = resource.split(":")
            has_count = bool(details) and re.fullmatch(r"[0-9]+[KMGTP]?", details[-1])
            count = amount(details.pop()) if has_count else 1
            if name.lower() != "gpu":
                self._remarks.of_machine.append(f"Gres={name[:60]}")
                continue
            gpus += count
            if "no_consume" in details:
                self._remarks.of_machine.append("no_consume in Gres")
            self._gpu_types.update(details[:1])
        if len(self._gpu_types) > 1:
            self._remarks.of_machine.append("the types of GPU in Gres")
        return gpus


def _layout(record: Record) -> tuple[int, int, int]:
    """Return a node's sockets, its CPUs, and the CPUs that each core counts for. As in Slurm, a count of 0 is 1."""
    keys = ("boards", "socketsperboard", "corespersocket", "threadspercore")
    boards, per_board, per_socket, threads = (record.read(key, whole, 1) or 1 for key in keys)
    cpus = record.read("cpus", whole, record.read("procs", whole, 0))
    if "socketsperboard" in record:
        sockets = boards * per_board
    elif "sockets" in record:
        sockets = record["sockets"].read(whole) or 1
    elif cpus and "corespersocket" in record and not cpus % (per_socket * threads):
        sockets = cpus // (per_socket * threads)
    else:
        sockets = boards
    cpus = cpus or sockets * per_socket * threads
    return sockets, cpus, threads if cpus > sockets * per_socket else 1


def _system_cores(record: Record, threads: int) -> int:
    """Count the cores that `CoreSpecCount` or `CpuSpecList` keeps from jobs. A listed CPU takes its whole core."""
    if not record.text("cpuspeclist"):
        return record.read("corespeccount", whole, 0)
    return record["cpuspeclist"].read(lambda cpus: len({whole(cpu) // threads for cpu in hosts(f"[{cpus}]")}))
