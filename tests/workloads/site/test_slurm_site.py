"""A site's folder, with the listings of sacctmgr."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from tests.support import jobs
from tests.workloads.site.test_reservations import LISTING
from tests.workloads.site.test_slurm_conf import LISTED_NODES
from workloads.site.clusters import read_cluster

CONF = """ClusterName=lab
AccountingStorageEnforce=associations,limits
NodeName=n[0-1] CoresPerSocket=4 RealMemory=64 CpuSpecList=0 Feature=x Gres=gpu:1 Weight=2
NodeSet=set Feature=x
PartitionName=main Nodes=set Default=YES MaxTime=1-0 DefaultTime=5 MaxNodes=2 QOS=normal
"""
QOS = """Name|Priority|GraceTime|Preempt|PreemptMode|Flags|UsageFactor|GrpTRES|GrpTRESMins|MaxWall|MaxTRESPU|MaxJobsPA
normal|0|00:00:00||cluster||1.000000|||||
high|10|00:01:30|normal|cancel|DenyOnLimit,NoReserve|2.500000|cpu=1K,mem=2G|cpu=9|1-00:00:00|gres/gpu=2,gres/gpu:a100=1,node=3|0
"""
ASSOC = """Cluster|Account|User|Partition|Share|GrpJobs|MaxJobs|MaxTRES|MaxTRESPerNode|QOS|Def QOS|ParentName
lab|life|||2|6||||normal||root
lab|bio|||parent|||mem=100||normal||life
lab|bio|eve||3||2||cpu=4|high,normal|high|
lab|bio|fay||1|||||normal||
"""
FILES = {"slurm.conf": CONF, "qos.txt": QOS, "assoc.txt": ASSOC, "reservations.txt": LISTING}
JOB = jobs("submit cores runtime", A=("2024-03-04 09:00", 1, 1))


def folder_of(path, **texts):
    for name, text in (FILES | {name.replace("_", "."): text for name, text in texts.items()}).items():
        (path / name).write_text(text, encoding="utf-8")
    return path


def read(path, **texts):
    site = read_cluster(folder_of(path, **texts))
    return (*site.policies["slurm"], "\n".join(site.findings))


def test_a_folder(tmp_path):
    options, unmodelled, findings = read(tmp_path)
    assert (options["qos"], options["charge_at_end"], findings) == ({"normal": 0, "high": 10}, True, "")
    assert options["qos_limits"] == {
        "normal": {},
        "high": {
            "max_cores": 1024,
            "max_memory": 2**31,
            "max_walltime": 86_400,
            "max_user_gpus": 2,
            "max_user_nodes": 3,
            "max_account_run": 0,
            "preempts": ["normal"],
            "preempt_mode": "cancel",
            "grace_time": 90,
            "usage_factor": 2.5,
            "deny_on_limit": True,
        },
    }
    users = {
        "eve": {"shares": 3, "max_user_run": 2, "default_qos": "high"},
        "fay": {"shares": 1, "default_qos": "normal"},
    }
    assert options["accounts"] == {
        "root": {"users": {"root": {}}},
        "life": {"users": {}, "shares": 2, "max_run": 6, "parent": "root"},
        "bio": {"users": users, "shares": "parent", "max_job_memory": 100 * 2**20, "parent": "life"},
    }
    assert unmodelled == [
        "gres/gpu:a100 under MaxTRESPU in qos.txt",
        "the flag NoReserve in qos.txt",
        "GrpTRESMins in qos.txt",
        "who may use which QOS in assoc.txt",
        "MaxTRESPerNode in assoc.txt",
    ]


def test_limits_that_are_not_enforced_are_dropped(tmp_path):
    options, _, findings = read(tmp_path, slurm_conf=CONF.replace(",limits", ""))
    assert ("max_" in str([options["qos_limits"], options["accounts"]]), options["charge_at_end"]) == (False, False)
    assert (options["qos_limits"]["high"]["preempts"], options["accounts"]["life"]["shares"]) == (["normal"], 2)
    assert findings.count("AccountingStorageEnforce does not have limits") == 2


def test_parents_without_their_column(tmp_path):
    tree = "Account|User\nroot|\n root|root\n a|\n  b|\n   b|ann\n  c|\n d|\n"
    options, _, findings = read(tmp_path, assoc_txt=tree)
    parents = {name: account.get("parent") for name, account in options["accounts"].items()}
    assert (parents, findings) == ({"root": None, "a": "root", "b": "a", "c": "a", "d": "root"}, "")
    assert "without the column ParentName" in read(tmp_path, assoc_txt=tree.replace(" ", ""))[2]


def test_other_clusters_and_single_partitions(tmp_path):
    rows = (
        "Cluster|Account|User|Partition|Share|MaxJobs\nold|a|ann||9|\nlab|a|ann|x|2|1\nlab|a|ann||3|\nlab|a|bob|x|4|1\n"
    )
    options, unmodelled, findings = read(tmp_path, assoc_txt=rows)
    assert options["accounts"]["a"]["users"] == {"ann": {"shares": 3}, "bob": {"shares": 4}}
    assert "the associations by Partition in assoc.txt" in unmodelled
    assert "of the clusters old, lab, only the rows of lab are used" in findings


@pytest.mark.parametrize(
    "change",
    [lambda text: text.replace("\n", "|\r\n"), lambda text: f"Our site\n\n{text}\n\n", lambda text: text.replace("|", ";"),
     lambda text: text.replace("30|normal", "30|NORMAL").replace("|high|", "|High|").replace("||life", "||Life").replace("|6|", "|6.0|"),
     lambda text: text.replace("Name|", "NAME|").replace("GrpJobs", "grpjobs").replace("ParentName", "Par Name")],
)  # fmt: skip
def test_listings_as_they_are_saved(tmp_path, change):
    assert read(tmp_path, qos_txt=change(QOS), assoc_txt=change(ASSOC)) == read(tmp_path)


@pytest.mark.parametrize(
    ("texts", "message"),
    [({"qos_txt": "  Name  Priority\n------ ---------\nnormal         0\n"}, "again with sacctmgr -P"),
     ({"qos_txt": QOS.replace("cpu=1K", "cpu")}, "qos.txt, line 3: GrpTRES: 'cpu' is not a resource and its amount"),
     ({"qos_txt": QOS.replace("high|10", "normal|10")}, "line 3: Name: 'normal' is listed twice"),
     ({"assoc_txt": ASSOC.replace("||root", "||bio")}, "line 2: ParentName: 'life' is in a circle"),
     ({"assoc_txt": ASSOC.partition("\n")[2]}, "no column for Account or User")],
)  # fmt: skip
def test_refusals(tmp_path, texts, message):
    with pytest.raises(sl.InputError, match=message):
        read(tmp_path, **texts)


def test_files_that_are_not_read_are_named(tmp_path):
    with pytest.raises(sl.InputError, match=r"needs slurm\.conf"):
        read_cluster(tmp_path)
    assert "without qos.txt, assoc.txt" in read_cluster(folder_of(tmp_path) / "slurm.conf").findings[0]
    (tmp_path / "assoc.txt").rename(tmp_path / "associations.txt")
    assert "associations.txt is not read" in read_cluster(tmp_path).findings[0]


def test_other_policies_are_told_what_they_lack(tmp_path):
    folder = folder_of(tmp_path, slurm_conf=f"{CONF}DefMemPerCPU=1")
    expected = "without the site's MaxNodes and QOS and account limits and default memory"
    assert expected in "".join(sl.run(JOB, "easy", folder).warnings)
    assert "without the site's" not in "".join(sl.run(JOB, "slurm", folder).warnings)


SAMPLES = [*FILES.items(), ("slurm.conf", LISTED_NODES)]


@pytest.mark.parametrize(("name", "text"), SAMPLES, ids=[*FILES, "nodes"])
@given(at=st.integers(0, 2000), cut=st.integers(0, 12), junk=st.text('019|:="[],-#\\ \n.aK²', max_size=3))
def test_damage_gives_a_run_or_one_line(tmp_path_factory, name, text, at, cut, junk):
    at %= len(text)
    folder = folder_of(tmp_path_factory.mktemp("site"), **{name: text[:at] + junk + text[at + cut :]})
    try:
        outcome = repr(sl.Simulation(JOB, "slurm", folder))
    except sl.InputError as error:
        outcome = str(error)
    assert len(outcome.splitlines()) == 1
