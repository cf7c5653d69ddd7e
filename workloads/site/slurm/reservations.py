"""Turns what `scontrol show reservation` prints into a table of reservations."""

import re

import numpy as np
import pandas as pd

from workloads.site.slurm.records import Record, listed_records
from workloads.tabular.report import ReportBuilder
from workloads.tabular.table import Table

_OPENING = re.compile(r"^[ \t]*(?:ReservationName=|No reservations in the system)", re.IGNORECASE | re.MULTILINE)
_COLUMNS = ["name", "nodes", "start", "end", "flags", "cores"]
_UNMODELLED_KEYS = ("licenses", "burstbuffer", "maxstartdelay")


def is_listing(text: str) -> bool:
    """Return whether scontrol could have printed the text. It may have printed nothing."""
    return not text.strip() or _OPENING.search(text) is not None


def parse_listing(text: str, source: str) -> Table:
    """Return a row for each listed reservation. Its keys that are not modelled go among its flags, to be named."""
    records = list(listed_records(text, source, ("reservationname",)))
    cells = pd.DataFrame(list(map(_cells, records)), columns=_COLUMNS, dtype=object)
    lines = [int(record["reservationname"].where.rpartition(" ")[2]) for record in records]
    return Table(cells, np.array(lines, dtype=np.int64), source, ReportBuilder(len(records)))


def _cells(record: Record) -> tuple[str, ...]:
    flags = record.text("flags").upper().split(",")
    cpus = re.search(r"\bcpu=([0-9.]{1,15}[KM]?)", record.text("tres"))
    nodes, cores = record.text("nodes"), cpus[1] if cpus else record.text("corecnt")
    # A reservation of a whole partition or cluster also has the nodes that are added to it.
    if "coreids" not in record and "PART_NODES" in flags and "partitionname" in record:
        nodes, cores = record.text("partitionname"), ""
    elif "coreids" not in record and "ALL_NODES" in flags:
        nodes, cores = "all", ""
    flags += [record[key].key for key in _UNMODELLED_KEYS if key in record]
    start, end = record.text("starttime"), record.text("endtime")
    return record.text("reservationname"), nodes, start, end, ",".join(flags), cores
