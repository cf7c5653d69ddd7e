import re
from io import BytesIO

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from tests import strategies
from tests.workloads.readers.test_real_logs import XDMOD
from tests.workloads.support import rows
from workloads.writers.anonymizing import anonymize
from workloads.writers.formats import WRITTEN, write_workload

NAMES = ("zelda", "Quentin", "bob", "kx", "mary-ann", "40213")
BUILT_IN = ("fcfs", "easy", "easy++", "conservative", "slurm", "pj", "pbs", "estimation", "hpc-pack", "hive")
FAIR = ("pbs:fair_share=true,sort_by=fair_share,max_user_run=3,max_group_run=9", "slurm:weight_fairshare=1000")


def everything_in(content, format):
    """The file's text. Parquet is packed, so its cells and metadata are unpacked."""
    if format != "parquet":
        return content.decode()
    table = pq.read_table(BytesIO(content))
    return f"{table.to_pydict()} {table.schema.metadata}"


def names_left(workload, names, formats=WRITTEN):
    texts = (everything_in(write_workload(workload, format, None)[0], format) for format in formats)
    pattern = "|".join(rf"(?<![a-z0-9]){re.escape(name.lower())}(?![a-z0-9])" for name in names)
    return set(re.findall(pattern, " ".join(texts).lower()))


def schedule(workload, policy, cluster, **more):
    result = sl.run(workload, policy, cluster, **more)
    attempts = result.attempts[["start", "end", "outcome", "nodes", "core_ids"]]
    return result.jobs[["start", "end", "state", "reason"]].to_csv(), attempts.to_csv()


def table(**columns):
    return pd.DataFrame({"submit": 0, "runtime": 10, "cores": 1} | columns)


@st.composite
def with_names(draw):
    """A workload in which every piece of text is made of people's names, in any order of the alphabet."""
    jobs = draw(strategies.workloads(spread=True))
    people = draw(st.permutations(NAMES))

    def some(among):
        return draw(st.lists(st.sampled_from(among), min_size=len(jobs), max_size=len(jobs)))

    ids = {str(row): f"{name}_job{row}" for row, name in enumerate(some(people))}
    jobs = jobs.assign(job_id=ids.values(), user=people[0], group=some([*people[2:4], None]), account=people[4])
    jobs.loc[1:, "user"] = some([*people[:3], None])[1:]
    jobs.loc[0, "group"] = people[3]
    for link in (name for name in ("after", "child_of") if name in jobs):
        jobs[link] = jobs[link].map(lambda row: ids[str(int(row))], na_action="ignore")
    if "workflow" in jobs:
        jobs["workflow"] = jobs["workflow"].map({"w": f"{people[5]} run", "x": f"{people[0]} run"})
    return jobs.assign(
        work_dir=[f"/home/{name}/x" for name in some(people)],
        reservation=some([f"{people[0]}_12", f"for-{people[4].upper()}", None]),
        recorded_state=some(["failed", "completed", f"CANCELLED by {people[0]}", people[5]]),
        **{f"hours of {people[3]}": 2},
    )


@settings(max_examples=25)
@given(jobs=with_names(), cluster=strategies.clusters(), policy=st.sampled_from(strategies.POLICIES), data=st.data())
def test_the_schedule_is_the_same_and_no_name_is_left(tmp_path_factory, jobs, cluster, policy, data):
    workload = sl.read_workload(jobs)
    anonymous = anonymize(workload).workload
    assert names_left(anonymous, NAMES, WRITTEN if "nodes" not in jobs and "sockets" not in jobs else ["csv"]) == set()
    format = data.draw(st.sampled_from(["csv", "parquet"]))
    (path := tmp_path_factory.mktemp("out") / f"a.{format}").write_bytes(write_workload(anonymous, format, None)[0])
    more = data.draw(st.sampled_from([{}, {"recorded_failures": True}, {"crash_probability": 0.3, "mtbf": 30}]))
    assert schedule(path, policy, cluster, stall=200, **more) == schedule(workload, policy, cluster, stall=200, **more)


def test_the_command_replaces_names_and_keeps_the_rest(cli, file):
    file(
        "ann.csv",
        "job_id,submit,runtime,cores,user,group,account,queue,qos,after,Job Name,UID,user_estimate,node_count\n"
        "12_1,0,10,2,zoe,smith,smith,main,high,,fold,1002,30,2\n"
        "my-test,1,20,1,ann,smith,7001,smithlab,high,12_1,fold,1001,40,\n"
        "13.server,2,30,1,zoe,,7001,annual,,my-test;12_1,,1002,50,1\n",
    )
    status, _, told = cli("convert", "ann.csv", "out.csv", "--anonymize", "--key", "key.csv")
    assert status == 0
    assert rows(out := sl.read_workload("out.csv"), "job_id user group account queue qos after UID node_count") == [
        ["12_1", "user_1", "group_1", "account_1", "main", "high", None, "uid_1", 2],
        ["job_1", "user_2", "group_1", "account_2", "label_1", "high", "12_1", "uid_2", None],
        ["13.server", "user_1", None, "account_2", "annual", None, "job_1;12_1", "uid_1", 1],
    ]
    assert list(out.jobs["Job Name"].fillna("")) == ["job_name_1", "job_name_1", ""]
    assert ("replaced too: smithlab;" in told, "the figures in user_estimate are kept" in told) == (True, True)
    key = pd.read_csv("key.csv").set_index("alias")["name"]
    assert list(key[["user_1", "user_2", "label_1", "job_1"]]) == ["zoe", "ann", "smithlab", "my-test"]


def test_of_a_header_only_the_machine_and_the_calendar_stay(file):
    header = "; Acknowledge: zelda\n; zelda: 1\n; MaxProcs: 8 (ask zelda)\n; UnixStartTime: 1709542800\n"
    row = "1 0 5 100 4 -1 -1 4 200 -1 1 40213 1 -1 1 -1 -1 -1\n"
    trace = file("zelda.swf", f"{header}; TimeZoneString: Asia/Tokyo\n; TimeZone: zelda\n{row}")
    anonymous, _, told = anonymize(sl.read_workload(trace))
    assert anonymous.header == {"maxprocs": "8", "unixstarttime": "1709542800", "timezonestring": "Asia/Tokyo"}
    assert (names_left(anonymous, NAMES), "the header's acknowledge, zelda, timezone" in told[0]) == (set(), True)


def test_metadata_and_every_type_of_column_lose_their_names():
    jobs = table(user=["zelda"], owner=pd.Categorical(["bob"]), files=[["/home/zelda"]], recorded_uid=40213.0)
    jobs.attrs = {"source": "/home/zelda"}
    jobs = jobs.assign(job_id="7.zelda-pc", tokens="bob:2", runtime_on_zelda1=5, allowed_nodes="zelda1 n0")
    anonymous = anonymize(sl.read_workload(jobs)).workload
    assert names_left(anonymous, [*NAMES, "zelda1"]) == set()
    assert rows(anonymous, "allowed_nodes runtime_on_label_1 tokens") == [["label_1 n0", 5, "label_2:2"]]


def test_no_alias_is_one_of_the_names():
    anonymous = anonymize(sl.read_workload(table(user=["user_2", "a", "user_1"], group="group"))).workload
    assert rows(anonymous, "user group") == [["b_1", "b_1"], ["b_2", "b_1"], ["b_3", "b_1"]]


def test_the_table_of_workflows_follows_its_jobs():
    workflows = pd.DataFrame({"workflow": ["b", "a"], "maximum": [1, 2], "node_groups": "zelda"})
    workload = sl.read_workload(table(user="zelda", workflow=["a", "b"]), workflows=workflows)
    anonymous = anonymize(workload).workload
    assert anonymous.workflows[["workflow", "maximum"]].to_numpy().tolist() == [["workflow_1", 2], ["workflow_2", 1]]
    assert names_left(anonymous, NAMES) == set()


def test_root_keeps_the_share_that_pbs_gives_it():
    workload = sl.read_workload(table(user=["ann", "bob", "root"]))
    anonymous, _, told = anonymize(workload)
    assert list(sl.run(anonymous, FAIR[0], "1x1").jobs["start"]) == [10, 20, 0]
    assert "the user root is kept" in told[0]


@pytest.mark.parametrize(
    ("name", "columns", "cluster", "policies"),
    [
        ("sacct/xdmod_pozidriv.txt", XDMOD, "40x32", FAIR),
        ("pbs/torque_20130819.log", None, "8x16", BUILT_IN + FAIR),
        ("wfformat/montage_005d.json", None, "2x2", ("hpc-pack", "hive", "estimation")),
    ],
)
def test_real_logs(data, tmp_path, name, columns, cluster, policies):
    workload = sl.read_workload(data / "logs" / name, columns=columns)
    sl.convert(workload, path := tmp_path / "a.parquet", anonymize=True, window="0..1d" if columns else None)
    for policy in policies:
        expected = schedule(workload, policy, cluster, window="0..1d" if columns else None)
        assert schedule(path, policy, cluster) == expected
    people = [column for column in ("user", "group", "account", "workflow") if column in workload.jobs]
    names = set(workload.jobs[people].stack())
    assert (len(names) > 0, names_left(anonymize(workload).workload, names)) == (True, set())


def test_a_log_still_fits_its_slurm_conf(file, tmp_path):
    conf = file("slurm.conf", "NodeName=n[1-2] CPUs=1\nPartitionName=one Nodes=n2\nPartitionName=both Nodes=ALL\n")
    jobs = table(user="zelda", queue=["one", "one", "both"])
    told = sl.convert(jobs, path := tmp_path / "a.parquet", anonymize=True, cluster=conf)
    assert list(sl.run(path, "easy", conf).jobs["start"]) == [0, 10, 0]
    assert "the cluster's files stay as they are" in str(told)
