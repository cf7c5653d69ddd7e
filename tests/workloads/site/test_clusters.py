import pandas as pd
import pytest
from hypothesis import given

import schedlab as sl
from tests import strategies
from workloads.site.clusters import nodes_table, read_cluster


@pytest.mark.parametrize("shape", ["3x2", " 3 X 2", "3\u00d72"])
def test_shapes(shape):
    assert read_cluster(shape)[0].nodes == (sl.Node("n0", 2), sl.Node("n1", 2), sl.Node("n2", 2))


def test_a_table_of_nodes(tmp_path):
    (path := tmp_path / "n.csv").write_text(
        "Name;Count;Cores;Memory;Speed;Groups;Sped\ncpu;2;4;1GB;1,5;a b;\nbig;;8;;;;\n"
    )
    cluster, notes, *_ = read_cluster(path)
    alike = {"memory": 2**30, "speed": 1.5, "groups": ("a", "b")}
    assert cluster.nodes == (sl.Node("cpu0", 4, **alike), sl.Node("cpu1", 4, **alike), sl.Node("big", 8))
    assert "'Sped' is not used; did you mean 'speed'" in notes[0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("0x4", "from 1 to 1,000,000 nodes"),
        ("9999999999x4", "from 1 to 1,000,000 nodes"),
        ("4x0", "cores is 0"),
        ("4by4", "write NODESxCORES"),
        ("missing.csv", "no such file"),
        ([{"name": "a", "cores": 1}] * 2, "two nodes are named 'a'"),
        ([{"name": "a", "cores": 1.5}], "row 1: node a: cores is 1.5"),
        ([{"name": "a", "cores": None}], "row 1, cores: empty"),
        ([{"name": "a", "cores": 1, "speed": 0}], "speed is 0"),
        ([{"name": "a", "cores": 3, "sockets": 2}], "must divide"),
        ([{"name": "a", "cores": 1, "count": 1e9}], "over the limit"),
        (pd.DataFrame({"name": ["a"]}), "no column for cores"),
    ],
)
def test_faults(source, message):
    with pytest.raises(sl.InputError, match=message):
        read_cluster(source)


@given(strategies.clusters())
def test_round_trip(cluster):
    assert read_cluster(nodes_table(cluster))[0] == cluster
