"""Takes a study from its points to its table: check them all, run what the store lacks, and store each at once."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from sys import intern, modules
from typing import Any

from tqdm import tqdm

from schedlab.atomic_files import as_path
from schedlab.results.counters import table_with_zeros
from schedlab.sweeps.fingerprint import code_hash
from schedlab.sweeps.plan import Plan, PreparedPoint
from schedlab.sweeps.store import Store
from schedlab.sweeps.study import Study, describe
from schedlab.sweeps.sweep import Sweep, figures_in, make_table
from schedlab.sweeps.workers.pools import Pool, open_pool
from schedlab.sweeps.workers.tasks import Outcome, Task
from sim.base.errors import InputError, suggest

Run = tuple[PreparedPoint, int]

_FIGURES = re.compile(r"(?<!\S)\d[\d,.]*|; the first is.*")


def execute_study(
    study: Study, out: "str | PathLike[str] | None", workers: Any = None, dask: Any = None, progress: bool = False
) -> Sweep:
    start_pool, store = open_pool(workers, dask), Store(None if out is None else as_path(out))
    store.check()
    store.check_tables()
    plan = Plan(study)
    _check_against(study, plan)
    runs: dict[str, Run] = {}
    for point in plan.points:
        runs |= {key: (point, seed) for seed in study.seeds if (key := point.key(seed)) not in runs}
    tally = _Tally(runs)
    for key in runs:
        if stored := store.get(key, study.options.keep):
            tally.add(key, stored)
    missing = {key: run for key, run in runs.items() if key not in tally.rows}
    if missing:
        with closing(start_pool(plan.inputs)) as pool:
            _check_all(study, pool, missing, progress)
            store.create()
            with tqdm(
                total=len(runs), initial=len(tally.rows), unit=" runs", leave=False, disable=_is_hidden(progress)
            ) as bar:
                for key, outcome in pool.outcomes((key, _task(study, *run)) for key, run in missing.items()):
                    if outcome.error is None:
                        store.put(key, outcome)
                    tally.add(key, outcome)
                    bar.update()
    rows = (
        (point.labels, seed, key := point.key(seed), tally.rows[key]) for point in plan.points for seed in study.seeds
    )
    table, axes = make_table(study.axes, rows)
    policies = [point.policy for point in plan.points for _ in study.seeds]
    table = table_with_zeros(table, figures_in(table, axes), policies)
    warnings = [*study.warnings, *tally.warnings()]
    sweep = Sweep(table, axes, warnings, store, study.options.against, len(runs) - len(missing), study.in_words())
    sweep._save()
    return sweep


def _is_hidden(progress: bool) -> bool | None:
    """None shows a bar only on a terminal, which a notebook is not."""
    return None if progress and "ipykernel" not in modules else not progress


def _task(study: Study, point: PreparedPoint, seed: int, only_check: bool = False) -> Task:
    keep, time_limit = study.options.keep, study.options.time_limit
    return Task(point.settings, point.inputs, seed, keep, time_limit, code_hash(), only_check, point.covered)


def _check_against(study: Study, plan: Plan) -> None:
    policies = list(dict.fromkeys(str(point.labels["policy"]) for point in plan.points if "policy" in point.labels))
    if (against := study.options.against) is not None and against not in policies:
        raise InputError(
            f"{study.source}against: {against!r} is not among the policies that vary; {suggest(against, policies)}"
        )


def _check_all(study: Study, pool: Pool, missing: dict[str, Run], progress: bool) -> None:
    """Set up a run of each point without starting it. Each window of a trace is a workload of its own."""

    def firsts() -> Iterator[Run]:
        last = None
        for point, seed in missing.values():
            if point is not last or point.settings.get("replicate") == "windows":
                yield (last := point), seed

    runs = list(firsts())
    faults: dict[int, str | None] = {}
    # Once one is at fault, those still out come back, so that it is the first in the study's order that is told.
    tasks = ((at, _task(study, *run, only_check=True)) for at, run in enumerate(runs) if not faults)
    outcomes = pool.outcomes(tasks)
    for at, outcome in tqdm(outcomes, "checking", len(runs), leave=False, delay=2, disable=_is_hidden(progress)):
        if outcome.is_bad_input:
            faults[at] = outcome.error
    if faults:
        raise study.error_at(runs[min(faults)][0].labels, faults[min(faults)])


@dataclass(slots=True)
class _Kind:
    """Warnings that differ only in their figures."""

    first: tuple[int, str]
    """The position and the text of the first in the study's order."""
    runs: int = 0
    are_equal: bool = True


class _Tally:
    def __init__(self, runs: dict[str, Run]) -> None:
        self.rows: dict[str, dict[str, Any] | str] = {}
        """Each run's summary, or why there is none."""
        self._runs = list(runs.values())
        self._positions = {key: at for at, key in enumerate(runs)}
        self._kinds: dict[str, _Kind] = {}

    def add(self, key: str, outcome: Outcome) -> None:
        if outcome.error is not None:
            self.rows[key] = " ".join(outcome.error.splitlines())[:1000]
            return
        self.rows[key] = {intern(name): value for name, value in outcome.summary.items()}
        for pattern, text in {_FIGURES.sub("", text): text for text in reversed(outcome.warnings)}.items():
            kind = self._kinds.setdefault(pattern, _Kind(first := (self._positions[key], text)))
            kind.runs += 1
            kind.are_equal &= text == kind.first[1]
            kind.first = min(kind.first, first)

    def warnings(self) -> list[str]:
        lines = []
        for kind in sorted(self._kinds.values(), key=lambda kind: kind.first):
            (point, seed), text = self._runs[kind.first[0]], kind.first[1]
            example = describe(point.labels | {"seed": seed})
            is_everywhere = kind.are_equal and kind.runs == len(self._runs)
            lines.append(
                text if is_everywhere else f"in {kind.runs:,} of {len(self._runs):,} runs, such as {example}: {text}"
            )
        return lines
