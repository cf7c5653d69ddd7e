"""Means and paired differences over seeds, with Student's confidence intervals."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from schedlab.sweeps.labels import BASE, CASE, label_text
from sim.base.errors import InputError, suggest


class Estimate(NamedTuple):
    """Holds a mean with its confidence interval."""

    runs: int
    mean: float
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan
    """The two-sided p-value of the hypothesis that the mean is 0."""


def estimate(values: Any, confidence: float) -> Estimate:
    """Return the mean of the known values. If all are the same they tell nothing of the spread, and get no interval."""
    known = np.asarray(values, dtype=float)
    known = known[~np.isnan(known)]
    if not len(known):
        return Estimate(0, np.nan)
    if np.ptp(known) <= 1e-12 * np.abs(known).max():
        return Estimate(len(known), float(known[0]))
    # Student's distribution, without the seconds that scipy.stats takes to import.
    from scipy.special import stdtr, stdtrit

    mean, error, freedom = float(known.mean()), float(known.std(ddof=1) / np.sqrt(len(known))), len(known) - 1
    half = error * float(stdtrit(freedom, (1 + confidence) / 2))
    return Estimate(len(known), mean, mean - half, mean + half, float(2 * stdtr(freedom, -abs(mean) / error)))


def points(table: pd.DataFrame, axes: Sequence[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Yield each point's labels with its runs, which differ only in their seed, in the table's order."""
    for _, runs in table.groupby(list(axes), sort=False, dropna=False) if axes else [(None, table)]:
        yield {axis: runs[axis].iloc[0] for axis in axes}, runs


def means(table: pd.DataFrame, axes: Sequence[str], metrics: Sequence[str], confidence: float) -> pd.DataFrame:
    """Return a row for each point and metric, with the mean over the seeds and its interval."""
    rows = [
        (*labels.values(), metric, *estimate(runs[metric], confidence)[:4])
        for labels, runs in points(table, axes)
        for metric in metrics
    ]
    return pd.DataFrame(rows, columns=[*axes, "metric", "runs", "mean", "low", "high"])


def differences(
    table: pd.DataFrame, axes: Sequence[str], against: Mapping[str, Any], metrics: Sequence[str], confidence: float
) -> pd.DataFrame:
    """Return a row for each point and metric, with its mean difference from the baseline, paired by seed."""
    rows = []
    for labels, runs, baseline in pairs(table, axes, against):
        for metric in metrics:
            both = pd.concat([each.set_index("seed")[metric] for each in (runs, baseline)], axis="columns").dropna()
            own, base = both.to_numpy(dtype=float).T
            found = estimate(own - base, confidence)
            relative = found.mean / abs(base.mean()) if len(base) and base.mean() else np.nan
            rows.append((*labels.values(), metric, *found, relative))
    return pd.DataFrame(rows, columns=[*axes, "metric", "pairs", "difference", "low", "high", "p_value", "relative"])


def pairs(
    table: pd.DataFrame, axes: Sequence[str], against: Mapping[str, Any]
) -> Iterator[tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]]:
    """Yield each other point's labels and runs, with the runs of the baseline that agrees on the remaining axes."""
    is_baseline = matching(table, axes, against)
    baselines = table[is_baseline]
    # An option that only some policies have does not keep them from being compared.
    shared = [
        axis
        for axis in axes
        if axis not in against and not (axis.startswith("policy.") and baselines[axis].isna().all())
    ]
    by_rest = {_key(labels, shared): runs for labels, runs in points(baselines, shared)}
    for labels, runs in points(table[~is_baseline], axes):
        yield labels, runs, by_rest.get(_key(labels, shared), baselines[:0])


def baseline_named(table: pd.DataFrame, axes: Sequence[str], name: str) -> dict[str, Any]:
    """Return the labels by axis that a name stands for: a policy's or a case's label, any other, or `axis=label`."""
    labels = {axis: table[axis].dropna().unique().tolist() for axis in axes}
    found = [
        (axis, label)
        for axis in axes
        for label in labels[axis]
        if name.removeprefix(f"{axis}=").removeprefix(f"{axis.removesuffix('_setting')}=")
        in (str(label), label_text(label))
    ]
    found = [(axis, label) for axis, label in found if axis in ("policy", CASE)][:1] or found
    if len(found) == 1:
        return dict(found)
    if found:
        raise InputError(f"against: several axes have the label {name!r}; write such as {found[0][0]}={name}")
    unset = [axis for axis in axes if table[axis].isna().any()]
    if name == BASE and unset and table[unset].isna().all(axis="columns").any():
        return dict.fromkeys(unset)
    known = [label_text(label) for axis in axes for label in labels[axis]]
    raise InputError(f"against: {name!r} is not among the policies, cases or values that vary; {suggest(name, known)}")


def matching(table: pd.DataFrame, axes: Sequence[str], labels: Mapping[str, Any]) -> "pd.Series[bool]":
    """Tell for each row whether it has these labels, and refuse labels that no row has."""
    chosen = pd.Series(True, index=table.index)
    for axis, label in labels.items():
        if axis not in axes:
            raise InputError(f"{axis} does not vary in this sweep; {suggest(str(axis), axes)}")
        if not pd.api.types.is_scalar(label):
            raise InputError(f"{axis}: {label!r:.80} is not a label; give one that the sweep's table shows")
        if isinstance(label, str):
            label = label.encode(errors="backslashreplace").decode()
        is_equal = (table[axis] == label) | (table[axis].astype(str) == str(label))
        chosen &= table[axis].isna() if label is None else is_equal.fillna(False).astype(bool)
        if not chosen.any():
            raise InputError(
                f"no run has {axis}={label}; {suggest(str(label), map(str, table[axis].dropna().unique()))}"
            )
    return chosen


def _key(labels: Mapping[str, Any], axes: Sequence[str]) -> tuple[Any, ...]:
    return tuple(None if pd.isna(labels[axis]) else labels[axis] for axis in axes)
