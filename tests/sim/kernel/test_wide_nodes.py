"""A node's cores are bits in 64-bit words. Nodes with hundreds of cores must behave as small ones do."""

from random import Random

import pytest

import schedlab as sl
from schedlab.policy_checks import invariants
from schedlab.policy_checks.scenarios import contended_scenario
from tests.scenarios import seeds
from tests.support import assert_same, starts


def widened(scenario, factor):
    return {
        name: [row | {"cores": row["cores"] * factor} if "cores" in row else row for row in rows]
        for name, rows in scenario.items()
    }


@pytest.mark.parametrize("seed", seeds(10))
def test_the_search_by_bits_places_jobs_as_the_search_by_ranges_does(seed):
    """A list of nodes in order of preference is searched by ranges of cores."""

    def by_bits(view):
        for job in filter(view.fits, view.queue):
            view.start(job)

    def by_ranges(view):
        nodes = list(range(len(view.cluster.nodes)))
        for job in view.queue:
            if view.fits(job, among=nodes):
                view.start(job, among=nodes)

    random = Random(seed)
    scenario = widened(contended_scenario(random), random.choice([16, 37, 64]))
    for job in scenario["workload"]:
        job |= {"cores": job["cores"] - random.randrange(16)} if "cores" in job else {}
    assert_same(sl.run(policy=by_bits, **scenario), sl.run(policy=by_ranges, **scenario))


@pytest.mark.parametrize("seed", seeds(10))
@pytest.mark.parametrize("policy", ["easy", "conservative", "slurm"])
def test_more_cores_for_every_node_and_job_change_no_start(policy, seed):
    """Each job is kept to one node, since memory is shared out among several by the core."""
    scenario = contended_scenario(Random(seed))
    for job in scenario["workload"]:
        job |= {"node_count": 1} if "cores" in job else {}
    wide = sl.run(policy=policy, **widened(scenario, [16, 37, 64][seed % 3]))
    invariants.check(wide)
    assert starts(wide) == starts(sl.run(policy=policy, **scenario))
    assert wide.summary["max_wait"] > 0
