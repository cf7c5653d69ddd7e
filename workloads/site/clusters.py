"""Reads a cluster from text such as 25x4, a table of nodes, a scheduler's configuration or a trace's header."""

import re
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from sim.base.text import read_text, reading
from sim.cluster.cluster import MAX_NODES, Cluster, Node
from workloads.site import node_power
from workloads.site.pj_config import is_pj_config, parse_pj_config
from workloads.site.site import Site
from workloads.site.slurm.conf import is_slurm_conf
from workloads.site.slurm_site import read_conf, read_folder
from workloads.tabular.delimited import frame_of, load_table, parse_delimited
from workloads.tabular.headings import Schema
from workloads.tabular.mapping import table_from_frame
from workloads.tabular.table import Table
from workloads.workload import Workload

NODES = Schema(
    "table of nodes",
    {
        "name": "node node_name host hostname",
        "cores": "cpus ncpus",
        "count": "",
        "sockets": "",
        "memory": "mem",
        "gpus": "gpu",
        "speed": "",
        "groups": "group",
        "packages": "",
        "kind": "",
        **dict.fromkeys(node_power.COLUMNS, ""),
    },
    required=("name", "cores"),
    key="name",
)
_WRITTEN = ["name", "cores", "sockets", "memory", "gpus", "speed", "groups", "packages", "kind"]
_SHAPE = re.compile(r"\s*(\d{1,18})\s*(?:[x*\u00d7]\s*(\d{1,18})\s*)?", re.IGNORECASE)

_uniform = lru_cache(maxsize=4)(Cluster.uniform)


def read_cluster(source: Any, columns: Mapping[str, str] | None = None) -> Site:
    """Return the site for a shape such as 25x4, a file, a Slurm site's folder, a table of nodes or a `Cluster`."""
    if isinstance(source, Site):
        return source
    if isinstance(source, Cluster):
        read: Site | Table = Site(source)
    elif isinstance(source, str | int) and (shape := _SHAPE.fullmatch(str(source))):
        read = Site(_uniform(int(shape[1]), int(shape[2] or 1)))
    elif isinstance(source, str | Path):
        read = _read_file(source, columns)
    elif _is_nodes_table(source):
        read = table_from_frame(source, NODES, columns, is_checked=True)
    else:
        read = load_table(source, NODES, columns)
    if isinstance(read, Site):
        unused = ["cluster_columns has no effect, as the cluster is not a table"] if columns else []
        return read._replace(findings=(*read.findings, *unused))
    nodes = _nodes(read)
    try:
        return Site(Cluster(nodes), read.findings(NODES))
    except InputError as error:
        raise InputError(f"{read.source}: {error}") from None


def _read_file(source: str | Path, columns: Mapping[str, str] | None) -> Site | Table:
    path = Path(source)
    with reading(path):
        if isinstance(source, str) and not path.suffix and not path.exists():
            raise InputError(f"cluster: {source!r} is neither a shape nor a file; write NODESxCORES, such as 25x4")
        is_folder = str(source).strip() and path.is_dir()
    if is_folder:
        return read_folder(path)
    # Old sites write their comments in any encoding.
    text = read_text(path, "replace")
    if is_slurm_conf(text):
        return read_conf(text, path)
    if "\N{REPLACEMENT CHARACTER}" in text:
        text = read_text(path)
    if is_pj_config(text, path.suffix):
        cluster, jobtime, warnings = parse_pj_config(text, str(source))
        return Site(cluster, warnings, settings={"max_walltime": jobtime} if jobtime else {})
    if path.suffix.lower() == ".toml":
        return _toml_nodes(text, str(source), columns)
    return parse_delimited(text, str(source), NODES, columns)


def _is_nodes_table(source: object) -> bool:
    """Return whether `nodes_table` made it. A saved result must get every node back, whatever its name."""
    if not isinstance(source, pd.DataFrame) or list(source.columns[: len(_WRITTEN)]) != _WRITTEN:
        return False
    return isinstance(source["sockets"].dtype, pd.Int64Dtype)


def _toml_nodes(text: str, source: str, columns: Mapping[str, str] | None) -> Table:
    try:
        content = tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{source}: it is nested too deeply; give each kind of node a [[nodes]] table") from None
    except ValueError as error:
        raise InputError(f"{source}: {error}; correct the TOML, in which text such as 64GB needs quotes") from None
    key = next((name for name in reversed(content) if name.lower() == "nodes"), "")
    rows = content.pop(key, None)
    if not isinstance(rows, list) or not rows or not all(isinstance(row, dict) for row in rows):
        raise InputError(f"{source}: it has no nodes; give each kind a [[nodes]] table with name and cores")
    table = table_from_frame(frame_of(rows, source), NODES, columns, source)
    table.report.warn(*(f"{name!r} is not used; only the tables [[{key}]] are" for name in content))
    return table


def cluster_in_header(workload: Workload) -> Cluster:
    """Return a cluster of MaxProcs cores, in MaxNodes equal nodes if that divides, or else one core a node."""
    stated = (re.match(r"\d{1,18}(?=$|\s)", workload.header.get(key, "")) for key in ("maxprocs", "maxnodes"))
    cores, nodes = (int(number[0]) if number else 0 for number in stated)
    if not cores and not nodes:
        raise InputError(
            f"{workload.name} does not say what machine it is for; set cluster to NODESxCORES, such as --cluster 25x4"
        )
    if cores and nodes and cores % nodes == 0:
        return _uniform(nodes, cores // nodes)
    return _uniform(cores or nodes, 1)


def _nodes(table: Table) -> list[Node]:
    count = np.nan_to_num(table.numbers("count"), nan=1)
    table.refuse((count < 1) | (count % 1 != 0), "count", "is not a number of nodes; give a whole number from 1 up")
    if count.sum() > MAX_NODES:
        raise InputError(f"{table.source}: over the limit of {MAX_NODES:,} nodes; lower the counts")
    columns: dict[str, Any] = {name: table.numbers(name) for name in ("cores", "sockets", "gpus", "speed")}
    columns["memory"] = table.sizes("memory").round()
    columns |= {name: table.texts(name) for name in ("name", "kind", "groups", "packages")}
    columns["power"] = node_power.powers_of(table)
    nodes = []
    for at, row in enumerate(zip(*columns.values(), strict=True)):
        given = {name: _field(name, cell) for name, cell in zip(columns, row, strict=True) if not pd.isna(cell)}
        nodes += _nodes_of_row(table, at, given, int(count[at]))
    return nodes


def _nodes_of_row(table: Table, at: int, given: dict[str, Any], count: int) -> list[Node]:
    """Return the row's nodes, whose names are numbered from 0 if there are several."""
    for column in NODES.required:
        if column not in given:
            raise table.error(at, column, "empty; every node needs one")
    name = given.pop("name")
    names = [name] if count == 1 else [f"{name}{number}" for number in range(count)]
    try:
        return [Node(each, **given) for each in names]
    except InputError as error:
        raise InputError(f"{table.where(at)}: {error}") from None


def _field(name: str, cell: Any) -> Any:
    if name in ("groups", "packages"):
        return tuple(re.findall(r"[^\s,;|]+", cell))
    if isinstance(cell, float):
        return int(cell) if name != "speed" and cell.is_integer() else float(cell)
    return cell


def nodes_table(cluster: Cluster) -> pd.DataFrame:
    """Return the table that `read_cluster` reads back as this cluster."""
    nodes = cluster.nodes
    table = pd.DataFrame({"name": [node.name for node in nodes], "cores": [node.cores for node in nodes]})
    for name in ("sockets", "memory", "gpus"):
        table[name] = pd.array([getattr(node, name) for node in nodes], dtype="Int64")
    table["speed"] = [float(node.speed) for node in nodes]
    for name in ("groups", "packages"):
        table[name] = pd.array([" ".join(getattr(node, name)) or None for node in nodes], dtype="string")
    table["kind"] = pd.array([node.kind for node in nodes], dtype="string")
    return table[_WRITTEN].assign(**dict(node_power.power_columns(nodes)))
