"""Compares a sweep's means with a baseline, and with each other."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from schedlab.regression.baseline import BaselinePoint
from schedlab.regression.rules import SIGNS, Relation, Tolerance, read_rules
from schedlab.sweeps.labels import describe
from schedlab.sweeps.overview import with_interval
from schedlab.sweeps.statistics import pairs, points
from schedlab.sweeps.study import Study
from schedlab.sweeps.sweep import Sweep

STUDY_CHANGED = "the study changed"

_FIGURES = 9
"""The significant digits of a mean that are stored and compared; later ones can differ between machines."""


class Finding(NamedTuple):
    """Says whether one figure or relation passed, and why."""

    subject: str
    """The point, or the relation."""
    name: str
    passed: bool
    text: str
    is_better: bool = False


class Gate:
    """Applies a study's tolerances and relations to a sweep."""

    def __init__(self, study: Study) -> None:
        """Read the study's rules, so that a slip in them shows before the runs."""
        self._tolerances, self._relations = read_rules(study)
        self._axes = study.axes
        self.has_relations = bool(self._relations)

    def baseline_of(self, sweep: Sweep) -> dict[str, BaselinePoint]:
        """Return the points at which every run finished, with the means that they have."""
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
        """Return the findings on each point of the sweep or the baseline."""
        now, found = self.baseline_of(sweep), []
        present = dict(self._points(sweep))
        for label, runs in present.items():
            if label not in now:
                found.append(_failed_run(label, runs))
            elif label not in baseline:
                found.append(Finding(label, "runs", False, "not in the baseline; add it with --update"))
            elif now[label].seeds != baseline[label].seeds:
                text = f"the seeds are {now[label].seeds}, but were {baseline[label].seeds}; restore them, or --update"
                found.append(Finding(label, "runs", False, text))
            else:
                found += self._compare(label, baseline[label], now[label])
        missing = "in the baseline, but no longer run; restore it, or --update"
        found += [Finding(label, "runs", False, missing) for label in baseline if label not in present]
        return found

    def failed_runs(self, sweep: Sweep) -> list[Finding]:
        """Return a finding for each point at which a run failed."""
        return [_failed_run(label, runs) for label, runs in self._points(sweep) if (runs["status"] != "ok").any()]

    def relations(self, sweep: Sweep) -> list[Finding]:
        """Return the findings on each relation."""
        return [finding for relation in self._relations for finding in _check_relation(relation, sweep)]

    def _points(self, sweep: Sweep) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield each point's label and runs. The order of the axes, and 1 against 1.0, do not change a label."""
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


def _failed_run(label: str, runs: pd.DataFrame) -> Finding:
    first = runs[runs["status"] != "ok"].iloc[0]
    return Finding(label, "runs", False, f"the run with seed {first['seed']} failed: {first['error']}")


def _rounded(number: float) -> float:
    return float(f"{number:.{_FIGURES}g}")


def _compare_figure(label: str, name: str, before: float, now: float, tolerance: Tolerance) -> Finding:
    """Return the finding on one mean, which fails if it has got worse by more than the tolerance."""
    if isinstance(tolerance.by, str):
        share = float(tolerance.by.removesuffix("%")) / 100
        allowed = abs(before) * share
    else:
        allowed = tolerance.by
    rounding = abs(before) * 10 ** (1 - _FIGURES)
    is_beyond = abs(now - before) > allowed + rounding
    is_worse = tolerance.worse == "either" or (now > before) == (tolerance.worse == "higher")
    text = _change_text(name, before, now, tolerance)
    return Finding(label, name, not (is_beyond and is_worse), text, is_better=is_beyond and not is_worse)


def _change_text(name: str, before: float, now: float, tolerance: Tolerance) -> str:
    old, new = _written(name, before), _written(name, now)
    if now == before:
        return f"stayed at {old}"
    if old == new:
        old, new = f"{before:.{_FIGURES}g}", f"{now:.{_FIGURES}g}"
    verb = "rose" if now > before else "fell"
    change = f"{now / before - 1:+.2%}; " if before else ""
    allowance = tolerance.by if isinstance(tolerance.by, str) else _written(name, tolerance.by)
    return f"{verb} from {old} to {new} ({change}tolerance {allowance})"


def _written(name: str, value: float) -> str:
    return with_interval(name, value)


def _check_relation(relation: Relation, sweep: Sweep) -> Iterator[Finding]:
    """Yield a finding on the relation at each combination of the other axes."""
    metric, left, sign, right, factor, text = relation
    table = sweep.table[sweep.table["policy"].isin([left, right])] if "policy" in sweep.axes else sweep.table
    if right is None:
        sides = ((labels, runs, runs) for labels, runs in points(table, sweep.axes))
    else:
        sides = (each for each in pairs(table, sweep.axes, {"policy": right}))
    for labels, runs, others in sides:
        rest = describe({axis: label for axis, label in labels.items() if axis != "policy"})
        subject = text + (f" at {rest}" if rest else "")
        if (
            metric not in table.select_dtypes("number")
            or others.empty
            or pd.concat([runs, others])[metric].isna().any()
        ):
            yield Finding(subject, metric, False, "a run or its figure is missing on one side")
            continue
        one, other = _rounded(runs[metric].mean()), _rounded(factor * (1 if right is None else others[metric].mean()))
        holds = SIGNS[sign](one, other)
        verdict = "holds" if holds else "does not hold"
        yield Finding(subject, metric, holds, f"{verdict}: {_written(metric, one)} against {_written(metric, other)}")
