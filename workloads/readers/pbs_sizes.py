"""Works out the cores, nodes, memory and GPUs of the jobs in a PBS accounting log."""

import re
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from sim.base.units import parse_size
from workloads.readers.attempts import warn_of_jobs
from workloads.readers.log_table import as_arrow, as_column, as_mask, plain_numbers
from workloads.schema.node_counts import REQUESTED
from workloads.tabular.table import Floats, Mask, Table

_RESOURCES = "nodes nodect select place naccesspolicy ncpus procs mppwidth mem pmem ngpus gpus gpu"
SIZE_KEYS = ("exec_host", "exec_vnode", *(f"Resource_List.{name}" for name in _RESOURCES.split()))

_MOST_DIGITS = 15
_SLOTS = re.compile(r"([0-9,-]+)(?:\*([0-9]+))?")


class _Parts:
    """Holds the parts of a column whose cells are joined by `+`, such as hosts or the chunks of a request."""

    def __init__(self, table: Table, column: str) -> None:
        parts = pc.split_pattern(as_arrow(table.cells[column]), "+")
        encoded = pc.dictionary_encode(pc.list_flatten(parts))
        self._rows = pc.list_parent_indices(parts).to_numpy()
        self._codes = encoded.indices.to_numpy()
        self._length = len(table)
        # Codes are given in order of first appearance. An error names the first line that has the part.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(self._codes), prepend=-1))
        cells = pd.DataFrame({column: as_column(encoded.dictionary)})
        distinct = Table(cells, table.lines[self._rows[firsts]], table.source, table.report)
        self._each = partial(distinct.each, column)

    def total(self, amount: Callable[[str], float]) -> Floats:
        """Return the sum of `amount` over each row's parts."""
        return np.bincount(self._rows, self._each(amount)[self._codes], self._length).astype(float)

    def count_distinct(self, name: Callable[[str], str | None]) -> Floats:
        """Return the number of different names among each row's parts."""
        numbers, names = pd.factorize(self._each(name, object))
        numbers = numbers[self._codes]
        keys = (self._rows * len(names) + numbers)[numbers >= 0]
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) != 0]
        return np.bincount(keys // max(len(names), 1), minlength=self._length).astype(float)


class _Resources(NamedTuple):
    """Holds what each job was given, and the three ways in which it can have asked for that."""

    hosts: _Parts
    vnodes: _Parts
    nodes: _Parts
    nodect: _Parts
    chunks: _Parts


def sizes(table: Table) -> dict[str, Floats]:
    """Return our columns of size."""
    requests = (f"Resource_List.{name}" for name in ("nodes", "nodect", "select"))
    given = _Resources(*(_Parts(table, column) for column in ("exec_host", "exec_vnode", *requests)))
    cores = _cores(table, given)
    memory = _first_known(
        table.each("Resource_List.mem", _bytes),
        given.vnodes.total(partial(_amount, "mem", _bytes)),
        given.chunks.total(partial(_amount, "mem", _bytes)),
        table.each("Resource_List.pmem", _bytes) * cores,
    )
    named_nodes = given.nodes.total(_copies)
    node_count = _first_known(given.hosts.count_distinct(_host), given.vnodes.count_distinct(_host), named_nodes)
    # A request counts chunks, and several of those can be on one host.
    requested = _first_known(given.nodect.total(_copies), named_nodes, given.chunks.total(_copies))
    counts = {"node_count": node_count, REQUESTED: np.minimum(requested, node_count)}
    return {"cores": cores, "memory": memory, "gpus": _gpus(table, given), **counts}


def _cores(table: Table, given: _Resources) -> Floats:
    """Return the cores allocated, and only failing that the request, whose ncpus can say 1 for a job on four."""
    on_vnodes = given.vnodes.total(partial(_amount, "ncpus", _count))
    ncpus = _number(table, "ncpus")
    cores = _first_known(
        on_vnodes,
        given.hosts.total(_slots),
        given.nodes.total(partial(_amount, "ppn", _count_if_any, default=1)),
        ncpus,
        _number(table, "procs"),
        given.chunks.total(partial(_amount, "ncpus", _count_if_any, default=1)),
    )
    # On a Cray or one large shared machine, exec_host can name a single slot whatever the job's size.
    asked_for_more = (on_vnodes == 0) & (np.fmax(ncpus, _number(table, "mppwidth")) > cores)
    warn_of_jobs(
        table, asked_for_more, "asked for more cores in ncpus or mppwidth than exec_host has, and got the fewer"
    )
    return cores


def _gpus(table: Table, given: _Resources) -> Floats:
    per_node = [parts.total(partial(_amount, "gpus?", _count_if_any)) for parts in (given.nodes, given.nodect)]
    gpus = _first_known(
        whole_numbers(table, "Resource_List.ngpus"),
        given.vnodes.total(partial(_amount, "ngpus", _count)),
        given.chunks.total(partial(_amount, "ngpus", _count_if_any)),
        *per_node,
        _number(table, "gpus"),
        _number(table, "gpu"),
    )
    warn_of_jobs(table, np.isnan(gpus) & np.isnan(per_node).any(axis=0), "asked for GPUs with no count, and got none")
    return gpus


def _number(table: Table, resource: str) -> Floats:
    return plain_numbers(as_arrow(table.cells[f"Resource_List.{resource}"]))


def is_exclusive(table: Table) -> Mask:
    """Return which jobs asked to share no node, in the words of OpenPBS or of Torque."""
    patterns = {"place": "(^|:)excl(host)?(:|$)", "naccesspolicy": "^single(job|task)$"}
    matches = (
        as_mask(pc.match_substring_regex(as_arrow(table.cells[f"Resource_List.{name}"]), pattern, ignore_case=True))
        for name, pattern in patterns.items()
    )
    return reduce(np.logical_or, matches)


def whole_numbers(table: Table, key: str) -> Floats:
    """Return a key's values, with NaN for a missing or empty one, and refuse any that is not a whole number."""
    texts = as_arrow(table.cells[key])
    lengths = pc.binary_length(texts).fill_null(0).to_numpy()
    is_number = as_mask(pc.ascii_is_decimal(texts)) & (lengths <= _MOST_DIGITS)
    table.refuse(~is_number & (lengths > 0), key, "is not a whole number; correct it")
    numbers = np.full(len(texts), np.nan)
    numbers[is_number] = pc.cast(texts.filter(is_number), "int64")
    return numbers


def _first_known(*choices: Floats) -> Floats:
    """Return, for each row, the first choice that is above 0."""
    return np.select([choice > 0 for choice in choices], choices, np.nan)


def _host(part: str) -> str | None:
    """Return the host in `a/0*4`, or in a vnode such as `(a[1]:ncpus=4)`."""
    if "/" in part:
        return part.partition("/")[0]
    name = part.strip("()").partition(":")[0]
    return re.sub(r"\[[0-9]{1,4}\]$", "", name) or None


def _slots(part: str) -> float:
    """Count the slots in text such as `a/0-3,7` or `a/0*4`."""
    slots = _SLOTS.fullmatch(part.rpartition("/")[2]) if "/" in part else None
    if not slots:
        return 0
    listed, count = slots.groups()
    if count:
        return _count(count)
    spans = re.findall("([0-9]+)(?:-([0-9]+))?", listed)
    return sum(_count(high or low) - _count(low) + 1 for low, high in spans)


def _count(text: str) -> float:
    if not re.fullmatch(f"[0-9]{{1,{_MOST_DIGITS}}}", text):
        raise ValueError(f"{text[:80]!r} is not a whole number; correct it")
    return float(text)


def _count_if_any(text: str) -> float:
    """Return a count in a request, or NaN for a word that a site allows there, as in `ppn=all`."""
    return _count(text) if text.isdecimal() else np.nan


def _copies(part: str) -> float:
    """Return the number that opens a request such as `2:ppn=4`. Without one, it asks for one node or chunk."""
    first = re.split("[:#]", part, maxsplit=1)[0]
    if first.isdecimal():
        return _count(first)
    return 1 if part else 0


def _amount(name: str, parse: Callable[[str], float], part: str, default: float = 0) -> float:
    """Return how much of a resource a part such as `2:ncpus=4:mem=1gb` has in all."""
    found = re.search(rf"(?:^|:){name}=([^:#)]+)", part)
    return _copies(part) * (parse(found[1]) if found else default)


def _bytes(text: str) -> float:
    """Return the bytes in a size, which counts words of 8 bytes if it ends in w."""
    if not text:
        return 0
    size = parse_size(text[:-1]) * 8 if text[-1] in "wW" else parse_size(text)
    if abs(size) > 2**62:
        raise ValueError(f"{text[:80]!r} is too large for a size; correct it")
    return size
