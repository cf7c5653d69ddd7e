"""A run's state is plain data: a copy made in mid-flight goes on by itself."""

import copy

import pytest

import schedlab as sl
from tests import strategies
from tests.scenarios import seeds, troubled_scenario
from tests.support import assert_same, jobs, starts


@pytest.mark.parametrize("policy", strategies.POLICIES, ids=lambda policy: policy.rpartition("/")[2][:40])
def test_a_copy_and_its_original_both_end_as_a_run_that_was_never_copied(policy):
    for seed in seeds(2):
        settings = troubled_scenario(seed) | {"policy": policy, "mtbf": 90, "repair": 3, "client_mtbf": 900}
        original = sl.Simulation(**settings)
        original.advance(12 + 15 * (seed % 3))
        first, second = copy.deepcopy(original), copy.deepcopy(original)
        expected = sl.run(**settings)
        for simulation in (first, original, second):
            assert_same(simulation.finish(), expected)


def test_processes_that_watch_stay_behind():
    original, seen = sl.Simulation(jobs("submit cores time", A=(0, 1, 10), B=(0, 1, 10)), "fcfs", "1x1"), []
    original.when_ended("B").callbacks.append(seen.append)
    original.advance(5)
    other = copy.deepcopy(original)
    other.submit(runtime=1, cores=1, priority=1)
    assert (starts(other.finish()), seen) == ([0, 11, 10], [])
    assert (starts(original.finish()), len(seen)) == ([0, 10], 1)
