"""Reads a study's inputs once, and makes of each point something that a worker anywhere can run."""

import hashlib
import sys
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress
from os import PathLike
from threading import Lock
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from schedlab.inputs.policy_loader import LoadedPolicy, make_policy
from schedlab.inputs.settings import Settings
from schedlab.results.counters import policy_identity
from schedlab.sweeps.fingerprint import Fingerprint, code_hash, is_namespace
from schedlab.sweeps.sources import Sources
from schedlab.sweeps.study import Point, Study
from sim.base.errors import InputError
from workloads.schema.workflows import WORKFLOWS
from workloads.site.clusters import read_cluster
from workloads.site.events import OUTAGES, USER_ACTIONS, load_outages
from workloads.synthetic.generators import is_generated
from workloads.tabular.delimited import load_table
from workloads.workload import read_workload

_TABLES = {"actions": USER_ACTIONS, "workflows": WORKFLOWS}
_PICKLING = Lock()
"""The list of modules that cloudpickle sends whole is shared by all threads."""


class _Input(NamedTuple):
    """A workload, policy or other input that has been read."""

    name: str
    fingerprint: str
    covered: frozenset[str] | None
    policy: Hashable
    source: object
    """It is kept, so that its id is not given to another."""


class PreparedPoint(NamedTuple):
    labels: dict[str, Any]
    settings: dict[str, Any]
    """The small ones."""
    inputs: dict[str, str]
    """The large ones, by their name in `Plan.inputs`."""
    fingerprint: str
    covered: frozenset[str] | None
    """As in `Task`."""
    policy: Hashable
    """It is equal for points that have one policy, whatever its options."""

    def key(self, seed: int) -> str:
        """Equal only for runs that must give the same result."""
        return hashlib.sha256(f"{self.fingerprint} {seed}".encode()).hexdigest()[:32]


class Plan:
    def __init__(self, study: Study) -> None:
        self.inputs: dict[str, bytes] = {}
        """Pickled, to be sent to each worker once. They are never stored."""
        self._read: dict[Hashable, _Input] = {}
        self._sources = Sources()
        self.points: list[PreparedPoint] = []
        for point in study.points():
            try:
                self.points.append(self._prepare(point))
            except InputError as error:
                raise study.error_at(point.labels, error) from None

    def _prepare(self, point: Point) -> PreparedPoint:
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
        parts = [code_hash(), np.__version__, values, *(f"{name} {each.fingerprint}" for name, each in read.items())]
        fingerprint = hashlib.sha256("\n".join(parts).encode()).hexdigest()
        inputs, policy = {name: each.name for name, each in read.items()}, read["policy"]
        return PreparedPoint(point.labels, small, inputs, fingerprint, policy.covered, policy.policy)

    def _input(self, kind: Hashable, source: Any, read: Callable[[Any], tuple[object, object]]) -> _Input:
        if (key := (kind, _identity(source))) not in self._read:
            thing, content = read(source)
            fingerprint = Fingerprint(content, sources=self._sources)
            pickled = _pickled(thing, fingerprint)
            self.inputs[name := hashlib.sha256(pickled).hexdigest()] = pickled
            covered = fingerprint.files if fingerprint.has_own_code else None
            policy = policy_identity(thing.described) if isinstance(thing, LoadedPolicy) else None
            self._read[key] = _Input(name, fingerprint.text, covered, policy, source)
        return self._read[key]


def _identity(source: Any) -> Hashable:
    if isinstance(source, dict):
        return tuple((name, _identity(value)) for name, value in source.items())
    return repr(source) if isinstance(source, str | PathLike | int | float | None) else id(source)


def _policy(choice: Any) -> tuple[object, object]:
    loaded = LoadedPolicy(*make_policy(choice))
    return loaded, loaded


def _workload(source: Any, chosen: Settings) -> tuple[object, object]:
    workload = read_workload(source, format=chosen.format, columns=chosen.columns, strict=chosen.strict)
    return workload, (
        workload.jobs,
        workload.workflows,
        workload.header,
        str((workload.origin, workload._zone)),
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
    own = fingerprint.own_modules
    namespaces = tuple(f"{name}." for name, module in own.items() if is_namespace(module))
    if namespaces:
        with suppress(InputError):
            return _pickled_with(thing, own)
    # Where such a package cannot travel, the workers import it, and the key covers its files too.
    return _pickled_with(thing, {name: each for name, each in own.items() if not f"{name}.".startswith(namespaces)})


def _pickled_with(thing: object, modules: dict[str, ModuleType]) -> bytes:
    with _PICKLING, ExitStack() as registered:
        for name in modules.keys() - cloudpickle.list_registry_pickle_by_value():
            if name in sys.modules:
                cloudpickle.register_pickle_by_value(modules[name])
                registered.callback(cloudpickle.unregister_pickle_by_value, modules[name])
        try:
            pickled: bytes = cloudpickle.dumps(thing)
        except Exception as error:
            raise InputError(
                f"the policy cannot be sent to a worker ({error}); make such state in its setup()"
            ) from None
    return pickled
