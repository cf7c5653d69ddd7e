"""Allocations as text, against a plain loop over their members."""

from itertools import groupby

from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from sim.cluster.layout import Layout
from sim.cluster.range_text import places


def spans(numbers):
    runs = [[number for _, number in run] for _, run in groupby(enumerate(sorted(numbers)), lambda at: at[1] - at[0])]
    return [(run[0], run[-1]) for run in runs]


def as_text(numbers):
    return " ".join(str(low) if low == high else f"{low}-{high}" for low, high in spans(numbers))


@given(st.lists(st.sets(st.integers(0, 23), min_size=1), max_size=6), st.sampled_from([1, 4]))
def test_cores_and_nodes(allocations, size):
    bounds = [[bound for low, high in spans(cores) for bound in (low, high + 1)] for cores in allocations]
    nodes, cores = places(Layout(sl.Cluster.uniform(24 // size, size)), bounds)
    assert cores.to_pylist() == [as_text(each) for each in allocations]
    assert nodes.to_pylist() == [as_text({core // size for core in each}) for each in allocations]
