"""Takes a study from its points to its table: check them all, run what the store lacks, and store each at once."""

from contextlib import closing
from os import PathLike
from sys import modules
from typing import Any

import pandas as pd
from tqdm import tqdm

from schedlab.atomic_files import as_path
from schedlab.inputs.policy_loader import label_of
from schedlab.results.counters import table_with_zeros
from schedlab.sweeps.fingerprint import code_hash
from schedlab.sweeps.plan import Plan, PreparedPoint, Run
from schedlab.sweeps.statistics import baseline_named
from schedlab.sweeps.store import Store
from schedlab.sweeps.study import Study
from schedlab.sweeps.sweep import Sweep
from schedlab.sweeps.table import figures_in, make_table
from schedlab.sweeps.tally import Tally
from schedlab.sweeps.workers.pools import Pool, open_pool
from schedlab.sweeps.workers.tasks import Task
from sim.base.errors import InputError


def execute_study(
    study: Study,
    out: "str | PathLike[str] | None",
    workers: Any = None,
    dask: Any = None,
    progress: bool = False,
    *,
    checks_first: bool = True,
) -> Sweep:
    """Run what the store in `out` lacks of the study, and return the sweep, which is saved there too.

    With `checks_first`, a point that cannot be set up refuses the whole study before any run starts.
    """
    start_pool = open_pool(workers, dask)
    store = Store(None if out is None else as_path(out))
    store.check()
    store.check_tables()
    plan = Plan(study)
    _check_against(study, plan)
    runs = _distinct_runs(study, plan)
    tally = Tally(runs)
    missing: dict[str, Run] = {}
    for key, run in runs.items():
        stored = store.get(key, study.options.keep)
        if stored is None:
            missing[key] = run
        else:
            tally.add(key, stored)
    if missing:
        with closing(start_pool(plan.inputs)) as pool:
            if checks_first:
                _check_all(study, pool, missing, progress)
            _run_all(study, pool, missing, store, tally, progress)
    table, axes = _table(study, plan, tally)
    warnings = [*study.warnings, *tally.warnings()]
    sweep = Sweep(table, axes, warnings, store, study.options.against, len(runs) - len(missing), study.in_words())
    sweep._shown = _metrics_of(plan)
    points = list(study.points())
    sweep._policies = {
        str(point.labels["policy"]): label_of(point.settings["policy"]) for point in points if "policy" in point.labels
    }
    sweep._points = [point.settings for point in points for _ in study.seeds]
    sweep._save()
    return sweep


def _distinct_runs(study: Study, plan: Plan) -> dict[str, Run]:
    """Return the runs by key. Points that must give the same result share the runs of the first."""
    runs: dict[str, Run] = {}
    for point in plan.points:
        for seed in study.seeds:
            runs.setdefault(point.key(seed), (point, seed))
    return runs


def _run_all(study: Study, pool: Pool, missing: dict[str, Run], store: Store, tally: Tally, progress: bool) -> None:
    """Run the missing runs, and store each as it finishes, so that an interrupted sweep loses none."""
    store.create()
    tasks = ((key, _task(study, *run)) for key, run in missing.items())
    reused = len(tally.rows)
    total = reused + len(missing)
    with tqdm(total=total, initial=reused, unit=" runs", leave=False, disable=_is_hidden(progress)) as bar:
        for key, outcome in pool.outcomes(tasks):
            if outcome.error is None:
                store.put(key, outcome)
            tally.add(key, outcome)
            bar.update()


def _table(study: Study, plan: Plan, tally: Tally) -> tuple[pd.DataFrame, list[str]]:
    """Return the table of runs in the study's order, and the names of its axes."""
    rows, policies = [], []
    for point in plan.points:
        for seed in study.seeds:
            key = point.key(seed)
            rows.append((point.labels, seed, key, tally.rows[key]))
            policies.append(point.policy)
    table, axes = make_table(study.axes, rows)
    metrics = _metrics_of(plan)
    figures = [name for name in figures_in(table, axes) if name not in metrics]
    return table_with_zeros(table, figures, policies), axes


def _metrics_of(plan: Plan) -> list[str]:
    return list(dict.fromkeys(name for point in plan.points for name in point.metrics))


def _is_hidden(progress: bool) -> bool | None:
    """Return tqdm's `disable`. None shows a bar only on a terminal, which a notebook is not."""
    return None if progress and "ipykernel" not in modules else not progress


def _task(study: Study, point: PreparedPoint, seed: int, only_check: bool = False) -> Task:
    keep, time_limit = study.options.keep, study.options.time_limit
    return Task(point.settings, point.inputs, seed, keep, time_limit, code_hash(), only_check, point.covered)


def _check_against(study: Study, plan: Plan) -> None:
    if study.options.against is None:
        return
    labels = pd.DataFrame([point.labels for point in plan.points], columns=study.axes, dtype=object)
    try:
        baseline_named(labels, study.axes, study.options.against)
    except InputError as error:
        raise study.error_at({}, error) from None


def _check_all(study: Study, pool: Pool, missing: dict[str, Run], progress: bool) -> None:
    """Set up a run of each point without starting it. Each window of a trace is a workload of its own."""
    runs: list[Run] = []
    for point, seed in missing.values():
        is_new_point = not runs or point is not runs[-1][0]
        if is_new_point or point.settings.get("replicate") == "windows":
            runs.append((point, seed))
    faults: dict[int, str | None] = {}
    # Once one is at fault, those still out come back, so that it is the first in the study's order that is told.
    tasks = ((at, _task(study, *run, only_check=True)) for at, run in enumerate(runs) if not faults)
    outcomes = pool.outcomes(tasks)
    for at, outcome in tqdm(outcomes, "checking", len(runs), leave=False, delay=2, disable=_is_hidden(progress)):
        if outcome.is_bad_input:
            faults[at] = outcome.error
    if faults:
        first = min(faults)
        point, _ = runs[first]
        raise study.error_at(point.labels, faults[first])
