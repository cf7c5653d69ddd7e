"""Reads a study's inputs once, and makes of each point something that a worker anywhere can run."""

import hashlib
from collections.abc import Callable, Hashable
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from schedlab.inputs.policy_loader import LoadedPolicy, make_policy
from schedlab.inputs.settings import CODE, Settings
from schedlab.results.counters import policy_identity
from schedlab.sweeps.fingerprint import Fingerprint, code_hash
from schedlab.sweeps.pickling import pickle_input
from schedlab.sweeps.sources import Sources
from schedlab.sweeps.study import Point, Study
from sim.base.errors import InputError
from sim.model.series import SIGNALS
from workloads.schema.workflows import WORKFLOWS
from workloads.site.clusters import read_cluster
from workloads.site.events import OUTAGES, USER_ACTIONS, load_outages
from workloads.site.grid import TIMES, as_constant, load_series
from workloads.site.reservations import RESERVATIONS, load_reservations
from workloads.synthetic.generators import is_generated
from workloads.tabular.delimited import load_table
from workloads.workload import read_log

_Reader = Callable[[Any], tuple[object, object]]
"""Reads an input, and returns it with the content that its fingerprint is taken of."""

_TABLES = {"actions": USER_ACTIONS, "workflows": WORKFLOWS}


class _Input(NamedTuple):
    """Stands for a workload, policy or other input that has been read."""

    name: str
    fingerprint: str
    covered: frozenset[str] | None
    policy: Hashable
    source: object
    """It is kept, so that its id is not given to another."""


class PreparedPoint(NamedTuple):
    """Holds a point whose inputs have been read, in a form that a worker anywhere can run."""

    labels: dict[str, Any]
    settings: dict[str, Any]
    """The settings that are small enough to go with each task."""
    inputs: dict[str, str]
    """The other settings, each as its name in `Plan.inputs`."""
    fingerprint: str
    covered: frozenset[str] | None
    """The digests of the user's files that the key covers, as in `Task`."""
    policy: Hashable
    """It is equal for points that have one policy, whatever its options."""
    metrics: tuple[str, ...] = ()

    def key(self, seed: int) -> str:
        """Return the key in the store of the run with this seed. Only runs with the same result share one."""
        return hashlib.sha256(f"{self.fingerprint} {seed}".encode()).hexdigest()[:32]


Run = tuple[PreparedPoint, int]
"""A point and a seed."""


class Plan:
    """Holds a study's prepared points, and the inputs that they share."""

    def __init__(self, study: Study) -> None:
        """Validate each point, and read each distinct input once."""
        self.inputs: dict[str, bytes] = {}
        """The pickled inputs, which are sent to each worker once. They are never stored."""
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
        readers = _readers(chosen)
        columns = str([chosen.columns, chosen.cluster_columns, chosen.outage_columns])
        how_read = (chosen.format, chosen.strict, chosen.now is None, columns)
        # Code is known by what named it, since each point loads a file's anew.
        sources = {name: point.settings[name] if name in CODE[1:] else getattr(chosen, name) for name in readers}
        read = {name: self._input((name, how_read), sources[name], reader) for name, reader in readers.items()}
        # A setting that is given wins over a native one, even at its default.
        small = {name: getattr(chosen, name) for name in sorted(chosen.model_fields_set - read.keys())}
        values = chosen.model_dump_json(include=set(small)) + ",".join(small)
        parts = [code_hash(), np.__version__, values, *(f"{name} {each.fingerprint}" for name, each in read.items())]
        fingerprint = hashlib.sha256("\n".join(parts).encode()).hexdigest()
        inputs, policy = {name: each.name for name, each in read.items()}, read["policy"]
        own_code = [files for name in CODE if name in read and (files := read[name].covered) is not None]
        covered = frozenset[str]().union(*own_code) if own_code else None
        return PreparedPoint(point.labels, small, inputs, fingerprint, covered, policy.policy, tuple(chosen.metrics))

    def _input(self, kind: Hashable, source: Any, read: _Reader) -> _Input:
        """Return an input, which is read, hashed and pickled only the first time."""
        key = (kind, _identity(source))
        if key not in self._read:
            thing, content = read(source)
            fingerprint = Fingerprint(content, sources=self._sources)
            pickled = pickle_input(thing, fingerprint)
            name = hashlib.sha256(pickled).hexdigest()
            self.inputs[name] = pickled
            covered = fingerprint.files if fingerprint.has_own_code else None
            policy = policy_identity(thing.described) if isinstance(thing, LoadedPolicy) else None
            self._read[key] = _Input(name, fingerprint.text, covered, policy, source)
        return self._read[key]


def _readers(chosen: Settings) -> dict[str, _Reader]:
    """Return a reader for each input that all seeds share. A generated workload is made by each run itself."""
    readers: dict[str, _Reader] = {"policy": _policy}
    for name in CODE[1:]:
        if getattr(chosen, name):
            readers[name] = partial(_as_it_is, getattr(chosen, name))
    depends_on_seed = isinstance(chosen.workload, str) and (chosen.workload == "demo" or is_generated(chosen.workload))
    if not depends_on_seed:
        readers["workload"] = partial(_workload, chosen=chosen)
    if chosen.cluster is not None:
        readers["cluster"] = partial(_cluster, chosen=chosen)
    if chosen.outages is not None:
        readers["outages"] = lambda source: _table(load_outages(source, chosen.outage_columns), OUTAGES)
    if chosen.reservations is not None:
        readers["reservations"] = lambda source: _table(load_reservations(source), RESERVATIONS)
    for name in SIGNALS:
        if getattr(chosen, name) is not None and as_constant(getattr(chosen, name)) is None:
            readers[name] = lambda source: _table(load_series(source), TIMES)
    for name, schema in _TABLES.items():
        if getattr(chosen, name) is not None:
            readers[name] = partial(_table, schema=schema)
    return readers


def _identity(source: Any) -> Hashable:
    if isinstance(source, dict):
        return tuple((name, _identity(value)) for name, value in source.items())
    return repr(source) if isinstance(source, str | PathLike | int | float | None) else id(source)


def _as_it_is(code: object, _: object) -> tuple[object, object]:
    return code, code


def _policy(choice: Any) -> tuple[object, object]:
    loaded = LoadedPolicy(*make_policy(choice))
    return loaded, loaded


def _workload(source: Any, chosen: Settings) -> tuple[object, object]:
    workload = read_log(source, chosen.format, chosen.columns, chosen.strict, 0, None, None, chosen.now is not None)
    return workload, (
        workload.jobs,
        workload.workflows,
        workload.header,
        str((workload.origin, workload._zone)),
        workload.report.findings(),
    )


def _cluster(source: Any, chosen: Settings) -> tuple[object, object]:
    site = read_cluster(source, chosen.cluster_columns)
    reservations = None if site.reservations is None else _table(site.reservations, RESERVATIONS)[1]
    return site, (site.content(), repr(site.findings), reservations)


def _table(source: Any, schema: Any) -> tuple[object, object]:
    table = load_table(source, schema)
    return table, (table.cells, table.units, table.from_spreadsheet, table.points_may_group, table.is_foreign)
