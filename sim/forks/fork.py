"""Forks a run, and gives the fork its own policy or seed."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from sim.api.scheduler import Scheduler
from sim.base.errors import InputError
from sim.cluster.demand import demand_for
from sim.cluster.layout import Layout
from sim.engine import Engine, layout_for, splitter_for
from sim.forks.copying import copy_of
from sim.model.choices import Choices
from sim.model.columns import numbers
from sim.model.job import update_job
from sim.state.demand_set import DemandSet
from sim.state.job_factory import JobFactory
from sim.state.job_table import JobTable
from sim.state.past import Past
from sim.state.records import DONE
from sim.state.run_state import RunState


def fork(engine: Engine, policy: tuple[Scheduler, Choices] | None, seed: int | None) -> Engine:
    """Return a copy of the run as it is now, under this policy and seed from now on if they are given."""
    state = engine.state
    if state.deciding:
        raise InputError("fork: the policy is deciding; fork between decisions, such as after step()")
    if engine.processes.alive:
        raise InputError(
            "fork: a process that was started by process() has not returned, and a SimPy process cannot be copied; "
            "fork before it starts or after it returns"
        )
    may_reopen = engine.scheduler.requeues_ended_jobs() or (policy is not None and policy[0].requeues_ended_jobs())
    layout = state.layout if policy is None else _layout_under(engine, *policy)
    twin = copy_of(engine, {id(state.layout): layout}, may_reopen)
    is_reseeded = seed is not None and seed != state.seed
    if is_reseeded or policy is not None:
        twin.env._catch_up()
    if seed is not None and is_reseeded:
        twin.state.seed = seed
        for subscriber in twin.state.signals.reseeded:
            subscriber()
        twin.view._reseed()
    if policy is not None:
        _switch(twin, *policy, has_new_layout=layout is not state.layout)
    return twin


def _layout_under(engine: Engine, scheduler: Scheduler, choices: Choices) -> Layout:
    """The layout that another policy needs, once it is clear that the policy can take over."""
    state, old = engine.state, engine.state.layout
    if state.rules.reservations and choices.follows_reservations != engine.choices.follows_reservations:
        raise InputError(
            f"fork: only one of {state.label} and {choices.label} has advance reservations; give them as outages"
        )
    layout = layout_for(state.jobs.workload, old.cluster, choices)
    if (layout.placement, layout.kinds) == (old.placement, old.kinds):
        layout = old
    splitter = splitter_for(layout, scheduler, choices)
    if splitter or engine.processes.splitter:
        jobs = state.jobs
        whole = JobTable(JobFactory(jobs.workload, layout, state.rules, scheduler.priority_when_missing()))
        counts = np.ones(jobs.job_count, int)
        if splitter:
            submitted = map(splitter.count, whole.records_for(engine.processes.submitted))
            counts = np.array([*splitter.count_all(jobs.workload, whole.all()), *submitted], int)
        if not np.array_equal(counts, np.bincount(jobs.source)):
            raise InputError(
                f"fork: {state.label} and {choices.label} split jobs into different tasks, which cannot change during "
                "a run; use jobs that each fit one node"
            )
    return layout


def _switch(engine: Engine, scheduler: Scheduler, choices: Choices, has_new_layout: bool) -> None:
    state, jobs = engine.state, engine.state.jobs
    old_priority, priority = engine.scheduler.priority_when_missing(), scheduler.priority_when_missing()
    if has_new_layout or priority != old_priority:
        jobs.factory = JobFactory(jobs.table, state.layout, state.rules, priority)
    # What the last policy has restricted jobs to goes with it.
    jobs.narrowed.clear()
    state.demands = DemandSet(state.layout, jobs.factory.demands)
    engine.takeover.dismiss()
    given = numbers(jobs.table, "priority") if priority != old_priority else None
    for record in filter(None, jobs.records):
        if record.stage is DONE and (record.state == "completed" or not scheduler.requeues_ended_jobs()):
            continue
        record.demand = demand_for(state.layout, record.demand.arguments)
        state.demands.add(record.demand)
        job = record.job
        if given is not None and job.priority == old_priority and _has_no_priority(engine, given, job.row):
            update_job(job, "priority", priority)
    engine.scheduler, engine.choices = scheduler, choices
    engine.processes.splitter = splitter_for(state.layout, scheduler, choices)
    engine.takeover.install(scheduler, choices, cache(partial(_past_of, state)))


def _has_no_priority(engine: Engine, given: NDArray[np.float64], row: int) -> bool:
    jobs = engine.state.jobs
    if row < len(given):
        return bool(np.isnan(given[row]))
    return "priority" not in engine.processes.submitted[jobs.source[row] - len(jobs.workload)]


def _past_of(state: RunState) -> Past:
    archive, now = state.archive, state.agenda.now
    columns = {"row": "row", "start": "start", "end": "end", "cores": "count"}
    archived = pd.DataFrame({name: archive.attempts[field] for name, field in columns.items()})
    archived["is_completed"] = pc.equal(archive.attempt_texts["outcome"], "completed").to_numpy()
    recent = [
        (
            each.record.job.row,
            each.start,
            now if each.end is None else each.end,
            each.count,
            each.outcome == "completed",
        )
        for each in state.running.recent
    ]
    attempts = pd.concat([archived, pd.DataFrame(recent, columns=archived.columns).astype(archived.dtypes)])
    return Past(state.jobs, attempts, now)
