"""Reads a study's inputs once, and makes of each point something that a worker anywhere can run."""

import hashlib
from collections.abc import Callable, Hashable
from os import PathLike
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from schedlab.policy_loader import Made, make_policy
from schedlab.settings import Settings
from schedlab.sweeps.fingerprint import Fingerprint, product
from schedlab.sweeps.study import Point, Study
from sim.errors import InputError
from workloads.clusters import read_cluster
from workloads.delimited import load_table
from workloads.events import OUTAGES, USER_ACTIONS, load_outages
from workloads.generators import is_generated
from workloads.groups import WORKFLOWS
from workloads.workload import read_workload

_TABLES = {"actions": USER_ACTIONS, "workflows": WORKFLOWS}


class Packed(NamedTuple):
    labels: dict[str, Any]
    settings: dict[str, Any]
    """The small ones."""
    inputs: dict[str, str]
    """The large ones, by their name in `Plan.inputs`."""
    fingerprint: str

    def key(self, seed: int) -> str:
        """Equal only for runs that must give the same result."""
        return hashlib.sha256(f"{self.fingerprint} {seed}".encode()).hexdigest()[:32]


class Plan:
    def __init__(self, study: Study) -> None:
        self.inputs: dict[str, bytes] = {}
        """Pickled, to be sent to each worker once. They are never stored."""
        self._read: dict[Hashable, tuple[str, str, object]] = {}
        self.points: list[Packed] = []
        for point in study.points():
            try:
                self.points.append(self._pack(point))
            except InputError as error:
                raise study.fault(point.labels, error) from None

    def _pack(self, point: Point) -> Packed:
        chosen = Settings(**point.settings)
        readers: dict[str, Callable[[Any], tuple[object, object]]] = {"policy": _policy}
        if not (isinstance(chosen.workload, str) and (chosen.workload == "demo" or is_generated(chosen.workload))):
            readers["workload"] = lambda source: _workload(source, chosen)
        if chosen.cluster is not None:
            readers["cluster"] = lambda source: _cluster(source, chosen)
        if chosen.outages is not None:
            readers["outages"] = lambda source: _table(load_outages(source, chosen.outage_columns), OUTAGES)
        for name, schema in _TABLES.items():
            if getattr(chosen, name) is not None:
                readers[name] = lambda source, schema=schema: _table(source, schema)  # type: ignore[misc]
        how_read = (chosen.format, chosen.strict, str([chosen.columns, chosen.cluster_columns, chosen.outage_columns]))
        read = {name: self._input((name, how_read), getattr(chosen, name), reader) for name, reader in readers.items()}
        # A setting that is given wins over a native one, even at its default.
        small = {name: getattr(chosen, name) for name in sorted(chosen.model_fields_set - read.keys())}
        values = chosen.model_dump_json(include=set(small)) + ",".join(small)
        parts = [product(), np.__version__, values, *(f"{name} {content}" for name, (_, content) in read.items())]
        fingerprint = hashlib.sha256("\n".join(parts).encode()).hexdigest()
        return Packed(point.labels, small, {name: each for name, (each, _) in read.items()}, fingerprint)

    def _input(self, kind: Hashable, source: Any, read: Callable[[Any], tuple[object, object]]) -> tuple[str, str]:
        """Its name, and the fingerprint of what counts in it."""
        if (key := (kind, _identity(source))) not in self._read:
            thing, content = read(source)
            fingerprint = Fingerprint(content)
            pickled = _pickled(thing, fingerprint)
            self.inputs[name := hashlib.sha256(pickled).hexdigest()] = pickled
            self._read[key] = (name, fingerprint.text, source)
        return self._read[key][:2]


def _identity(source: Any) -> Hashable:
    if isinstance(source, dict):
        return tuple((name, _identity(value)) for name, value in source.items())
    return repr(source) if isinstance(source, str | PathLike | int | float | None) else id(source)


def _policy(choice: Any) -> tuple[object, object]:
    made = Made(*make_policy(choice))
    return made, made


def _workload(source: Any, chosen: Settings) -> tuple[object, object]:
    workload = read_workload(source, format=chosen.format, columns=chosen.columns, strict=chosen.strict)
    return workload, (
        workload.jobs,
        workload.workflows,
        workload.header,
        str(workload.origin),
        workload.report.findings(),
    )


def _cluster(source: Any, chosen: Settings) -> tuple[object, object]:
    site = read_cluster(source, chosen.cluster_columns)
    return site, repr((site.cluster.nodes, *site[1:]))


def _table(source: Any, schema: Any) -> tuple[object, object]:
    table = load_table(source, schema)
    return table, (table.cells, table.units, table.from_spreadsheet, table.points_may_group, table.is_foreign)


def _pickled(thing: object, fingerprint: Fingerprint) -> bytes:
    """The user's own code travels whole, so that a worker runs just what was hashed and needs no file of it."""
    modules = [
        module
        for name, module in fingerprint.own_modules.items()
        if name not in cloudpickle.list_registry_pickle_by_value()
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickled: bytes = cloudpickle.dumps(thing)
    except Exception as error:
        raise InputError(f"the policy cannot be sent to a worker ({error}); make such state in its setup()") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return pickled
