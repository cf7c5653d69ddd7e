"""Reads slurm.conf, or what scontrol lists of nodes and partitions, as a site."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sim.base.errors import InputError
from sim.cluster.cluster import Node
from sim.cluster.power import Power
from workloads.site.partitions import feature_group
from workloads.site.remarks import Remarks, some_of
from workloads.site.site import Site, cluster_of
from workloads.site.slurm.nodes import SiteNodes
from workloads.site.slurm.partitions import is_closed, partition_options, read_partition
from workloads.site.slurm.power_saving import read_power_saving
from workloads.site.slurm.records import ConfFiles, Entry, Record, listed_records
from workloads.site.slurm.scheduler import default_memory, scheduler_options
from workloads.site.slurm.selection import Selection, read_selection
from workloads.site.slurm.values import NO_LIMIT, switch, whole, words

_TELLING_LINE = re.compile(
    r"^[ \t]*(?:(?:NodeName|PartitionName)[ \t]*=|SlurmctldHost=|Include[ \t]+[^\s,;]+[ \t]*(?:#|$))",
    re.IGNORECASE | re.MULTILINE,
)
_LISTED_NODE = re.compile(r"^[^#\n]*\bCPUTot=", re.MULTILINE)
_REPEATABLE = ("slurmctldhost", "prolog", "epilog", "prologslurmctld", "epilogslurmctld")
_YEAR = 365 * 86_400.0
"""What Slurm itself takes `OverTimeLimit=UNLIMITED` for."""


def is_slurm_conf(text: str) -> bool:
    """Return whether the text has a line that only slurm.conf or a listing of scontrol would have."""
    return _TELLING_LINE.search(text) is not None


class SlurmConf:
    """Holds what a slurm.conf says. Its options and remarks can be added to before the site is made of it."""

    def __init__(self, text: str, path: Path) -> None:
        """Read the text of the file at `path`, and the files that it includes."""
        self.remarks = Remarks()
        self.settings = Record()
        """The keys that hold for the whole cluster."""
        self._source = str(path)
        self._nodes = SiteNodes(self.remarks)
        self._partitions: dict[str, Record] = {}
        self._members: dict[str, list[str]] = {}
        if _LISTED_NODE.search(text):
            self._read_listing(list(listed_records(text, self._source, ("nodename", "partitionname"))))
        else:
            self._read_lines(ConfFiles(path, self.remarks.warnings).records(text))
        if not self._nodes.by_name.keys() - self._nodes.absent:
            raise InputError(f"{path}: no node that is in service; add a NodeName line, or use scontrol's list")
        self._selection = read_selection(self.settings, self.remarks)
        self.options = self._options(self._selection)
        """The options for the policy `slurm`."""

    def site(self) -> Site:
        """Return the site that the files describe."""
        remarks, selection, records = self.remarks, self._selection, self._partitions
        partitions = {name: read_partition(record, selection, remarks) for name, record in records.items()}
        power, powers = read_power_saving(self.settings, records, self._members, self._nodes, remarks)
        nodes, clashes = self._grouped_nodes(powers)
        defaults = [name for name, record in records.items() if record.read("default", switch, False)]
        settings = self._run_settings()
        return Site(
            cluster_of([node for node in nodes if node.name not in self._nodes.absent], partitions),
            remarks.findings(self._source),
            settings=settings,
            partitions=partitions,
            policies={"slurm": (self.options, list(dict.fromkeys(remarks.of_scheduler)))},
            default_partition=defaults[-1] if defaults else None,
            renamed_features=clashes,
            takes_whole_nodes=selection.unit == "node",
            ignores_memory=selection.counts_memory is False,
            threads=self._nodes.threads if selection.unit == "core" else 1,
            only_in_slurm=tuple(dict.fromkeys(remarks.only_in_slurm)),
            absent=tuple(node for node in nodes if node.name in self._nodes.absent),
            power=power,
        )

    def _read_lines(self, records: Iterable[Record]) -> None:
        """Take in the lines, whose first key says what they define. A list may name nodes from further down."""
        defaults = {"nodename": Record(), "partitionname": Record()}
        down = []
        for record in records:
            kind = next(iter(record))
            if kind in defaults and record.text(kind).upper() == "DEFAULT":
                defaults[kind] |= record
            elif kind == "nodename":
                self._nodes.add(Record(defaults[kind] | record))
            elif kind == "partitionname":
                self._add_partition(Record(defaults[kind] | record))
            elif kind == "nodeset":
                self._nodes.add_set(record)
            elif kind == "downnodes":
                down.append(record)
            elif kind not in ("poweraction", "frontendname"):
                self._add_settings(record)
        for record in down:
            self._nodes.take_down(record)
        for name, record in self._partitions.items():
            self._members[name] = self._nodes.named(record["nodes"]) if "nodes" in record else []

    def _read_listing(self, records: list[Record]) -> None:
        """Take in scontrol's nodes, each of which names its partitions, and any partitions that follow them."""
        nodes = [record for record in records if next(iter(record)) == "nodename"]
        self._nodes.add_listed(nodes, self._source)
        for record in records:
            if next(iter(record)) == "partitionname":
                self._add_partition(record)
        for record in nodes:
            for name in words(record.text("partitions")):
                entry = Entry("PartitionName", name, record["partitions"].where)
                self._partitions.setdefault(name, Record(partitionname=entry))
                self._members.setdefault(name, []).append(record.text("nodename"))

    def _add_partition(self, record: Record) -> None:
        entry = record["partitionname"]
        if len(entry.value.split()) != 1:
            raise entry.error(f"{entry.value[:80]!r} is not a name; give one word")
        if entry.value in self._partitions:
            self.remarks.warnings.append(f"{entry.where}: {entry} is given twice, and the first is used")
        else:
            self._partitions[entry.value] = record

    def _add_settings(self, record: Record) -> None:
        for key, entry in record.items():
            if key in ("nodename", "partitionname"):
                raise entry.error("it is not the first key of its line; begin a new line with it")
            if key in self.settings and self.settings.text(key) != entry.value and key not in _REPEATABLE:
                self.remarks.warnings.append(f"{entry.where}: {entry.key[:80]} is given twice, and the last is used")
            self.settings[key] = entry

    def _options(self, selection: Selection) -> dict[str, Any]:
        options = scheduler_options(self.settings, self.remarks)
        records = self._partitions.items()
        options["partitions"] = {name: partition_options(record, selection, self.remarks) for name, record in records}
        weights = {name: weight for name, weight in self._nodes.weights.items() if name not in self._nodes.absent}
        if weights:
            options["node_weights"] = weights
        if selection.counts_memory is not False:
            options |= default_memory(self.settings)
        has_default = bool(default_memory(self.settings)) or self.settings.read("defmempergpu", whole, 0) > 0
        if selection.counts_memory and not has_default:
            options["default_memory_per_node"] = "all"
        return options

    def _grouped_nodes(self, powers: Mapping[str, Power]) -> tuple[list[Node], tuple[str, ...]]:
        """Return the nodes with their partitions as groups, and the features that a partition's name would hide."""
        nodes = self._nodes.by_name
        partitions: dict[str, list[str]] = {name: [] for name in nodes}
        for partition, record in self._partitions.items():
            if not is_closed(record, self.remarks):
                for name in partitions.keys() & self._members.get(partition, ()):
                    partitions[name].append(partition)
        clashes = self._clashes(partitions)
        grouped = []
        for name, node in nodes.items():
            features = (feature_group(feature) if feature in clashes else feature for feature in node.groups)
            memory = None if self._selection.counts_memory is False else node.memory
            groups = tuple(dict.fromkeys((*features, *partitions[name])))
            grouped.append(replace(node, memory=memory, groups=groups, power=powers.get(name)))
        without_memory = [node.name for node in grouped if node.memory is None]
        if 0 < len(without_memory) < len(grouped):
            self.remarks.warnings.append(f"{self._source}: without RealMemory, any job fits {some_of(without_memory)}")
        return grouped, tuple(sorted(clashes))

    def _clashes(self, partitions: Mapping[str, list[str]]) -> set[str]:
        """Return the names that stand for a feature and for a partition of other nodes."""
        features: set[str] = set()
        differing: set[str] = set()
        for name, node in self._nodes.by_name.items():
            features.update(node.groups)
            differing |= set(node.groups) ^ set(partitions[name])
        return differing & features & self._partitions.keys()

    def _run_settings(self) -> dict[str, Any]:
        """Return the settings of a run for which the file gives a default."""
        settings: dict[str, Any] = {}
        everywhere = self.settings.read("overtimelimit", _overtime, 0.0)
        overtimes = {record.read("overtimelimit", _overtime, everywhere) for record in self._partitions.values()}
        if len(overtimes) > 1:
            self.remarks.of_machine.append("OverTimeLimit of partitions")
        if grace := overtimes.pop() if len(overtimes) == 1 else everywhere:
            settings["grace"] = grace
        if not self.settings.read("jobrequeue", switch, True):
            settings["on_failure"] = "fail"
        return settings


def _overtime(minutes: str) -> float:
    return _YEAR if minutes.lower() in NO_LIMIT else min(60.0 * whole(minutes), _YEAR)
