"""What a reader of a log hands on."""

import json
import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sim.base.errors import InputError
from workloads.tabular.report import ReportBuilder
from workloads.tabular.table import Table


class ParsedFile(NamedTuple):
    table: Table
    header: Mapping[str, str] = {}
    origin: pd.Timestamp | None = None
    warnings: Sequence[str] = ()


class Rows:
    """Collects a log's rows, and what became of each."""

    def __init__(self, source: str, unit: str = "line") -> None:
        self.source = source
        self.kept: list[tuple[int, dict[str, Any]]] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._unit = unit
        self._remarks: dict[tuple[str, str, bool], list[int]] = {}
        self._read: set[int] = set()
        self._submits: dict[str, list[object]] = {}

    def keep(self, line: int, row: dict[str, Any]) -> None:
        self._read.add(line)
        self.kept.append((line, row))

    def skip(self, line: int, reason: str, *, is_fault: bool) -> None:
        self._read.add(line)
        self._remarks.setdefault(("skipped", reason, is_fault), []).append(line)

    def change(self, line: int, reason: str) -> None:
        self._remarks.setdefault(("changed", reason, True), []).append(line)

    def unique_id(self, job_id: str, submit: object) -> str | None:
        """None for a repeat. An id that comes again with another submit time is another job, and gets #2."""
        if submit in (earlier := self._submits.setdefault(job_id, [])):
            return None
        earlier.append(submit)
        return job_id if len(earlier) == 1 else f"{job_id}#{len(earlier)}"

    def table(self, columns: Iterable[str]) -> Table:
        """With at least these columns, and no other that is empty."""
        report = ReportBuilder(len(self._read))
        report.notes += self.notes
        report.warn(*self.warnings)
        for (action, reason, is_fault), lines in self._remarks.items():
            report.add(lines, action, reason, is_fault)
        cells = pd.DataFrame([row for _, row in self.kept], dtype=object).dropna(axis="columns", how="all")
        cells = cells.reindex(index=range(len(self.kept)), columns=list(dict.fromkeys([*columns, *cells.columns])))
        numbers = np.array([line for line, _ in self.kept], dtype=np.int64)
        return Table(cells.infer_objects(), numbers, self.source, report, self._unit)


def parse_json(text: str, source: str) -> tuple[Any, list[str]]:
    """The content, and a warning if an object has a key twice."""
    repeated: dict[str, None] = {}

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(entries := dict(pairs)) < len(pairs):
            repeated.update({key: None for key, count in Counter(key for key, _ in pairs).items() if count > 1})
        return entries

    try:
        content = json.loads(text, object_pairs_hook=as_object)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not JSON ({error}); correct it, or export it again") from None
    return content, [f"the key {key[:80]!r} is given twice, and its last value is used" for key in list(repeated)[:10]]


def entry(parent: Any, key: str, kind: Any, where: str, default: Any = ...) -> Any:
    """A value of that kind in a JSON object."""
    value = parent.get(key) if isinstance(parent, dict) else None
    if value is None and default is not ...:
        return default
    if not isinstance(value, kind) or isinstance(value, bool) or (isinstance(value, int) and abs(value) > 2**62):
        what = "is missing" if value is None else f"is {reprlib.repr(value)}, which is not of the right kind"
        raise InputError(f"{where}: {key} {what}; correct the file")
    return value
