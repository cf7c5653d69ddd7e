"""Replaces the names in a workload, and keeps all that a schedule depends on.

Text is replaced unless it is known to be safe, so a column that a reader gains later cannot leak.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple
from zoneinfo import available_timezones

import pandas as pd

from sim.model.job import ESTIMATE_PREFIX, RUNTIME_PREFIX, STATES
from workloads.schema import recorded
from workloads.schema.columns import JOBS, NODE_LISTS
from workloads.schema.workflows import WORKFLOWS
from workloads.tabular.export import listed
from workloads.workload import Workload
from workloads.writers.aliases import Aliases, People
from workloads.writers.header import CALENDAR_KEYS, COUNT_KEYS, MACHINE_KEYS
from workloads.writers.outcomes import OTHER_FAILURES

_PEOPLE = ("user", "group", "account")
_NAME_WORDS = "id|name|no|number|code|mail|email|phone"
_PEOPLE_HEADING = re.compile(
    rf"(^|_)(user|group|account|e?uid|e?gid|owner|project|login|department|wckey|pi)(_?({_NAME_WORDS}))?$"
)
_NAME_HEADING = re.compile(rf"(^|_)({_NAME_WORDS}|executable|comment)$|name$")
_IDS = ("job_id", "original_id", "after", "child_of")
_LABELS = ("queue", "partition", "qos", "reservation", "cluster", "package", "resource", "tokens", *NODE_LISTS)
"""A cluster's file or a policy's options refer to these, so they stay unless they hold somebody's name."""
_OUTCOMES = ("recorded_state", "recorded_status", "recorded_exit_status")
_KNOWN = {*JOBS.columns, *WORKFLOWS.columns, *_PEOPLE, *_IDS, *_LABELS, *_OUTCOMES}
_OUTCOME = re.compile(
    "|".join([r"-?\d{1,3}(\.0|:\d{1,3})?", *STATES, *OTHER_FAILURES, "requeued|resizing|revoked|running|pending"]),
    re.IGNORECASE,
)
_NUMBERED_ID = re.compile(r"\d[\d_+#@.\[\]-]*(?:(?<=\.)(?P<server>[a-z][a-z\d.#@-]*))?", re.IGNORECASE)
"""A scheduler's own id, such as 12_3, or 12[3].server under PBS."""
_ROOTS = ("root", "unknown")
"""Trees of shares have nodes of these names, and a user or account that is so named gets that node's share."""


class Anonymized(NamedTuple):
    """Holds a workload without its names."""

    workload: Workload
    key: pd.DataFrame
    """The `kind`, `name` and `alias` of everything that was replaced."""
    warnings: list[str]


def anonymize(workload: Workload) -> Anonymized:
    """Return the workload with aliases for its names, in the same order and with the same figures."""
    jobs, workflows = workload.jobs, workload.workflows
    renamer = _Renamer(jobs)
    new_jobs = renamer.table(jobs)
    anonymous = workload._derived(new_jobs, renamer.table(workflows))
    anonymous.name, anonymous.header = "anonymized", _safe_header(workload.header)
    warnings = renamer.warnings(jobs, new_jobs)
    left_out = [key for key in workload.header if key not in (*anonymous.header, *COUNT_KEYS)]
    if left_out:
        warnings.append(f"the header's {listed(left_out)} may hold names, and so cannot be kept")
    return Anonymized(anonymous, renamer.aliases.key(), warnings)


class _Renamer:
    """Replaces the names in the table of jobs, and in the same way in the table of workflows."""

    def __init__(self, jobs: pd.DataFrame) -> None:
        texts = {column: _distinct_texts(jobs[column]) for column in jobs.columns if _may_hold_names(jobs[column])}
        people = (name for column, names in texts.items() if _is_of_people(column) for name in names)
        self._people = People(people)
        self.aliases = Aliases(self._people, chain(jobs.columns, *texts.values()))
        self._is_personal = cache(self._people.are_in)
        self._renamed_labels: dict[str, None] = {}

    def table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a new table, which has none of the old one's metadata."""
        columns = {}
        for column in table.columns:
            heading, cells = self._heading(column), table[column]
            if _may_hold_names(cells):
                cells = _replaced(cells, self._rule(column, heading))
            columns[heading] = cells.array
        return pd.DataFrame(columns)

    def _rule(self, column: str, heading: str) -> Callable[[str], str]:
        """Return the function that gives the new text for a cell of this column."""
        if column in _IDS:
            return self._job if column == "job_id" else lambda cell: ";".join(map(self._job, cell.split(";")))
        if column in NODE_LISTS:
            return lambda cell: " ".join(map(self._label, cell.split()))
        if column == "tokens":
            return partial(re.sub, r"[^:\s]+(?=\s*:)|^[^:]+$|(?<=:).*[^\d\s.].*", lambda pool: self._label(pool[0]))
        if column in _LABELS:
            return self._label
        if column in _OUTCOMES:
            return self._outcome
        if column in ("user", "account"):
            return lambda name: name if name in _ROOTS else self.aliases.of(column, name)
        return partial(self.aliases.of, heading)

    def _heading(self, column: str) -> str:
        if column in _KNOWN:
            return column
        for prefix in (RUNTIME_PREFIX, ESTIMATE_PREFIX):
            if column.startswith(prefix):
                return prefix + self._label(column.removeprefix(prefix))
        bare = column.removeprefix(recorded.PREFIX)
        if recorded.is_moment(column) or not self._is_personal(bare):
            return column
        return column.removesuffix(bare) + self.aliases.of("column", bare)

    def _job(self, job_id: str) -> str:
        numbered = _NUMBERED_ID.fullmatch(job_id)
        if numbered and not (numbered["server"] and self._is_personal(numbered["server"])):
            return job_id
        return self.aliases.of("job", job_id)

    def _label(self, label: str) -> str:
        if not self._is_personal(label):
            return label
        self._renamed_labels[label] = None
        return self.aliases.of("label", label)

    def _outcome(self, outcome: str) -> str:
        if outcome.lower().startswith("cancelled"):
            return "cancelled"
        return outcome if _OUTCOME.fullmatch(outcome) else self.aliases.of("state", outcome)

    def warnings(self, jobs: pd.DataFrame, new_jobs: pd.DataFrame) -> list[str]:
        """Return what the user should check before sharing the file, or change before running it."""
        warnings = []
        if self._renamed_labels:
            warnings.append(
                f"these hold somebody's name and are replaced too: {listed(self._renamed_labels)}; "
                "for the same schedule, rename them in the cluster's files and the policy's options, as key lists"
            )
        for column in ("user", "account"):
            roots = [name for name in _ROOTS if column in jobs and jobs[column].isin([name]).any()]
            warnings += [f"the {column} {name} is kept, as fair share goes by that name" for name in roots]
        further = (name for name in new_jobs.columns if name not in _KNOWN and not name.startswith(JOBS.prefixes))
        unread = [name for name in further if not _may_hold_names(new_jobs[name])]
        if unread:
            warnings.append(f"the figures in {listed(unread, 100)} are kept; check that they identify nobody")
        return warnings


def _words_in(heading: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", heading)]


def _has_meaning(column: str) -> bool:
    """Return whether a run knows the column, whatever the words of its heading suggest."""
    return column in _KNOWN or column.startswith((RUNTIME_PREFIX, ESTIMATE_PREFIX))


def _is_of_people(column: str) -> bool:
    """Return whether the heading is such as `uid`, `Owner` or `project_code`, and not such as `user_estimate`."""
    if _has_meaning(column):
        return column in _PEOPLE
    return _PEOPLE_HEADING.search("_".join(_words_in(column))) is not None


def _may_hold_names(cells: "pd.Series[Any]") -> bool:
    """Return whether the cells are text, or numbers under a heading such as `uid` or `job_name`."""
    column = str(cells.name)
    if cells.dtype.kind not in "biufmM" or _is_of_people(column):
        return True
    return not _has_meaning(column) and _NAME_HEADING.search("_".join(_words_in(column))) is not None


def _as_text(value: object) -> str:
    return f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value)


def _distinct_texts(cells: "pd.Series[Any]") -> list[str]:
    return list(map(_as_text, pd.factorize(cells)[1]))


def _replaced(cells: "pd.Series[Any]", rule: Callable[[str], str]) -> "pd.Series[str]":
    codes, distinct = pd.factorize(cells)
    choices = pd.Series([*(rule(_as_text(value)) for value in distinct), None], dtype="string")
    return choices.take(codes)


def _safe_header(header: dict[str, str]) -> dict[str, str]:
    """Return the entries that a run uses, without any words after their values."""
    safe = {}
    for key in (*MACHINE_KEYS, *CALENDAR_KEYS):
        value = header.get(key, "")
        number = re.match(r"-?\d+(?=$|\s)", value) if key in MACHINE_KEYS else re.fullmatch(r"-?\d+", value)
        if number:
            safe[key] = number[0]
        elif value and key == "timezonestring" and value in available_timezones():
            safe[key] = value
    return safe
