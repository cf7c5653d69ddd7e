import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from sim.base import text
from tests.support import column, jobs
from tests.workloads.readers.test_json_workloads import BATSIM, WFFORMAT
from tests.workloads.readers.test_pbs_log import PBS
from tests.workloads.readers.test_sacct import SACCT
from tests.workloads.support import rows
from workloads.site.host_lists import hosts

SLURM_CONF = """SchedulerParameters=bf_interval=10,bf_window=60,bf_continue
PriorityWeightAge=7 # of little weight
PriorityMaxAge=1-12
NodeName=DEFAULT RealMemory=1024 Sockets=2 CoresPerSocket=2
NodeName=n[08-10] Feature=ib
nodename=g1 CPUs=8 \\
  Gres=gpu:a100:2(S:0,1),gpu:1
PartitionName=p Nodes=n[08-09] MaxTime=10 Priority=3
PartitionName=q Nodes=ALL MaxTime=INFINITE
"""
FAULTS = {
    "faults.json": json.dumps([{"node_id": node, "event_time": day, "event_type": f"fault_{what}"} for node, day, what in
                               [("y", 0, "start"), ("x", 0.5, "start"), ("y", 1, "end"), ("x", 2, "end"), ("z", 3, "start")]]),
    "lanl.csv": "System,nodenumz,purpose,Prob Started,Prob Fixed\n2,9,compute,6/13/2005 12:00,6/15/2005 0:00\n"
                "2,10,compute,6/13/2005 0:00,6/14/2005 0:00\n2,0,fe,6/13/2005 0:00,6/14/2005 0:00\n",
    "alea.failures": "1000\tc\t86400\t10\t\n44200\tc\t129600\t9 11\n",
}  # fmt: skip
WORKLOADS = {"sacct.txt": SACCT, "20240301": PBS, "b.json": BATSIM, "w.json": WFFORMAT}


def test_a_mapping_with_units_and_formulas(file):
    content = "Pods\nname;cpu_milli;mem_mib;n;from;to;at\na;1500;2;3;2024-01-01 10:00;2024-01-01 10:02;1,5\n"
    columns = {
        "job_id": "name",
        "submit": "at (min)",
        "cores": "cpu_milli/1000",
        "memory": "mem_mib (MiB)",
        "gpus": "n",
        "threads": "n",
        "runtime": "to-start",
    }
    workload = sl.read_workload(file("p.csv", content.replace("from", "start")), columns=columns)
    assert rows(workload, "job_id submit runtime cores memory gpus threads") == [["a", 90, 120, 2, 2**21, 3, 3]]
    for formula, message in (
        ("n*m", "no column 'm'"),
        ("open('x')*2", "is no column or formula"),
        ("name*2", "line 3, name: 'a' is not a number"),
    ):
        with pytest.raises(sl.InputError, match=message):
            sl.read_workload(file("p.csv", content), columns=columns | {"runtime": formula})


def test_slurm_conf(file):
    workload = jobs(
        "submit cores runtime queue", A=(0, 8, 999, "p"), B=(0, 1, 999, "p"), C=(0, 9, 1, "p"), D=(0, 1, 1, "z")
    )
    result = sl.run(workload, "slurm:bf_interval=20", file("slurm.conf", SLURM_CONF))
    assert result.cluster.nodes[1:] == (
        sl.Node("n09", 4, sockets=2, memory=2**30, groups=("ib", "p", "q")),
        sl.Node("n10", 4, sockets=2, memory=2**30, groups=("ib", "q")),
        sl.Node("g1", 8, sockets=2, memory=2**30, gpus=3, groups=("q",)),
    )
    assert (column(result, "end"), column(result, "reason")[1:3]) == (
        [600, 1200, None, 1],
        ["max_walltime", "too_large"],
    )
    options = result.settings["policy"]["options"]
    assert [options[name] for name in ("bf_interval", "bf_window", "weight_age", "max_age")] == [20, 3600, 7, 129_600]
    assert ("no partition z" in result.warnings[0], result.warnings[1].endswith("not modelled: bf_continue")) == (
        True,
        True,
    )
    assert hosts("r[1-2]n[09-10],x") == ["r1n09", "r1n10", "r2n09", "r2n10", "x"]
    with pytest.raises(sl.InputError, match=r"line 5: .*1,000,000"):
        sl.run(workload, cluster=file("slurm.conf", SLURM_CONF.replace("08-10", "1-99999999")))


def test_a_cluster_in_toml(file):
    nodes = sl.run(
        "bags:count=1",
        cluster=file("c.toml", '[[nodes]]\nname = "n"\ncount = 2\ncores = 3\nmemory = "1GB"\ngroups = ["a", "b"]\n'),
    ).cluster.nodes
    assert nodes[1] == sl.Node("n1", 3, memory=2**30, groups=("a", "b"))


@pytest.mark.parametrize("name", FAULTS)
def test_failure_traces_are_laid_onto_our_nodes_and_clock(file, name):
    result = sl.run(
        jobs("submit cores runtime", A=(100, 1, 1), B=(10**6, 1, 1)), cluster="2x1", outages=file(name, FAULTS[name])
    )
    assert result.outages[["node", "down", "up"]].to_numpy().tolist() == [["n1", 100, 86_500], ["n0", 43_300, 172_900]]
    assert "1 row skipped" in result.warnings[0]


def test_outages_with_a_mapping(file):
    settings = {
        "outages": file("o.csv", "machine,at,minutes\nn0,5,2\n"),
        "outage_columns": "node=machine,down=at,up=at+minutes*60",
    }
    assert list(sl.run(jobs("submit cores runtime", A=(0, 1, 9)), cluster="1x1", **settings).outages["up"]) == [125]


SAMPLES = WORKLOADS | FAULTS | {"slurm.conf": SLURM_CONF}


@pytest.mark.parametrize("name", SAMPLES)
@given(at=st.integers(0, 2000), cut=st.integers(0, 8), junk=st.text('019|;:="[]{},-\n\t.aK²', max_size=3))
def test_damage_gives_a_result_or_one_line(tmp_path_factory, name, at, cut, junk):
    path, at = tmp_path_factory.mktemp("log") / name, at % len(SAMPLES[name])
    path.write_text(SAMPLES[name][:at] + junk + SAMPLES[name][at + cut :], encoding="utf-8")
    role = "workload" if name in WORKLOADS else "outages" if name in FAULTS else "cluster"
    try:
        outcome = repr(
            sl.Simulation(**{"workload": jobs("submit cores runtime", A=(0, 1, 1)), "cluster": "2x1", role: path})
        )
    except sl.InputError as error:
        outcome = str(error)
    assert len(outcome.splitlines()) == 1


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_size_limit_holds_after_unpacking(tmp_path, monkeypatch, name):
    (path := tmp_path / f"{name}.gz").write_bytes(gzip.compress(WORKLOADS[name].encode()))
    assert len(sl.read_workload(path).jobs) > 1
    monkeypatch.setattr(text, "MAX_BYTES", 100)
    with pytest.raises(sl.InputError, match="over the limit"):
        sl.read_workload(path)
