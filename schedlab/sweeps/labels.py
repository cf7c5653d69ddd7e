"""The labels that stand for settings' values in a sweep's table and in its messages."""

from collections.abc import Hashable, Mapping
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from schedlab.inputs.policy_loader import label_of
from sim.base.options import Options
from sim.base.plugins import name_of
from sim.cluster.cluster import Cluster
from sim.model.estimator import Estimator
from workloads.workload import Workload

LABEL, CASE = "label", "case"
"""The key that names a case, and the one axis that named cases form."""
BASE = "base"
"""What a case that changes nothing is called."""

_MOST_LISTED = 4
_TABLES_OF_ROWS = ("workload", "cluster", "outages", "reservations", "actions", "carbon", "price")


def describe(labels: Mapping[str, Any]) -> str:
    """Return a point's labels as text, such as `policy=easy, load=0.8`, without those that are missing."""
    return ", ".join(f"{name}={label}" for name, label in labels.items() if not pd.isna(label))


def label_for(name: str, value: Any) -> Any:
    """Return the number or text that stands for this value of the setting `name`."""
    if name == "policy":
        return label_of(value)
    if isinstance(value, bool | None):
        return str(value).lower()
    if isinstance(value, str | Real):
        return value.item() if hasattr(value, "item") else value
    if isinstance(value, Estimator):
        return label_of({"name": "", "estimator": value}).removeprefix(":estimator=").replace("estimator.", "")
    if isinstance(value, Options):
        value = value.model_dump(exclude_defaults=True)
    if isinstance(value, Mapping):
        return ",".join(f"{key}={label_for(key, each)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return _list_label(name, value)
    return _object_label(value)


def _list_label(name: str, values: list[Any] | tuple[Any, ...]) -> str:
    if len(values) > _MOST_LISTED or name in _TABLES_OF_ROWS:
        return "table"
    return "+".join(str(label_for(name, each)) for each in values) or "none"


def _object_label(value: Any) -> Any:
    if isinstance(value, Cluster):
        return f"{len(value.nodes)} nodes, {value.cores} cores"
    if isinstance(value, PathLike):
        return Path(value).name
    if isinstance(value, Workload):
        return value.name
    if isinstance(value, pd.DataFrame):
        return "table"
    return name_of(value)


def label_text(label: Any) -> str:
    """Return a label as text that is the same for 1, 1.0 and "1", which a table does not tell apart."""
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def value_identity(name: str, value: Any) -> Hashable:
    """Return what is equal only for values that are known to mean the same."""
    if isinstance(value, Mapping):
        return frozenset((key, value_identity(key, each)) for key, each in value.items())
    if isinstance(value, list | tuple):
        return tuple(value_identity(name, each) for each in value)
    if isinstance(value, str | PathLike):
        return str(value)
    return label_text(label_for("", value)) if isinstance(value, Real | None) else id(value)
