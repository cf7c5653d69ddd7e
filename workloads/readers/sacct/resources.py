"""Works out each job's cores, nodes, memory and GPUs, from whichever of sacct's fields tell them."""

import re
from functools import reduce
from math import nan, prod
from typing import NamedTuple

import numpy as np

from sim.base.units import parse_size
from workloads.readers.sacct.fields import matches, texts
from workloads.schema.node_counts import REQUESTED
from workloads.tabular.cells import EMPTY
from workloads.tabular.table import Floats, Mask, Table

NO_NODES = r"(?i)^none( a.*|\+| \+)?$"
"""The NodeList of a job that never started, whole or cut short."""

_MEMORY = re.compile(r"([\d.]+) ?([KMGTP]?)(?:i?B)?([cn]?)", re.IGNORECASE)
_HOST = re.compile(r"(?:[^,\[\]]|\[[\d,-]+\])+")
_GPUS = re.compile(r"(?:PER_(?P<per>NODE|JOB):)?(?:gres[:/])?(?:gpu|7696487)(?::[^:]+?)??(?:[:=](?P<count>\d+))?")
"""Some versions print the number of the GPUs' plugin in the place of its name."""


class _Resources(NamedTuple):
    """Holds what a field of TRES gives for each job, with NaN where it gives nothing."""

    cores: Floats
    nodes: Floats
    memory: Floats
    gpus: Floats


# A product that overflows is refused later, as over the limit.
@np.errstate(over="ignore", invalid="ignore")
def resources_of(records: Table) -> dict[str, Floats]:
    """Return our columns for what each job had. A request stands in where the allocation is not told."""
    allocated, asked = (_Resources(*records.each(name, _tres, (float, 4)).T) for name in ("AllocTRES", "ReqTRES"))
    cores = _count_from(records, ("NCPUS", "AllocCPUS"), allocated.cores)
    nodes = _count_from(records, ("NNodes", "AllocNodes"), allocated.nodes)
    nodes = _first_known(nodes, _nodes_in_lists(records, np.isnan(nodes)))
    # Where memory is not scheduled, AllocTRES has none, and ReqTRES has a whole node's that nobody asked for.
    is_whole = matches(texts(records, "AllocTRES"), r"[^+]$")
    memory = _first_known(allocated.memory, _memory(records, cores, nodes), np.where(is_whole, nan, asked.memory))
    if records.keeps_open_jobs and is_whole.any() and np.isnan(memory[is_whole]).all():
        memory = np.full(len(records), nan)
    return {
        "cores": cores,
        "node_count": nodes,
        "memory": memory,
        "gpus": _first_known(
            allocated.gpus, _gres(records, "AllocGRES", 1.0), asked.gpus, _gres(records, "ReqGRES", nodes)
        ),
        REQUESTED: _first_known(asked.nodes, records.each("ReqNodes", _count)),
    }


def _first_known(*choices: Floats) -> Floats:
    """Return the first value above 0 for each job, or NaN."""
    return reduce(lambda later, values: np.where(values > 0, values, later), reversed(choices), np.array(nan))


def _count_from(records: Table, names: tuple[str, str], in_tres: Floats) -> Floats:
    """Return the count in the first of two fields, or that in AllocTRES if they lack it or have rounded it."""
    counts = _first_known(*(records.each(name, _count) for name in names))
    is_rounded = np.any([matches(texts(records, name), "[KM]$") for name in names], axis=0)
    return _first_known(np.where(is_rounded, nan, counts), in_tres, counts)


def _count(text: str) -> float:
    """Return the number in a field. Without --noconvert, sacct prints 1536 as 1.50K."""
    if text.lower() in EMPTY:
        return nan
    try:
        return parse_size(text)
    except ValueError:
        raise ValueError(f"{text[:80]!r} is not a number; correct it") from None


def _tres(text: str) -> tuple[float, float, float, float]:
    """Return the values of `_Resources` in text such as `cpu=8,gres/gpu=2,mem=4G,node=1`."""
    pairs = text.lower().split(",")
    if text.endswith("+"):
        # Even a number can have lost its end.
        pairs.pop()
    counts = dict(pair.strip().partition("=")[::2] for pair in pairs)
    gpus = _count(counts.get("gres/gpu", ""))
    if "gres/gpu" not in counts:
        gpus = sum(_count(count) for name, count in counts.items() if name.startswith("gres/gpu:"))
    memory, _, _ = _memory_parts(counts.get("mem", ""))
    return _count(counts.get("cpu", "")), _count(counts.get("node", "")), memory, gpus


def _memory_parts(text: str) -> tuple[float, bool, bool]:
    """Return the bytes in a size, and whether they are per core and per node, as c or n said before Slurm 21.08."""
    if text.lower() in EMPTY or text.endswith(("?", "+")):
        return nan, False, False
    found = _MEMORY.fullmatch(text)
    if not found:
        raise ValueError(f"{text[:80]!r} is not an amount of memory; write such as 4000M")
    amount, unit, per = found.groups()
    return _count(amount + (unit or "M")), per.lower() == "c", per.lower() == "n"


def _memory(records: Table, cores: Floats, nodes: Floats) -> Floats:
    """Return the whole job's bytes, from ReqMem."""
    size, per_core, per_node = records.each("ReqMem", _memory_parts, (float, 3)).T
    is_per_node = (per_node == 1) & (size > 0)
    if (is_per_node & np.isnan(nodes) & (cores > 1)).any():
        records.report.warn(
            "ReqMem is per node, but no field counts a job's nodes, so one is assumed; export NNodes too"
        )
    memory: Floats = size * np.where(per_core == 1, cores, np.where(is_per_node, np.nan_to_num(nodes, nan=1), 1))
    return memory


def _gres(records: Table, name: str, nodes: Floats | float) -> Floats:
    """Return the GPUs in a field of Slurm 20.02 or older. A count is for each of `nodes`, unless it says otherwise."""
    per_node, per_job = records.each(name, _gpus_in_gres, (float, 2)).T
    if ((per_node > 0) & np.isnan(nodes)).any():
        records.report.warn(
            f"{name} is per node, but no field counts a job's nodes, so one is assumed; export NNodes too"
        )
    gpus: Floats = per_node * np.nan_to_num(nodes, nan=1) + per_job
    return gpus


def _gpus_in_gres(text: str) -> tuple[float, float]:
    """Return the GPUs per node and per job in text such as `gpu:v100:2,mic:1`."""
    per_node = per_job = 0.0
    for entry in text.split(","):
        found = _GPUS.fullmatch(entry.partition("(")[0][:100])
        if found and not entry.endswith("+"):
            count = float(found["count"] or 1)
            per_node, per_job = (per_node, per_job + count) if found["per"] == "JOB" else (per_node + count, per_job)
    return per_node, per_job


def _nodes_in_lists(records: Table, is_wanted: Mask) -> Floats:
    """Return the length of NodeList for the jobs that need it, as counting takes time."""
    counts = np.full(len(records), nan)
    if is_wanted.any() and "NodeList" in records:
        lists = texts(records, "NodeList")
        positions = np.flatnonzero(is_wanted & ~matches(lists, NO_NODES) & matches(lists, r"[^+]$"))
        wanted = records.single_column("NodeList", "NodeList")
        wanted.take(positions)
        counts[positions] = wanted.each("NodeList", _hosts_in)
    return counts


def _hosts_in(text: str) -> float:
    """Count the hosts in a list such as `n[01-04,7],r[1-2]c[1-8]`, without naming each."""
    hosts = _HOST.findall(text)
    if ",".join(hosts) != text:
        raise ValueError(f"{text[:80]!r} is not a list of hosts; correct it")
    return sum(prod(map(_numbers_in, re.findall(r"\[(.*?)\]", host)), start=1.0) for host in hosts)


def _numbers_in(ranges: str) -> int:
    count = 0
    for part in ranges.split(","):
        span = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        if not span or int(span[2] or span[1]) < int(span[1]):
            raise ValueError(f"[{ranges[:80]}] is not a range of hosts; correct it")
        count += int(span[2] or span[1]) - int(span[1]) + 1
    return count
