"""Copies what can still change in a run, and shares the inputs and the past with the copy."""

from copy import deepcopy
from typing import Any

from sim.engine import Engine
from sim.model.job import Job
from sim.state.archive import SharedList
from sim.state.records import DONE, JobRecord
from sim.state.run_state import RunState

Memo = dict[int, Any]


def copy_of(engine: Engine, replacements: Memo, copies_ended: bool) -> Engine:
    """Return a run that goes on by itself. `replacements` has, by `id`, objects that it gets in the place of others.

    With `copies_ended`, jobs that ended without completing are not shared, since they may be brought back.
    """
    state, jobs = engine.state, engine.state.jobs
    inputs = (state.rules, state.layout, state.layout.cluster, state.layout.nodes, jobs.factory, jobs.table)
    memo: Memo = {id(each): each for each in (*inputs, jobs.workload, *state.archive.lend())} | replacements
    # Most of what these hold is over. What is not, is also to be reached from elsewhere, and is put in afterwards.
    mixed = (state.running.recent, state.health.episodes)
    flat: tuple[Any, ...] = (
        state.waits.changes,
        state.sizes,
        [] if state.power is None else state.power.log,
        jobs.narrowed,
        engine.processes.submitted,
        *state.annotations.values(),
    )
    memo |= {id(each): each.copy() for each in (jobs.records, *mixed, *flat)}
    shared = _share_logs(state, memo)
    later = [] if jobs.keeps_all else engine.arrivals.coming[:-1]
    if later:
        memo[id(engine.arrivals.coming)] = []
    jobs.is_shared = True

    twin = deepcopy(engine, memo)
    if later:
        twin.arrivals.coming.append(deepcopy(engine.arrivals.coming[-1], memo))
    deepcopy(_unreached(state, copies_ended), memo)
    twin.state.jobs.put_back([record.job.row for record in later])
    _put_in_records(state, twin.state, memo)
    for each in mixed:
        memo[id(each)][:] = map(memo.get, map(id, each), each)
    twin.state.archive.shared += [part._replace(owner=memo[id(part.owner)]) for part in shared]
    return twin


def _share_logs(state: RunState, memo: Memo) -> list[SharedList]:
    """Give the copy only the ends of the lists that just grow, and return where their beginnings are."""
    shared = list(state.archive.shared)
    memo[id(state.archive.shared)] = []
    logs: list[tuple[Any, str, int]] = [(state.archive, "wait_causes", 0), (state.pool, "past_holds", 0)]
    logs += [(cohort, "changes", cohort.unsettled(state.agenda.now)) for cohort in state.waits.cohorts.values()]
    for owner, name, kept in logs:
        source = getattr(owner, name)
        length = len(source) - kept
        memo[id(source)] = source[length:]
        if length:
            shared.append(SharedList(owner, name, source, length))
    return shared


def _unreached(state: RunState, copies_ended: bool) -> list[JobRecord]:
    """The records that can still change, although nothing but the job table may refer to them."""
    jobs = state.jobs
    if not (jobs.keeps_all or copies_ended):
        return list(filter(None, map(jobs.records.__getitem__, jobs.made_early)))
    unchanging = ("completed",) if copies_ended else None
    return [
        record
        for record in filter(None, jobs.records)
        if (record.stage is not DONE and (jobs.keeps_all or record.job.row in jobs.made_early))
        or (unchanging and record.stage is DONE and record.state not in unchanging)
    ]


def _put_in_records(state: RunState, twin: RunState, memo: Memo) -> None:
    """Give every job that has been copied a record of its own in the copy's table."""
    records = state.jobs.records
    # `deepcopy` lists there all that it has copied, and the list grows during this loop.
    for original in memo[id(memo)]:
        if type(original) is Job and original.row < len(records):
            record = records[original.row]
            if record is not None and record.job is original:
                twin.jobs.restore(deepcopy(record, memo))
