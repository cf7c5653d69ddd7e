"""The regression gate: a sweep's means against a stored baseline, and against each other."""

import json
import operator
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import pandas as pd
from pydantic import BeforeValidator, Field

from schedlab.atomic_files import as_path, write_whole
from schedlab.sweeps.overview import with_interval
from schedlab.sweeps.statistics import pairs, points
from schedlab.sweeps.study import Study, describe
from schedlab.sweeps.sweep import Sweep
from sim.base.errors import InputError, suggest
from sim.base.options import AnyCase, Options, is_percentage
from sim.base.text import read_text
from sim.base.units import parse_duration

FORMAT = 1

_CHECKED = ("utilization", "goodput", "makespan", "mean_wait", "p95_wait", "mean_bounded_slowdown")
_LOWER_IS_WORSE = ("utilization", "goodput", "availability", "fairness", "completed_workflows")
_HIGHER_IS_WORSE = (
    *(
        "makespan",
        "mean_wait",
        "median_wait",
        "p95_wait",
        "max_wait",
        "mean_bounded_slowdown",
        "mean_workflow_makespan",
    ),
    *("timeout", "failed", "cancelled", "rejected", "unfinished", "retries", "false_alarms", "mean_detection_delay"),
    *("mean_estimate_error", "fallbacks"),
)
_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RELATION = re.compile(r"\s*(\w+)\s*:\s*(.+?)\s*(<=|>=|<|>)\s*(.+?)\s*")
_FIGURES = 9
"""Those of a mean that are stored and compared; later ones can differ between machines."""


def _amount(value: Any) -> Any:
    if is_percentage(value):
        return str(value).replace(" ", "")
    if (amount := parse_duration(value)) < 0:
        raise ValueError(f"{value!r} is below 0; give such as 2% or 30s")
    return amount


Amount = Annotated[float | str, BeforeValidator(_amount)]


class Tolerance(Options):
    by: Amount
    worse: Annotated[Literal["higher", "lower", "either"] | None, AnyCase] = None


class CheckRules(Options):
    tolerance: Amount = "1%"
    metrics: dict[
        str, Annotated[Tolerance, BeforeValidator(lambda value: value if isinstance(value, dict) else {"by": value})]
    ] = Field(default_factory=dict)
    relations: tuple[str, ...] = ()


class BaselinePoint(Options):
    """One point of a baseline."""

    seeds: list[int]
    completed: list[int]
    means: dict[str, float]


class Finding(NamedTuple):
    subject: str
    """The point, or the relation."""
    name: str
    passed: bool
    text: str
    is_better: bool = False


class Gate:
    def __init__(self, study: Study) -> None:
        """Checks the rules, so that a slip in them does not show only after the runs."""
        try:
            rules = CheckRules(**study.options.check)
            usual = {name: Tolerance(by=rules.tolerance) for name in _CHECKED}
            self._tolerances = {name: _with_direction(name, each) for name, each in (usual | rules.metrics).items()}
            self._relations = [_relation(text, study) for text in rules.relations]
        except InputError as error:
            raise InputError(f"{study.source}check: {error}") from None
        self._axes = study.axes

    def baseline_of(self, sweep: Sweep) -> dict[str, BaselinePoint]:
        """The points at which every run finished, with the means that they have."""
        baseline = {}
        for label, runs in self._points(sweep):
            if (runs["status"] == "ok").all():
                known = [name for name in self._tolerances if name in runs and runs[name].notna().all()]
                means = {name: _rounded(runs[name].mean()) for name in known}
                baseline[label] = BaselinePoint(
                    seeds=runs["seed"].tolist(), completed=runs["completed"].tolist(), means=means
                )
        return baseline

    def findings(self, sweep: Sweep, baseline: dict[str, BaselinePoint]) -> list[Finding]:
        now, found = self.baseline_of(sweep), []
        for label, runs in (present := dict(self._points(sweep))).items():
            if label not in now:
                first = runs[runs["status"] != "ok"].iloc[0]
                found.append(
                    Finding(label, "runs", False, f"the run with seed {first['seed']} failed: {first['error']}")
                )
            elif label not in baseline:
                found.append(Finding(label, "runs", False, "not in the baseline; add it with --update"))
            elif now[label].seeds != baseline[label].seeds:
                text = f"the seeds are {now[label].seeds}, but were {baseline[label].seeds}; restore them, or --update"
                found.append(Finding(label, "runs", False, text))
            else:
                found += self._compare(label, baseline[label], now[label])
        missing = "in the baseline, but no longer run; restore it, or --update"
        found += [Finding(label, "runs", False, missing) for label in baseline if label not in present]
        return found + [finding for relation in self._relations for finding in _check_relation(relation, sweep)]

    def _points(self, sweep: Sweep) -> Iterator[tuple[str, pd.DataFrame]]:
        """Named without regard to the order of the axes, or to whether a column of numbers has fractions."""
        for labels, runs in points(sweep.table, sweep.axes):
            plain = {
                axis: f"{label:.15g}" if isinstance(label, float) and pd.notna(label) else label
                for axis, label in zip(self._axes, labels.values(), strict=True)
            }
            yield describe(dict(sorted(plain.items()))) or "the only point", runs.sort_values("seed")

    def _compare(self, label: str, before: BaselinePoint, now: BaselinePoint) -> Iterator[Finding]:
        counts = list(zip(now.seeds, before.completed, now.completed, strict=True))
        falls = [f"fell from {was:,} to {count:,} with seed {seed}" for seed, was, count in counts if count < was]
        yield Finding(label, "completed", not falls, falls[0] if falls else "did not fall")
        for name in dict.fromkeys([*self._tolerances, *before.means]):
            if name not in before.means and name not in now.means:
                yield Finding(label, name, False, "no run gives this figure; correct its name, or the study")
            elif name not in before.means:
                yield Finding(label, name, False, "not in the baseline; add it with --update")
            elif name not in now.means:
                yield Finding(label, name, False, "in the baseline, but missing now; restore it, or --update")
            else:
                yield _compare_figure(label, name, before.means[name], now.means[name], self._tolerances[name])


def _with_direction(name: str, tolerance: Tolerance) -> Tolerance:
    if name == "completed":
        raise InputError("metrics: any fall in completed jobs fails, so it takes no tolerance; leave it out")
    if tolerance.worse is None and name not in (known := (*_LOWER_IS_WORSE, *_HIGHER_IS_WORSE)):
        own = f'for a policy\'s own, write {name} = {{ by = "1%", worse = "higher" }}'
        raise InputError(f"metrics: it is not known which way {name!r} is worse; {suggest(name, known)} Or, {own}")
    return Tolerance(by=tolerance.by, worse=tolerance.worse or ("lower" if name in _LOWER_IS_WORSE else "higher"))


def _rounded(number: float) -> float:
    return float(f"{number:.{_FIGURES}g}")


def _compare_figure(label: str, name: str, before: float, now: float, tolerance: Tolerance) -> Finding:
    by = tolerance.by
    allowed = abs(before) * (float(by[:-1]) / 100 if isinstance(by, str) else 0) + (0 if isinstance(by, str) else by)
    is_beyond = abs(now - before) > allowed + abs(before) * 10 ** (1 - _FIGURES)
    is_worse = tolerance.worse == "either" or (now > before) == (tolerance.worse == "higher")
    was, has = (with_interval(name, each, float("nan")) for each in (before, now))
    was, has = (f"{before:.{_FIGURES}g}", f"{now:.{_FIGURES}g}") if was == has and before != now else (was, has)
    text = f"stayed at {was}"
    if now != before:
        change = f"{now / before - 1:+.2%}; " if before else ""
        allowance = by if isinstance(by, str) else with_interval(name, by, float("nan"))
        text = f"{'rose' if now > before else 'fell'} from {was} to {has} ({change}tolerance {allowance})"
    return Finding(label, name, not (is_beyond and is_worse), text, is_better=is_beyond and not is_worse)


def _relation(text: str, study: Study) -> tuple[str, str, str, str]:
    if not (found := _RELATION.fullmatch(text)):
        raise InputError(f'relations: {text!r} is not a relation; write such as "mean_wait: easy < fcfs"')
    values = [*study.grid.get("policy", ()), *(case["policy"] for case in study.cases if "policy" in case)]
    metric, left, sign, right = found.groups()
    for side in (left, right):
        if side not in (policies := [str(each.label) for each in values]):
            raise InputError(f"relations: {side!r} is not among the policies that vary; {suggest(side, policies)}")
    if left == right:
        raise InputError(f"relations: {text!r} has one policy on both sides; name two")
    return metric, left, sign, right


def _check_relation(relation: tuple[str, str, str, str], sweep: Sweep) -> Iterator[Finding]:
    """At each combination of the other axes."""
    metric, left, sign, right = relation
    table = sweep.table[sweep.table["policy"].isin([left, right])]
    for labels, runs, others in pairs(table, sweep.axes, {"policy": right}):
        rest = describe({axis: label for axis, label in labels.items() if axis != "policy"})
        subject = f"{left} {sign} {right}" + (f" at {rest}" if rest else "")
        if (
            metric not in table.select_dtypes("number")
            or others.empty
            or pd.concat([runs, others])[metric].isna().any()
        ):
            yield Finding(subject, metric, False, "a run or its figure is missing on one side")
            continue
        one, other = _rounded(runs[metric].mean()), _rounded(others[metric].mean())
        shown = " against ".join(with_interval(metric, each, float("nan")) for each in (one, other))
        yield Finding(
            subject, metric, holds := _SIGNS[sign](one, other), f"{'holds' if holds else 'does not hold'}: {shown}"
        )


def read_baseline(path: Path) -> dict[str, BaselinePoint]:
    if not as_path(path).exists():
        raise InputError(f"{path}: there is no baseline yet; write it with --update")
    text = read_text(path)
    try:
        content = json.loads(text)
        is_later = int(content["format"]) > FORMAT
        baseline = {} if is_later else {label: BaselinePoint(**point) for label, point in content["points"].items()}
        if any(len(point.seeds) != len(point.completed) for point in baseline.values()):
            raise ValueError("seeds and completed differ in length")
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: not a baseline ({error}); restore it, or delete it and use --update") from None
    if is_later:
        raise InputError(f"{path}: written in a newer format than this schedlab reads; upgrade it")
    return baseline


def write_baseline(path: Path, baseline: dict[str, BaselinePoint]) -> None:
    """Sorted, and with one figure to a line, so that a diff shows just what moved."""
    content = {"format": FORMAT, "points": {label: baseline[label].model_dump() for label in sorted(baseline)}}
    text = json.dumps(content, indent=2, ensure_ascii=False)
    compact = re.sub(r"\[\n[\d,\s]+\]", lambda numbers: json.dumps(json.loads(numbers[0])), text)
    write_whole(path, f"{compact}\n".encode(), remedy="choose another file")
