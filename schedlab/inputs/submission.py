"""Checks what a user's SimPy process gives a run: single jobs, outages and actions."""

from collections.abc import Iterable, Mapping
from math import ceil
from numbers import Real
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, ConfigDict, Field, create_model, model_validator

from sim.base.errors import InputError, suggest
from sim.base.options import AnyCase, Duration, Options, Period, Size, TimeLimit, lower_case
from sim.base.units import parse_duration
from sim.model.job import ESTIMATE_PREFIX, RUNTIME_PREFIX, Job
from sim.model.rules import ACTIONS, SYNONYMS
from workloads.schema.columns import JOBS, MAX_COUNT, NODE_LISTS, PRIORITIES, SWITCHES
from workloads.schema.jobs import UNUSED_NODE_COUNT
from workloads.tabular.headings import Headings


def _several(value: Any) -> list[str]:
    """One or several names, numbers or jobs, as text."""
    if isinstance(value, str):
        return value.replace(";", " ").replace(",", " ").split()
    each = value if isinstance(value, Iterable) else [value]
    return [str(one.job_id if isinstance(one, Job) else one) for one in each]


def _named_priority(value: Any) -> Any:
    return PRIORITIES.get(str(lower_case(value)).replace("_", "").replace(" ", ""), value)


_Priority = Annotated[float, BeforeValidator(_named_priority)]
_COLUMN_TYPES: dict[tuple[str, ...], tuple[Any, str]] = {
    ("cores", "nodes", "sockets", "processes", "min_cores", "max_cores"): (
        Annotated[int, Field(ge=1, le=MAX_COUNT)],
        "Int64",
    ),
    ("threads", "gpus"): (Annotated[int, Field(ge=0, le=MAX_COUNT)], "Int64"),
    ("memory",): (Annotated[Size, Field(le=2**62)], "Int64"),
    ("walltime",): (TimeLimit, "float"),
    ("runtime", "not_before", "cput", "work", "startup", "download_time", "upload_time"): (Duration, "float"),
    ("priority",): (_Priority, "float"),
    ("user", "group", "queue", "workflow", "package"): (Annotated[str, BeforeValidator(str)], "string"),
    NODE_LISTS: (Annotated[str, BeforeValidator(lambda value: " ".join(_several(value)))], "string"),
    ("after",): (Annotated[str, BeforeValidator(lambda value: ";".join(dict.fromkeys(_several(value))))], "string"),
    SWITCHES: (bool, "boolean"),
}
"""For each group of columns, the type of one value and the type of the column in a result."""
_DTYPES = {name: dtype for names, (_, dtype) in _COLUMN_TYPES.items() for name in names} | {"node_count": "Int64"}
_ASKED_NODE_COUNT = "node_count_asked"
_ONLY_IN_TABLES = {
    "submit": "a submitted job arrives now; yield env.timeout(...) first, or give not_before",
    "child_of": "children can be given only in the workload; have the process wait for their parent instead",
    "spawn_at": "children can be given only in the workload; have the process submit them instead",
}


class _JobBase(Options):
    model_config = ConfigDict(extra="allow")

    job_id: int | str | None = None


_FIELDS: dict[str, Any] = {name: (kind | None, None) for names, (kind, _) in _COLUMN_TYPES.items() for name in names}
_Job = create_model("Job", __base__=_JobBase, **_FIELDS)


class _Outage(Options):
    duration: Period | None
    kind: Annotated[Literal["failure", "partition", "maintenance", "drain"], AnyCase]


class _Action(Options):
    action: Annotated[str, AnyCase]
    priority: _Priority | None
    message: str | None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.name not in ACTIONS:
            raise ValueError(f"unknown action {self.action!r}; {suggest(self.action, ACTIONS)}")
        if (self.name == "priority") != (self.priority is not None):
            raise ValueError("the action priority and a new priority go together; give both or neither")
        return self

    @property
    def name(self) -> str:
        return SYNONYMS.get(self.action, self.action)


def checked_job(columns: Mapping[str, Any]) -> dict[str, Any]:
    """Return the filled cells of one job, as a checked workload would have them."""
    given = {name.lower(): value for name, value in columns.items() if value is not None}
    for name in given.keys() & _ONLY_IN_TABLES.keys():
        raise InputError(f"submit: {name}: {_ONLY_IN_TABLES[name]}")
    job = _checked("submit", _Job, given)
    cells = {name: getattr(job, name) for name in given if getattr(job, name) not in (None, "")}
    for name in job.model_extra or ():
        cells[name] = _further_cell(name, given[name])
    if "runtime" not in cells:
        raise InputError("submit: runtime is missing; give the job's run time")
    if not cells.keys() & {"cores", "nodes", "sockets"}:
        if "processes" not in cells:
            raise InputError("submit: the job has no size; give cores or nodes")
        cells["nodes"] = cells["processes"]
    if "node_count" in cells:
        cells |= _node_count_cells(cells.pop("node_count"), cells)
    return cells


def _node_count_cells(asked: Any, cells: dict[str, Any]) -> dict[str, Any]:
    """Return the job's `node_count` as a table would have it and, if that differs, what was asked for."""
    try:
        count = ceil(float(asked))
    except (TypeError, ValueError, OverflowError):
        count = 0
    if not 1 <= count <= MAX_COUNT:
        return {_ASKED_NODE_COUNT: asked}
    if "cores" in cells and "nodes" not in cells:
        count = min(count, cells["cores"])
    return {"node_count": count} | ({} if count == float(asked) else {_ASKED_NODE_COUNT: asked})


def _further_cell(name: str, value: Any) -> Any:
    if name.startswith((RUNTIME_PREFIX, ESTIMATE_PREFIX)):
        try:
            return max(parse_duration(value), 0.0)
        except ValueError as error:
            raise InputError(f"submit: {name}: {error}") from None
    if not isinstance(value, str | Real):
        raise InputError(f"submit: {name} is a {type(value).__name__}; give a number or text")
    return value


def checked_outage(duration: Any, kind: Any) -> tuple[float | None, str]:
    """Return the seconds and the kind of an outage."""
    outage = _checked("fail_nodes", _Outage, {"duration": duration, "kind": SYNONYMS.get(str(kind), kind)})
    return outage.duration, outage.kind


def checked_action(action: Any, priority: Any, message: Any) -> tuple[str, float | None, str | None]:
    """Return the name, the new priority and the message of a user's action."""
    checked = _checked("user_action", _Action, {"action": action, "priority": priority, "message": message})
    return checked.name, checked.priority, checked.message


def _checked(command: str, model: type[Options], values: Mapping[str, Any]) -> Any:
    try:
        return model(**values)
    except InputError as error:
        raise InputError(f"{command}: {error}") from None


def with_submitted(jobs: pd.DataFrame, submitted: list[dict[str, Any]]) -> pd.DataFrame:
    """Return the workload's jobs followed by those that were submitted."""
    added = pd.DataFrame(submitted)
    added = added.astype({name: _DTYPES[name] for name in added.columns if name in _DTYPES})
    whole = pd.concat([jobs, added], ignore_index=True) if len(jobs) else added
    # Parquet has no column for numbers and text together.
    return whole.astype({name: "string" for name in whole.columns if whole[name].dtype == object})


def misnamed_columns(submitted: list[dict[str, Any]]) -> list[str]:
    """Return a warning for each further column of the submitted jobs that looks like one of ours.

    A `node_count` that was changed or is not used has a warning too.
    """
    headings, warnings = Headings(JOBS), []
    if any("node_count" in cells and ("nodes" in cells or "cores" not in cells) for cells in submitted):
        warnings.append(f"submit: {UNUSED_NODE_COUNT}")
    for name in dict.fromkeys(name for cells in submitted for name in cells if name not in JOBS.columns):
        ours = None if name.startswith(JOBS.prefixes) else headings.meant_by(name) or headings.resembled_by(name)
        if name == _ASKED_NODE_COUNT:
            warnings.append(
                "submit: a node_count that was not a whole number from 1 to the job's cores was rounded up, "
                f"lowered to them or left out; see the column {name}"
            )
        elif ours:
            warnings.append(f"submit: {name} only passes through; if it should count, call it {ours}")
    return warnings
