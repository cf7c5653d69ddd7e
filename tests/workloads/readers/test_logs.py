import gzip
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from sim.base import text
from tests import strategies
from tests.support import column, jobs
from workloads.site.host_lists import hosts
from workloads.writers import write_workload

SACCT = """JobID|JobName|User|Partition|Submit|Eligible|Start|End|Elapsed|Timelimit|NCPUS|AllocTRES|State
7|a|b|ann|p|2024-03-01T10:00:00|2024-03-01T10:00:05|2024-03-01T10:01:00|2024-03-02T10:01:30|1-00:00:30|UNLIMITED|1.50K|mem=2G,gres/gpu=2|COMPLETED
7.batch|batch|||2024-03-01T10:01:00|2024-03-01T10:01:00|2024-03-01T10:01:00|2024-03-02T10:01:30|1-00:00:30||4||COMPLETED
8_[1-2%1]|two
lines|bob|q|2024-03-01T10:00:10|Unknown|2024-03-01T10:00:20|2024-03-01T10:05:20|05:00|10:00|2||CANCELLED by 5
9|c|bob|q|2024-03-01T10:00:10|Unknown|None|2024-03-01T10:00:20|00:00:00|Partition_Limit|2||CANCELLED+
7|again|ann|p|2024-03-05T10:00:00|Unknown|2024-03-05T10:00:00|2024-03-05T10:00:01|00:00:01|01:00:00|1||FAILED
10|d|bob|q|2024-03-05T10:00:00|Unknown|2024-03-05T10:00:00|Unknown|00:10:00|01:00:00|1||RUNNING
"""
PBS = """03/01/2024 10:00:00;Q;1.s;queue=q
03/01/2024 10:09:00;E;2.s;user=bob ctime=1000020 etime=0 start=1000030 end=1000090 exec_host=a/0-3+b/1 Exit_status=271 jobname="x;y z"
03/01/2024 10:09:00;e;3.s;ctime=1 start=2 end=3 exec_host=a/0
03/01/2024 10:09:00;E;4[].s;ctime=1 start=2 end=3 exec_host=a/0
03/02/2024 00:00:01;E;1.s;user=ann ctime=1000000 etime=1000005 start=1000010 end=1000110 exec_host=a/0*0 exec_vnode=(a:ncpus=2)+(b:ncpus=6) Resource_List.walltime=30:00:00 Resource_List.mem=2gb Exit_status=0
"""
BATSIM = json.dumps(
    {
        "nb_res": 4,
        "jobs": [{"id": name, "subtime": 0.5, "res": 2, "profile": name, "walltime": -1} for name in "dsf"],
        "profiles": {
            "d": {"type": "delay", "delay": 3},
            "s": {"type": "composed", "seq": ["d", "d"], "repeat": 5},
            "f": {"type": "parallel"},
        },
    }
)
WFFORMAT = json.dumps(
    {
        "name": "w",
        "workflow": {
            "specification": {"tasks": [{"id": "a", "children": ["b"]}, {"id": "b"}, {"id": "c", "parents": ["b"]}]},
            "execution": {"tasks": [{"id": name, "runtimeInSeconds": 2, "coreCount": 1.5} for name in "abc"]},
        },
    }
)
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


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(content, encoding="utf-8", newline="")
        return tmp_path / name

    return write


def rows(workload, columns):
    table = workload.jobs[columns.split()].astype(object)
    return table.where(table.notna(), None).to_numpy().tolist()


def test_sacct(file):
    workload = sl.read_workload(file("sacct.txt", SACCT), strict=True)
    assert rows(
        workload, "job_id submit runtime cores walltime memory gpus user not_before recorded_start recorded_state"
    ) == [
        ["7", 0, 86_430, 1536, None, 2**31, 2, "ann", 5, 60, "completed"],
        ["8_1", 10, 300, 2, 600, None, None, "bob", None, 20, "cancelled"],
        ["8_2", 10, 300, 2, 600, None, None, "bob", None, 20, "cancelled"],
        ["7#2", 345_600, 1, 1, 3600, None, None, "ann", None, 345_600, "failed"],
    ]
    assert (workload.report.read, list(workload.report.rows["line"]), str(workload.origin)) == (
        6,
        [3, 6, 8],
        "2024-03-01 10:00:00+00:00",
    )


def test_sacct_as_it_is_saved(file):
    plain = SACCT.replace("a|b", "ab").replace("two\n", "")
    expected, (header, body) = sl.read_workload(file("a.txt", plain)).jobs, plain.split("\n", 1)
    resaved = pd.read_csv(file("a.txt", plain), sep="|", dtype=str, keep_default_na=False)
    for name, content, columns in [
        ("p.txt", "Our jobs\n\n" + plain.replace("\n", "|\r\n\r\n"), None),
        ("n.out", body, header.lower().split("|")),
        ("np.out", body.replace("\n", "|\n"), header.split("|")),
        ("quoted.txt", resaved.to_csv(index=False, sep="|", quoting=1), None),
        ("words.txt", plain.replace("JobID", "Job ID"), None),
        ("comma.csv", "\ufeff" + resaved.to_csv(index=False), None),
        (
            "semicolon.csv",
            resaved.to_csv(index=False, sep=";")
            .replace("2024-03-01T", "01.03.2024 ")
            .replace("2024-03-02T", "02.03.2024 "),
            None,
        ),
    ]:
        pd.testing.assert_frame_equal(sl.read_workload(file(name, content), columns=columns).jobs, expected)
    with pytest.raises(sl.InputError, match=r"line 2, submit: .*a spreadsheet may have changed it"):
        sl.read_workload(file("days.txt", "JobID|Submit|Elapsed|NCPUS|State\n1|45352.375|00:01:00|1|COMPLETED"))
    with pytest.raises(sl.InputError, match="no header; list sacct's fields"):
        sl.read_workload(file("n.out", body))
    with pytest.raises(sl.InputError, match="cannot be replayed without NCPUS; export with: TZ=UTC sacct"):
        sl.read_workload(file("a.txt", plain.replace("NCPUS|AllocTRES", "ReqCPUS|ReqTRES")))


def test_strict_stops_at_the_first_bad_row(file):
    path = file("sacct.txt", SACCT + "11|cut short\n" + SACCT.splitlines()[6])
    assert list(sl.read_workload(path).report.rows["line"])[-2:] == [9, 10]
    with pytest.raises(sl.InputError, match="line 9: its fields cannot be matched"):
        sl.read_workload(path, strict=True)
    with pytest.raises(sl.InputError, match="row 2: no run time"):
        sl.run(jobs("submit cores runtime", A=(0, 1, 1), B=(0, 1, -1)), cluster="1x1", strict=True)


def test_pbs_as_a_file_or_a_folder_in_any_order(file, tmp_path):
    (tmp_path / "days").mkdir()
    *first, last = PBS.splitlines(keepends=True)
    file("days/b", "".join(first))
    file("days/a", last)
    for source in (file("20240301", PBS), tmp_path / "days"):
        workload = sl.read_workload(source, strict=True)
        assert rows(
            workload, "job_id submit runtime cores walltime memory not_before recorded_start recorded_state"
        ) == [
            ["1.s", 1_000_000, 100, 8, 108_000, 2**31, 1_000_005, 1_000_010, "completed"],
            ["2.s", 1_000_020, 60, 5, None, None, None, 1_000_030, "failed"],
        ]
        assert (workload.report.read, workload.report.used) == (5, 2)


def test_batsim_and_wfformat(file):
    result = sl.run(file("b.json", BATSIM), "fcfs")
    assert (column(result, "runtime"), column(result, "walltime"), result.cluster.cores) == ([3, 30], [None] * 2, 4)
    assert rows(sl.read_workload(file("w.json", WFFORMAT)), "cores after") == [[2, None], [2, "a"], [2, "b"]]
    with pytest.raises(sl.InputError, match="contains itself"):
        sl.read_workload(file("b.json", BATSIM.replace('["d", "d"]', '["s"]')))
    with pytest.raises(sl.InputError, match="no execution"):
        sl.read_workload(file("w.json", WFFORMAT.replace("execution", "other")))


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


@pytest.mark.parametrize("format", ["csv", "parquet", "swf", "batsim"])
@given(data=st.data())
def test_round_trips(tmp_path_factory, format, data):
    is_whole = format in ("csv", "parquet")
    workload = sl.read_workload(data.draw(strategies.workloads(plain=not is_whole)))
    (path := tmp_path_factory.mktemp("out") / "file").write_bytes(write_workload(workload, format, None)[0])
    again = sl.read_workload(path, format=format, strict=True).jobs.sort_values("job_id", ignore_index=True)
    names = list(workload.jobs) if is_whole else ["job_id", "submit", "runtime", "cores", "walltime"]
    pd.testing.assert_frame_equal(again.reindex(columns=names), workload.jobs[names], check_exact=False, atol=1e-6)


def test_convert_export_and_fidelity(cli, file):
    file("20240301", PBS)
    status, _, errors = cli("convert", "20240301", "a.swf", "--cluster", "4x2")
    assert (status, "user is renumbered" in errors, "no place for not_before" in errors) == (0, True, True)
    assert "exists" in cli("convert", "20240301", "a.swf")[2]
    assert "simulated  recorded" in cli("run", "a.swf", "--out", "out")[1]
    summary = sl.load("out").summary
    names = ("mean_wait", "recorded_mean_wait", "mean_wait_error", "utilization", "recorded_utilization")
    assert [summary[name] for name in names] == [40, 10, 40, 1100 / 1280, 1100 / 880]
    file("b.swf", cli("export", "out", "--format", "swf")[1])
    assert rows(sl.read_workload("b.swf"), "recorded_start runtime recorded_status") == [
        [1_000_000, 100, 1],
        [1_000_100, 60, 1],
    ]
    drawn = pd.read_csv(file("e.csv", cli("export", "out", "--format", "evalys")[1]))
    assert drawn[["waiting_time", "execution_time", "finish_time", "allocated_resources"]].to_numpy().tolist() == [
        [0, 100, 1_000_100, "0-7"],
        [80, 60, 1_000_160, "0-4"],
    ]
