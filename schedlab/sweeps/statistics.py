"""Means and paired differences over seeds, point by point."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from schedlab.sweeps.intervals import Method, estimate, paired
from schedlab.sweeps.labels import BASE, CASE, label_text
from sim.base.errors import InputError, suggest


def points(table: pd.DataFrame, axes: Sequence[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Yield each point's labels with its runs, which differ only in their seed, in the table's order."""
    for _, runs in table.groupby(list(axes), sort=False, dropna=False) if axes else [(None, table)]:
        yield {axis: runs[axis].iloc[0] for axis in axes}, runs


def means(table: pd.DataFrame, axes: Sequence[str], metrics: Sequence[str], method: Method) -> pd.DataFrame:
    """Return a row for each point and metric, with the mean over the seeds and its interval."""
    rows = [
        (*labels.values(), metric, *estimate(runs[metric], method)[:4])
        for labels, runs in points(table, axes)
        for metric in metrics
    ]
    return pd.DataFrame(rows, columns=[*axes, "metric", "runs", "mean", "low", "high"])


def differences(
    table: pd.DataFrame, axes: Sequence[str], against: Mapping[str, Any], metrics: Sequence[str], method: Method
) -> pd.DataFrame:
    """Return a row for each point and metric, with its mean difference from the baseline, paired by seed."""
    rows = []
    for labels, runs, baseline in pairs(table, axes, against):
        for metric in metrics:
            both = pd.concat([each.set_index("seed")[metric] for each in (runs, baseline)], axis="columns").dropna()
            own, base = both.to_numpy(dtype=float).T
            found, relative = paired(own, base, method)
            rows.append((*labels.values(), metric, *found, *relative))
    figures = ["pairs", "difference", "low", "high", "p_value", "relative", "relative_low", "relative_high"]
    return pd.DataFrame(rows, columns=[*axes, "metric", *figures])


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


def rows_where(table: pd.DataFrame, axes: Sequence[str], where: Mapping[str, Any] | None) -> pd.DataFrame:
    """Return the rows that a user's `where` chooses."""
    if not isinstance(where, Mapping | None):
        raise InputError(f"where: {where!r:.80} is not a dict; give labels by axis, such as {{'load': 0.8}}")
    return table[matching(table, axes, where or {})]


def _key(labels: Mapping[str, Any], axes: Sequence[str]) -> tuple[Any, ...]:
    return tuple(None if pd.isna(labels[axis]) else labels[axis] for axis in axes)
