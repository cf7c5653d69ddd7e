"""The setting add_nodes, which must equal an edit of the cluster's file."""

import pytest

import schedlab as sl
from schedlab.reports.recipe import recipe
from tests.support import assert_same, jobs, outages, starts

CONF = """NodeName=n[{}] CPUs=4 RealMemory=64 Weight=5 Feature=old
NodeName=g[{}] CPUs=8 RealMemory=64 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES MaxTime=5
PartitionName=gpu Nodes=g[{}] PriorityTier=2
"""
WORKLOAD = jobs("submit cores runtime", **{f"j{at}": (at, 4 + at % 5, 100 * at) for at in range(1, 12)})


def conf(file, small, large):
    return file(f"{small} {large}.conf", CONF.format(small, large, large))


@pytest.mark.parametrize(
    ("change", "small", "large"),
    [("n=2", "08-11", "1-2"), ("old=1,gpu=-1", "08-10", "1"), ({"g1": 1, "n09": -1}, "08", "1-3"), ("n=0", "08-09", "1-2")],
)  # fmt: skip
def test_it_equals_an_edit_of_the_file(file, change, small, large):
    changed = sl.run(WORKLOAD, "slurm", conf(file, "08-09", "1-2"), add_nodes=change)
    edited = sl.run(WORKLOAD, "slurm", conf(file, small, large))
    assert (changed.cluster, changed.settings["policy"]) == (edited.cluster, edited.settings["policy"])
    assert_same(changed, edited)


def test_the_log_and_the_load_keep_their_cluster():
    workload = jobs("submit cores runtime recorded_start", A=(0, 4, 100, 0), B=(50, 4, 100, 100))
    result = sl.run(workload, "fcfs", "1x4", add_nodes=1)
    assert (starts(result), result.summary["recorded_utilization"]) == ([0, 50], 1)
    submits = [sl.run(workload, "fcfs", "1x4", load=0.5, add_nodes=count).jobs["submit"].tolist() for count in (0, 3)]
    assert submits[0] == submits[1]
    assert "cluster='1x4'" in recipe([result])
    assert "add_nodes={'all': 1}" in recipe([result])


def test_outages_follow_their_nodes(file):
    listed = outages(("n09", 1, 2), ("gpu", 3, 4), (2, 5, 6))
    result = sl.run(WORKLOAD, "fcfs", conf(file, "08-09", "1-2"), add_nodes="n=-1,g=1", outages=listed)
    assert result.outages[["node", "down"]].to_numpy().tolist() == [["g1", 3], ["g2", 3], ["g3", 3], ["g1", 5]]


def test_a_kind_of_several_sizes_is_warned_of(file):
    result = sl.run(WORKLOAD, "fcfs", conf(file, "1", "1"), add_nodes="main=1")
    assert "the nodes of main differ, and the new ones are like g1" in result.warnings[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [("x=1", "no node, group or partition is named 'x'"), ("n=-3", "n has 2 nodes"), ("n=-2", "no node would be left"),
     ("n=2000000", "over the limit"), ("n=many", "add_nodes"), ("n", "add_nodes")],
)  # fmt: skip
def test_refusals(change, message):
    with pytest.raises(sl.InputError, match=message):
        sl.run(WORKLOAD, "fcfs", "2x8", add_nodes=change)
