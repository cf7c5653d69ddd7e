"""The rules in a study's `check` table: tolerances, and relations between policies."""

import operator
import re
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from schedlab.inputs.policy_loader import label_of
from schedlab.results.formatting import HIGHER_IS_WORSE, LOWER_IS_WORSE, UNITS, is_duration, is_share, worse_way
from schedlab.sweeps.study import Study
from sim.base.errors import InputError, suggest
from sim.base.options import AnyCase, Options, is_percentage
from sim.base.units import parse_duration

_CHECKED = ("utilization", "goodput", "makespan", "mean_wait", "p95_wait", "mean_bounded_slowdown")
SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RELATION = re.compile(r"\s*(\w+)\s*:\s*(.+?)\s*(<=|>=|<|>)\s*(.+?)\s*")
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_SCALED = re.compile(rf"(?P<first>{_NUMBER})\s*\*\s*(?P<after>.+)|(?P<before>.+?)\s*\*\s*(?P<last>{_NUMBER})")
_BOUND = re.compile(rf"(-?{_NUMBER})\s*(.*)")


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
    """Says how a policy's figure must compare with another's times a factor, or with that number alone as a bound."""

    metric: str
    left: str
    sign: str
    right: str | None
    factor: float
    text: str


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
    if tolerance.worse is None and worse_way(name) is None:
        known = (*LOWER_IS_WORSE, *HIGHER_IS_WORSE)
        own = f'for a policy\'s own, write {name} = {{ by = "1%", worse = "higher" }}'
        raise InputError(f"metrics: it is not known which way {name!r} is worse; {suggest(name, known)} Or, {own}")
    return Tolerance(by=tolerance.by, worse=tolerance.worse or worse_way(name))


def _relation(text: str, study: Study) -> Relation:
    found = _RELATION.fullmatch(text)
    if not found:
        raise InputError(f'relations: {text!r} is not a relation; write such as "mean_wait: easy < fcfs"')
    metric, left, sign, right = found.groups()
    in_cases = [case["policy"] for case in study.cases if "policy" in case]
    policies = [str(each.label) for each in (*study.grid.get("policy", ()), *in_cases)]
    policies = policies or [label_of(study.fixed.get("policy", "easy"))]
    other, factor = (right, 1.0) if right in policies else _right_side(metric, right)
    for side in (left, other):
        if side is not None and side not in policies:
            raise InputError(f"relations: {side!r} is not among the policies that vary; {suggest(side, policies)}")
    if left == other:
        raise InputError(f"relations: {text!r} has one policy on both sides; name two")
    return Relation(metric, left, sign, other, factor, f"{left} {sign} {right}")


def _right_side(metric: str, text: str) -> tuple[str | None, float]:
    """The policy and the factor in `0.5*fcfs` or `fcfs*0.5`, or no policy and the bound in such as `2h` or `90%`."""
    if scaled := _SCALED.fullmatch(text):
        return scaled["after"] or scaled["before"], float(scaled["first"] or scaled["last"])
    bound = _BOUND.fullmatch(text)
    if not bound:
        return text, 1.0
    units = UNITS.get(metric, {"%": 0.01} if is_share(metric) else {}) | {"": 1.0}
    if bound[2] in units:
        return None, float(bound[1]) * units[bound[2]]
    try:
        if is_duration(metric):
            return None, parse_duration(text)
    except ValueError:
        pass
    raise InputError(
        f"relations: {text!r} is neither a policy nor a bound on {metric}; write such as 2h, 90% or 0.5*fcfs"
    )
