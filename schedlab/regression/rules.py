"""The rules in a study's `check` table: tolerances, and relations between policies."""

import operator
import re
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from schedlab.sweeps.study import Study
from sim.base.errors import InputError, suggest
from sim.base.options import AnyCase, Options, is_percentage
from sim.base.units import parse_duration

_CHECKED = ("utilization", "goodput", "makespan", "mean_wait", "p95_wait", "mean_bounded_slowdown")
_LOWER_IS_WORSE = (
    "utilization", "gpu_utilization", "memory_utilization", "goodput", "availability", "fairness",
    "completed_workflows",
)  # fmt: skip
_HIGHER_IS_WORSE = (
    "makespan", "mean_wait", "median_wait", "p95_wait", "max_wait", "mean_bounded_slowdown", "mean_workflow_makespan",
    "timeout", "failed", "cancelled", "rejected", "unfinished", "retries", "false_alarms", "mean_detection_delay",
    "mean_estimate_error", "fallbacks", "mean_turnaround", "max_user_slowdown", "energy", "peak_power", "carbon",
    "cost",
)  # fmt: skip
SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RELATION = re.compile(r"\s*(\w+)\s*:\s*(.+?)\s*(<=|>=|<|>)\s*(.+?)\s*")


def _amount(value: Any) -> Any:
    if is_percentage(value):
        return str(value).replace(" ", "")
    amount = parse_duration(value)
    if amount < 0:
        raise ValueError(f"{value!r} is below 0; give such as 2% or 30s")
    return amount


Amount = Annotated[float | str, BeforeValidator(_amount)]


class Tolerance(Options):
    """Says how far a figure may move, as an amount or a percentage, and which direction is worse."""

    by: Amount
    worse: Annotated[Literal["higher", "lower", "either"] | None, AnyCase] = None


class CheckRules(Options):
    """Validates the `check` table of a study."""

    tolerance: Amount = "1%"
    metrics: dict[
        str, Annotated[Tolerance, BeforeValidator(lambda value: value if isinstance(value, dict) else {"by": value})]
    ] = Field(default_factory=dict)
    relations: tuple[str, ...] = ()


class Relation(NamedTuple):
    """Says how two policies must compare in one figure, as in `mean_wait: easy < fcfs`."""

    metric: str
    left: str
    sign: str
    right: str


def read_rules(study: Study) -> tuple[dict[str, Tolerance], list[Relation]]:
    """Return the tolerance of each figure that the study checks, and its relations."""
    try:
        rules = CheckRules(**study.options.check)
        usual = {name: Tolerance(by=rules.tolerance) for name in _CHECKED}
        tolerances = {name: _with_direction(name, each) for name, each in (usual | rules.metrics).items()}
        return tolerances, [_relation(text, study) for text in rules.relations]
    except InputError as error:
        raise InputError(f"{study.source}check: {error}") from None


def _with_direction(name: str, tolerance: Tolerance) -> Tolerance:
    """Return the tolerance with `worse` filled in from what is known of the figure."""
    if name == "completed":
        raise InputError("metrics: any fall in completed jobs fails, so it takes no tolerance; leave it out")
    known = (*_LOWER_IS_WORSE, *_HIGHER_IS_WORSE)
    if tolerance.worse is None and name not in known:
        own = f'for a policy\'s own, write {name} = {{ by = "1%", worse = "higher" }}'
        raise InputError(f"metrics: it is not known which way {name!r} is worse; {suggest(name, known)} Or, {own}")
    return Tolerance(by=tolerance.by, worse=tolerance.worse or ("lower" if name in _LOWER_IS_WORSE else "higher"))


def _relation(text: str, study: Study) -> Relation:
    found = _RELATION.fullmatch(text)
    if not found:
        raise InputError(f'relations: {text!r} is not a relation; write such as "mean_wait: easy < fcfs"')
    relation = Relation(*found.groups())
    in_cases = [case["policy"] for case in study.cases if "policy" in case]
    policies = [str(each.label) for each in (*study.grid.get("policy", ()), *in_cases)]
    for side in (relation.left, relation.right):
        if side not in policies:
            raise InputError(f"relations: {side!r} is not among the policies that vary; {suggest(side, policies)}")
    if relation.left == relation.right:
        raise InputError(f"relations: {text!r} has one policy on both sides; name two")
    return relation
