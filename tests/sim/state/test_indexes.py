"""Each structure that makes a run fast, against the slow and plain way to get its answer."""

from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from sim.base import sorted_list
from sim.kernel.releases import Releases
from sim.results.range_sums import sums_from
from sim.state import job_queue, job_table
from tests import strategies
from tests.support import assert_same, jobs, story

seeds = st.integers(0, 10**6)


def crowd(seed, count=150):
    """Far more than 8 cores can keep up with."""
    random = np.random.default_rng(seed)
    rows = zip(*(random.integers(1, high, count) for high in (60, 9, 6)), strict=True)
    table = jobs("submit cores runtime", **{f"j{number}": row for number, row in enumerate(rows)})
    return table.assign(
        walltime=table["runtime"] * random.integers(1, 4, count), priority=random.integers(2, size=count)
    )


@given(st.lists(st.integers(0, 30), min_size=40))
def test_a_sorted_list_in_blocks(toggled):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorted_list, "BLOCK", 2)
        ours, present = sorted_list.SortedList(), set()
        for item in toggled:
            ours.remove(item) if item in present else ours.add(item, -item)
            present ^= {item}
            plain = sorted(present, reverse=True)
            assert list(ours) == list(ours.in_place()) == [ours[at] for at in range(len(plain))] == plain
            assert (ours.front[:1], ours[1:-1], ours[::-2]) == (plain[:1], plain[1:-1], plain[::-2])
            assert item not in present or list(ours.after(item)) == plain[plain.index(item) + 1 :]
        ours.sort_again(lambda item: item)
        assert [ours.remove(item) or item for item in ours] == sorted(present)
        assert (ours.front, list(ours)) == ([], [])


@given(seeds)
def test_the_queue_finds_what_a_scan_finds(seed):
    lengths = []

    def policy(view):
        while True:
            queue = list(view.queue)
            cores, seconds, spare, shortest = (int(view.random.integers(high)) for high in (9, 12, 3, 2))
            found = [job for job in queue if job.cores <= cores and (job.estimate <= seconds or job.cores <= spare)]
            first = min(found, key=lambda job: job.estimate * shortest, default=None)
            assert view.queue.first_within(cores, seconds, spare, bool(shortest)) is first
            assert view.queue.fewest_cores == min((job.cores for job in queue), default=inf)
            lengths.append(len(queue))
            if not (job := first if first and view.fits(first) else next(filter(view.fits, queue), None)):
                return
            view.start(job)

    sl.run(crowd(seed), policy, "8x1")
    assert max(lengths) > job_queue._INDEXED_FROM


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 4), st.integers(1, 20), st.integers(0, 9)), min_size=10))
def test_releases(steps):
    ours, plain = Releases(), set()
    for time, cores, wanted, not_before in steps:
        ours.change(time, -cores if (time, cores) in plain else cores)
        plain ^= {(time, cores)}
        back = [(by, sum(count for at, count in plain if at <= by) - wanted) for by in range(not_before, 10)]
        assert ours.when(wanted, not_before) == next((pair for pair in back if pair[1] >= 0), None)


def test_the_earliest_room():
    seen = []

    def policy(view):
        for job in view.queue:
            view.start(job)
        seen.append([view.earliest_room(cores) for cores in (1, 2, 4, 5, 7)])

    sl.run(jobs("submit cores time", A=(0, 3, 10), B=(0, 2, 20)), policy, "6x1")
    assert seen[0] == [(0, 0), (10, 2), (10, 0), (20, 1), None]


@given(seeds)
def test_sums_with_a_threshold_each(seed):
    random = np.random.default_rng(seed)
    levels, weights, least = (random.integers(0, 12, 30) for _ in range(3))
    first, last = np.sort(random.integers(0, 31, (2, 30)), axis=0)
    plain = [weights[a:b][levels[a:b] >= each].sum() for a, b, each in zip(first, last, least, strict=True)]
    assert list(sums_from(levels, weights, first, last, least)) == plain


def test_small_jobs_get_their_own_reason():
    """One core of 4 is free until 10, and three until 20. Nothing else starts before all are."""

    def policy(view):
        for job in list(view.queue) if view.free_cores == 4 else ():
            if view.fits(job):
                view.start(job)
        view.explain_rest("wide", small="narrow")

    table = jobs("submit cores time", A=(0, 2, 10), B=(0, 1, 20), C=(1, 1, 5), D=(2, 3, 5))
    result = sl.run(table, policy, "4x1")
    assert (story(result, "C"), story(result, "D")) == ([(1, 20, "narrow")], [(2, 10, "wide"), (10, 20, "narrow")])
    assert result.waits.groupby("reason")["seconds"].sum().to_dict() == {"narrow": 29, "wide": 8}


@given(seeds)
def test_a_profile_of_counts_plans_as_a_table_of_seconds_does(seed):
    def policy(view):
        now, waiting = int(view.now), view.queue[:12]
        free = np.full(now + 400, view.free_cores)
        for each in view.running:
            free[int(each.expected_end) :] += each.cores

        def book(job, by=inf):
            length = int(job.estimate)
            start = next(time for time in range(now, len(free)) if free[time : time + length].min() >= job.cores)
            if start > by:
                return None
            free[start : start + length] -= job.cores
            return start

        draft = view.profile()
        slots = [draft.reserve(job, by=now + 25) for job in waiting]
        assert [slot and slot.start for slot in slots] == [book(job, now + 25) for job in waiting]
        profile, slots = view.profile(), list(filter(None, slots))
        profile.reserve_all(slots[1:])
        for slot in slots:
            free[int(slot.start) : int(slot.end)] += slot.job.cores
            assert slot is slots[0] or profile.move_up(slot).start == book(slot.job)
        assert [profile.free_cores(time) for time in range(now, now + 60)] == list(free[now : now + 60])
        for job in filter(view.fits, view.queue):
            view.start(job)

    assert sl.run(crowd(seed, 30), policy, "8x1").summary["completed"] == 30


@given(strategies.clusters(), strategies.workloads(), st.sampled_from(strategies.POLICIES))
def test_the_sizes_of_batches_and_blocks_change_nothing(cluster, workload, policy):
    whole = sl.run(workload, policy, cluster)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(job_table, "BATCH", 2)
        patch.setattr(sorted_list, "BLOCK", 1)
        patch.setattr(job_queue, "_INDEXED_FROM", 1)
        assert_same(sl.run(workload, policy, cluster), whole)


def test_a_policy_may_ask_about_a_job_that_ended_long_ago(monkeypatch):
    monkeypatch.setattr(job_table, "BATCH", 2)
    met, answers = [], set()

    def policy(view):
        for job in view.queue:
            met.append(job)
            view.start(job)
        if view.now > 5:
            answers.add((view.attempts(met[0]), view.attempt(met[0]), len(view.eligible(met[0]))))
            view.annotate(met[0], "asked_at", view.now)

    simulation = sl.Simulation(jobs("submit cores time", **{f"j{n}": (2 * n, 1, 1) for n in range(10)}), policy, "2x1")
    simulation.advance(until=18)
    assert simulation._engine.state.jobs.records[0] is None
    assert (simulation.finish().jobs["asked_at"][0], answers) == (18, {(1, None, 2)})
