"""Puts jobs into a site's partitions: on their nodes, within their times, and on whole nodes if that is the rule."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sim.cluster.cluster import Node
from sim.model.columns import numbers
from workloads.site.partitions import feature_group
from workloads.site.remarks import some_of
from workloads.site.site import Site
from workloads.tabular.table import Floats, Mask
from workloads.workload import Workload


class Confined(NamedTuple):
    """Holds a workload as a site would take it."""

    workload: Workload
    warnings: list[str]
    max_times: dict[str, float]
    """The maximum time of each partition that has one."""


def confine(workload: Workload, site: Site) -> Confined:
    """Return the workload with each job kept to the rules of its partition."""
    if not site.partitions and not site.takes_whole_nodes and site.threads == 1:
        return Confined(workload, [], {})
    jobs = _Jobs(workload._checked, site)
    return Confined(workload._derived(jobs.table, workload.workflows), jobs.warnings, jobs.max_times)


def confine_job(cells: dict[str, Any], site: Site) -> dict[str, Any]:
    """Return the filled cells of a submitted job, as `confine` would leave them."""
    queue = cells.get("queue", site.default_partition)
    partition = site.partitions.get(queue or "")
    cells = dict(cells)
    if partition is not None:
        cells["queue"] = queue
        cells["node_groups"] = f"{_with_renamed_features(cells.get('node_groups', ''), site)} {queue}".strip()
        limit = cells.get("walltime", partition.default_time)
        if limit is not None:
            cells["walltime"] = limit
    takes_whole_nodes = site.takes_whole_nodes if partition is None else partition.takes_whole_nodes
    nodes = _nodes_of(site, None if partition is None else queue) if takes_whole_nodes else []
    if nodes and "cores" in cells and "nodes" not in cells:
        needs = [np.array([cells.get(name, np.nan)], float) for name in ("cores", "memory", "gpus")]
        cells["nodes"] = cells.pop("node_count", None) or int(_nodes_needed(nodes, *needs)[0])
    return cells


class _Jobs:
    """Applies a site's rules to a table of jobs, and collects the warnings."""

    def __init__(self, table: pd.DataFrame, site: Site) -> None:
        self.table = table.copy(deep=False)
        self.warnings: list[str] = []
        self.max_times = {name: each.max_time for name, each in site.partitions.items() if each.max_time}
        self._site = site
        named = self._texts("queue")
        has_record = table["recorded_start"].notna().to_numpy() if "recorded_start" in table else False
        self._is_logged: Mask = named.isin(list(site.partitions)).to_numpy() & has_record
        """Whether the job ran in this very partition, so that its log has the limit and the cores that it was given."""
        queues = named if site.default_partition is None else named.fillna(site.default_partition)
        self._partition = queues.where(queues.isin(list(site.partitions)))
        if site.partitions:
            self._keep_to_nodes(queues)
        self._give_default_times()
        self._keep_raised_limits()
        self._give_whole_nodes()
        self._warn_of_threads()

    def _texts(self, column: str) -> "pd.Series[str]":
        if column not in self.table:
            return pd.Series(None, index=self.table.index, dtype="string")
        return self.table[column].astype("string")

    def _is_in(self, partition: str | None) -> Mask:
        chosen = self._partition.isna() if partition is None else self._partition == partition
        return chosen.to_numpy(dtype=bool, na_value=False)

    def _keep_to_nodes(self, queues: "pd.Series[str]") -> None:
        site, partition = self._site, self._partition
        own = self._texts("node_groups")
        if site.renamed_features:
            own = own.map({cell: _with_renamed_features(cell, site) for cell in own.dropna().unique()}).astype("string")
        if queues.notna().any():
            self.table["queue"] = queues
            self.table["node_groups"] = (own + " " + partition).fillna(own).fillna(partition)
        elif "node_groups" in self.table:
            self.table["node_groups"] = own
        if others := sorted(set(queues.dropna().unique()) - set(site.partitions)):
            self.warnings.append(f"the cluster has no partition {some_of(others)}, so those jobs may run on any node")
        sizes = Counter(group for node in site.cluster.nodes for group in node.groups)
        if empty := [name for name in partition.dropna().unique() if not sizes[name]]:
            self.warnings.append(f"the partition {some_of(empty)} has no nodes, so its jobs cannot run")
        is_divided = any(sizes[name] < len(site.cluster.nodes) for name in site.partitions)
        if (count := int(queues.isna().sum())) and (is_divided or self.max_times):
            self.warnings.append(
                f"{self._share(count)} have no queue and no partition has Default=YES, so they may run anywhere"
            )

    def _give_default_times(self) -> None:
        times = {name: each.default_time for name, each in self._site.partitions.items() if each.default_time}
        if not times:
            return
        walltime = numbers(self.table, "walltime")
        default = self._partition.map(times).to_numpy(dtype=float, na_value=np.nan)
        lacks = np.isnan(walltime) & ~np.isnan(default)
        gets = lacks & ~self._is_logged
        if gets.any():
            self.table["walltime"] = np.where(gets, default, walltime)
        if count := int((gets & (numbers(self.table, "runtime") > default)).sum()):
            self.warnings.append(
                f"{self._share(count)} have no limit, and need more than the DefaultTime that they get"
            )
        if count := int((lacks & self._is_logged).sum()):
            self.warnings.append(f"{self._share(count)} have no limit in the log, and are not given DefaultTime")

    def _keep_raised_limits(self) -> None:
        """Let a logged job keep a limit above MaxTime, which an operator can give. The others are still held to it."""
        walltime = numbers(self.table, "walltime")
        maximum = self._partition.map(self.max_times).to_numpy(dtype=float, na_value=np.nan)
        is_raised = self._is_logged & (walltime > maximum)
        if not is_raised.any():
            return
        highest = pd.Series(walltime[is_raised]).groupby(self._partition[is_raised].to_numpy()).max()
        self.max_times |= {str(name): float(time) for name, time in highest.items()}
        is_held = self._partition.isin(highest.index).to_numpy() & ~is_raised
        self.table["walltime"] = np.where(is_held, np.fmin(walltime, maximum), walltime)
        self.warnings.append(
            f"{self._share(int(is_raised.sum()))} ran with a limit above their partition's MaxTime, and keep it; "
            "to cut them short, set queue_max_walltime"
        )

    def _give_whole_nodes(self) -> None:
        site = self._site
        names: list[str | None] = [name for name, each in site.partitions.items() if each.takes_whole_nodes]
        names += [None] if site.takes_whole_nodes else []
        if not names:
            return
        whole, counts = numbers(self.table, "nodes").copy(), numbers(self.table, "node_count").copy()
        needs = [numbers(self.table, name) for name in ("cores", "memory", "gpus")]
        for name in names:
            chosen = self._is_in(name) & np.isnan(whole) & (needs[0] > 0)
            if not chosen.any() or not (nodes := _nodes_of(site, name)):
                continue
            is_open = np.isnan(counts[chosen])
            whole[chosen] = np.where(is_open, _nodes_needed(nodes, *(need[chosen] for need in needs)), counts[chosen])
            counts[chosen] = np.nan
            if is_open.any() and len({(node.cores, node.memory, node.gpus) for node in nodes}) > 1:
                self.warnings.append(
                    f"jobs take whole nodes in {name or 'the cluster'}, whose nodes differ in size, so the number "
                    "that each job takes goes by the most common size"
                )
        self.table["nodes"] = pd.Series(whole).astype("Int64").array
        if "node_count" in self.table:
            self.table["node_count"] = pd.Series(counts).astype("Int64").array

    def _warn_of_threads(self) -> None:
        threads = self._site.threads
        if threads == 1:
            return
        splits_a_core = (numbers(self.table, "cores") % threads > 0) & np.isnan(numbers(self.table, "nodes"))
        if count := int((splits_a_core & ~self._is_logged).sum()):
            self.warnings.append(
                f"with ThreadsPerCore={threads}, Slurm would round {self._share(count)} up to whole cores; "
                "here they take only what they ask for"
            )

    def _share(self, count: int) -> str:
        return f"{count:,} of {len(self.table):,} jobs"


def _with_renamed_features(groups: str, site: Site) -> str:
    return " ".join(feature_group(group) if group in site.renamed_features else group for group in groups.split())


def _nodes_of(site: Site, partition: str | None) -> list[Node]:
    return [node for node in site.cluster.nodes if partition is None or partition in node.groups]


def _nodes_needed(nodes: Sequence[Node], cores: Floats, memory: Floats, gpus: Floats) -> Floats:
    """Count the whole nodes that each job needs: of the most common kind that can hold it, else of the smallest."""
    kinds = Counter((node.cores, node.memory or np.inf, node.gpus or 0) for node in nodes)
    has_gpus = any(kind[2] for kind in kinds)
    needed = np.ceil(cores / min(kinds)[0])
    for kind, _ in reversed(kinds.most_common()):
        as_large = sum(count for other, count in kinds.items() if min(np.subtract(other[::2], kind[::2])) >= 0)
        count = np.fmax(np.ceil(cores / kind[0]), np.ceil(memory / kind[1]))
        if has_gpus:
            count = np.fmax(count, np.ceil(gpus / kind[2]) if kind[2] else np.where(gpus > 0, np.inf, 0))
        needed = np.where(count <= as_large, count, needed)
    return needed
