import pytest
from hypothesis import given

import schedlab as sl
from policies.pj.replay import requests, tenures
from tests import strategies
from tests.support import actions, cluster, column, jobs, outages

CONFIG = """# Our cluster
cluster RIT CS Paranoia
logfile scheduler.log
frontendhost 10.0.0.1
backend a 4 10.0.0.2 /usr/bin/java /opt/pj.jar -Xmx1g
backendshell a ssh -x
backend b 2 10.0.0.3 /usr/bin/java /opt/pj.jar

jobtime 20
"""


@pytest.fixture
def run_with(tmp_path):
    def run(text, name="scheduler.conf", **settings):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return sl.run(jobs("submit nodes runtime", A=(0, 1, 99)), "pj", tmp_path / name, **settings)

    return run


@pytest.mark.parametrize("name", ["scheduler.conf", "nodes.txt"])
@pytest.mark.parametrize(
    "text", [CONFIG, "\ufeff" + CONFIG.replace("\n", "\r\n").replace(" ", "\t").replace("backend", "Backend")]
)
def test_the_configuration_is_a_cluster(run_with, text, name):
    result = run_with(text, name)
    assert (result.cluster, column(result, "message")) == (
        cluster(a=4, b=2),
        ["Maximum job time (20 seconds) exceeded"],
    )
    assert column(run_with(text, name, max_walltime=None), "state") == ["completed"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("logfile", "logfiles", "line 3: Invalid configuration command: logfiles scheduler.log"),
        ("b 2", "b 0", "line 7: Invalid configuration command: backend b 0 .* from 1 up"),
        ("backend b", "backend a", "line 7: .* its own name"),
        ("/usr/bin/java /opt/pj.jar\n", "\n", "line 7: .* write backend <name>"),
        ("backendshell a", "backendshell b", "line 6: .* after that node's backend line"),
        ("jobtime 20", "jobtime 0", "line 9: .* whole seconds"),
        ("backend", "#", "Missing configuration command: backend"),
    ],
)
def test_faults_in_the_configuration(run_with, old, new, message):
    with pytest.raises(sl.InputError, match=message):
        run_with(CONFIG.replace(old, new))


@pytest.fixture(scope="module")
def example():
    workload = jobs(
        "submit runtime nodes processes threads",
        **{
            "1": (0, 10, 1, 1, 0),
            "2": (20, 1000, 1, 1, 0),
            "3": (30, 50, 3, 4, 0),
            "4": (40, 5, 2, 1, 1),
            "5": (41, 5, 9, 9, 0),
        },
    ).assign(user="ark")
    settings = {"origin": "2012-06-20 09:00 America/New_York", "actions": actions((100, 4, "cancel"))}
    return sl.run(workload, "pj", cluster(a=4, b=2, c=4), outages=outages(("a", 1075, None)), **settings)


def test_the_log(example):
    lines = example.log()
    assert lines[0] == "Wed Jun 20 09:00:00 EDT 2012 Started Parallel Java v20120620"
    assert [f"{line[14:19]} {line[29:]}" for line in lines[1:]] == [
        "00:00 Backend a at a, 4 CPUs",
        "00:00 Backend b at b, 2 CPUs",
        "00:00 Backend c at c, 4 CPUs",
        "00:00 Job 1 queued, username=ark, nn=1, np=1, nt=0",
        "00:00 Job 1 assigned a, rank=0, CPUs=4",
        "00:00 Job 1 started",
        "00:10 Job 1 finished",
        "00:20 Job 2 queued, username=ark, nn=1, np=1, nt=0",
        "00:20 Job 2 assigned b, rank=0, CPUs=2",
        "00:20 Job 2 started",
        "00:30 Job 3 queued, username=ark, nn=3, np=4, nt=0",
        "00:30 Job 3 assigned c, rank=0, CPUs=2",
        "00:30 Job 3 assigned c, rank=1, CPUs=2",
        "00:30 Job 3 assigned a, rank=2, CPUs=4",
        "00:40 Job 4 queued, username=ark, nn=2, np=1, nt=1",
        "00:41 Job 5 queued, username=ark, nn=9, np=9, nt=0",
        "00:41 Job 5 canceled: Too few resources available to assign 9 nodes and 9 processes",
        "01:40 Job 4 canceled: User canceled job",
        "17:00 Job 2 finished",
        "17:00 Job 3 assigned b, rank=3, CPUs=2",
        "17:00 Job 3 started",
        "17:50 Job 3 finished",
        "17:50 Stopped",
    ]


def test_the_status_page(example):
    status = example.status(50.5)
    assert status.nodes.to_numpy().tolist() == [
        ["a", 4, "Reserved", 3, "21 sec"],
        ["b", 2, "Running", 2, "31 sec"],
        ["c", 4, "Reserved", 3, "21 sec"],
    ]
    assert status.jobs.to_numpy().tolist() == [
        [2, "ark", 1, 1, "all", "0", "b", "2", "Running", "31 sec"],
        [3, "ark", 3, 4, "all", "0 1 2", "c c a", "2 2 4", "Waiting", "21 sec"],
        [4, "ark", 1, 1, 1, "", "", "", "Waiting", "11 sec"],
    ]
    assert status.footer == ["10 CPU seconds served", "5 jobs served", "Since Wed Jun 20 09:00:00 EDT 2012"]
    assert [example.status(time).footer[:2] for time in (0, 100, 1020)] == [
        ["0 CPU seconds served", "1 job served"],
        ["70 CPU seconds served", "5 jobs served"],
        ["Over 1 thousand CPU seconds served", "5 jobs served"],
    ]


def test_a_failed_node():
    result = sl.run(jobs("submit nodes time", A=(0, 1, 100)), "pj", "2x1", outages=outages(("n1", 5, 50)))
    assert [result.status(time).nodes["Status"][1] for time in (4, 5, 50)] == ["Idle", "Failed", "Idle"]
    assert "Thu Jan 01 00:00:05 UTC 1970 Backend n1 failed" in result.log()


@given(strategies.clusters(), strategies.workloads(plain=True), strategies.listed_outages(1))
def test_replayed_ranks_are_those_of_the_run(nodes, workload, down):
    workload = workload.assign(processes=workload["cores"], nodes=(workload["cores"] + 1) // 2).drop(columns="cores")
    result = sl.run(workload, "pj", nodes, outages=down)
    replayed = {
        tenure.job_id: " ".join(f"{nodes.nodes[rank.node].name}:{rank.cpus}" for rank in tenure.ranks)
        for tenure in tenures(result, requests(result))
        if tenure.start is not None
    }
    assert replayed == (result.jobs["ranks"].dropna().to_dict() if "ranks" in result.jobs else {})
    assert sum(line.endswith(" started") for line in result.log()) == len(result.attempts)
