"""slurm.conf under any policy. The expected values are worked by hand from slurm.conf(5)."""

import pytest

import schedlab as sl
from tests.support import column, jobs, starts
from workloads.site.clusters import read_cluster
from workloads.site.host_lists import hosts
from workloads.site.slurm import nodes, records

THREE = jobs("submit cores runtime queue", A=(0, 4, 100, "main"), B=(0, 4, 100, "main"), C=(0, 4, 100, "main"))
MAIN = "PartitionName=main Nodes=ALL"
MIB = 2**20

LISTED_NODES = """NodeName=n1 Arch=x86_64 CoresPerSocket=4
   CPUAlloc=0 CPUEfctv=14 CPUTot=16 CPULoad=0.01
   AvailableFeatures=ib,new
   ActiveFeatures=ib,new
   Gres=gpu:a100:2(S:0,1)
   OS=Linux 5.14.0 #1 SMP Tue Jan 2 10:00:00 UTC 2024
   RealMemory=64000 AllocMem=0 FreeMem=60000 Sockets=2 Boards=1
   CoreSpecCount=1 CPUSpecList=14-15 MemSpecLimit=1000
   State=IDLE+POWERED_DOWN ThreadsPerCore=2 TmpDisk=0 Weight=5 Owner=N/A MCS_label=N/A
   Partitions=main,gpu
   AllocTRES=

NodeName=n2 CoresPerSocket=8
   CPUAlloc=0 CPUTot=8 CPULoad=N/A
   AvailableFeatures=(null)
   Gres=(null)
   RealMemory=32000 AllocMem=0 FreeMem=N/A Sockets=1 Boards=1
   State=IDLE+DRAIN ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A
   Partitions=main
   Reason=Low RealMemory MemSpecLimit=9 [root@2024-01-02T10:00:00]
"""


@pytest.fixture
def site(write):
    return lambda *lines: read_cluster(write("slurm.conf", *lines))


def names(site, group=None):
    return [node.name for node in site.cluster.nodes if group is None or group in node.groups]


def said(result):
    return "\n".join(result.warnings)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [(["NodeName=a CPUs=4", "NodeName=b[1-2] CPUs=4", "PartitionName=main Nodes=a,\\ # more", "b[1-2]"], [0, 0, 0]),
     (["NodeName=a CPUs=4", "NodeName=v[1-2] CPUs=4 Features=main", "PartitionName=main Nodes=a"], [0, 100, 200]),
     (["NodeName=n[1-3] CPUs=4", 'PartitionName=main Nodes=""'], [None] * 3),
     (["NodeName=n[1-3] CPUs=4", f"{MAIN} State=INACTIVE"], [None] * 3),
     (["NodeName=a CPUs=4 State=CLOUD", "NodeName=b[1-2] CPUs=4 State=future", MAIN], [0, 100, 200]),
     (["DownNodes=n3", "NodeName=n[1-3] CPUs=4", MAIN], [0, 0, 100]),
     (["NodeName=DEFAULT State=DRAIN CPUs=4", "NodeName=a", "NodeName=b State=UNKNOWN", MAIN], [0, 100, 200]),
     (["NodeName=a CPUs=12", f"{MAIN} OverSubscribe=EXCLUSIVE"], [0, 100, 200]),
     (["NodeName=a CPUs=12", "partitionname=default shared=exclusive", MAIN], [0, 100, 200]),
     (["NodeName=a CPUs=12", f"{MAIN} Exclusive=NODE"], [0, 100, 200]),
     (["SelectType=select/linear", "NodeName=n[1-4] CPUs=3"], [0, 0, 100]),
     (["NodeName=a CPUs=4 Feature=x", "NodeName=n[1-2] CPUs=4", "PartitionName=main Nodes=s", "NodeSet=s Feature=x Nodes=n1"], [0, 0, 100]),
     (["NodeName=a CPUs=4 Feature=x", "NodeName=n[1-2] CPUs=4", "PartitionName=main Nodes=feature{x},n2"], [0, 0, 100])],
)  # fmt: skip
def test_starts(write, lines, expected):
    assert starts(sl.run(THREE, "fcfs", write("slurm.conf", *lines))) == expected


def test_a_feature_keeps_its_meaning_beside_a_partition_of_its_name(write):
    conf = write("slurm.conf", "NodeName=a", "NodeName=b Feature=gpu", "PartitionName=gpu Nodes=a", MAIN)
    workload = jobs("submit cores runtime queue node_groups", A=(0, 1, 9, "main", "gpu"), B=(0, 1, 9, "gpu", None))
    assert sl.run(workload, "fcfs", conf).attempts["nodes"].tolist() == ["1", "0"]


@pytest.mark.parametrize(
    ("keys", "cores", "sockets"),
    [("Sockets=1 CoresPerSocket=6 ThreadsPerCore=2 CoreSpecCount=2", 8, 1),
     ("CPUs=6 Sockets=1 CoresPerSocket=6 ThreadsPerCore=2 CoreSpecCount=2", 4, 1),
     ("Sockets=2 CoresPerSocket=3 ThreadsPerCore=2 CpuSpecList=0-1,4", 8, 2),
     ("CPUs=16 CoresPerSocket=4", 16, 4), ("Boards=2 SocketsPerBoard=2 CoresPerSocket=3", 12, 4)],
)  # fmt: skip
def test_the_size_of_a_node(site, keys, cores, sockets):
    (node,) = site(f"NodeName=a {keys} RealMemory=8000 MemSpecLimit=1000").cluster.nodes
    assert (node.cores, node.sockets, node.memory) == (cores, sockets, 7000 * MIB)


@pytest.mark.parametrize(("parameters", "second"), [("CR_Core", 0), ("cr_cpu,CR_LLN", 0), ("CR_Core_Memory", 9)])
def test_memory_counts_only_if_it_is_scheduled(write, parameters, second):
    conf = write("slurm.conf", f"SelectTypeParameters={parameters}", "NodeName=a CPUs=2 RealMemory=1024")
    result = sl.run(jobs("submit cores runtime memory", A=(0, 1, 9, "1GB"), B=(0, 1, 9, "1GB")), "fcfs", conf)
    assert (starts(result), "memory" in said(result)) == ([0, second], False)


def test_defaults_hold_for_listed_and_submitted_jobs(write):
    partition = "PartitionName=main Nodes=b Default=YES DefaultTime=19:01 OverSubscribe=EXCLUSIVE"
    conf = write("slurm.conf", "OverTimeLimit=1", "NodeName=a,b CPUs=4", partition)
    simulation = sl.Simulation(jobs("submit cores runtime", A=(0, 1, 3000)), "fcfs", conf)
    simulation.submit(runtime=3000, cores=1)
    result = simulation.finish()
    # The limit is rounded up to 20 minutes, and a job is killed one minute after it.
    assert (column(result, "end"), column(result, "queue")) == ([1260, 2520], ["main", "main"])
    assert "DefaultTime" in said(result)
    assert column(sl.run(jobs("submit cores runtime", A=(0, 1, 3000)), "fcfs", conf, grace=0), "end") == [1200]


def test_a_log_keeps_the_limits_that_its_jobs_had(write):
    conf = write("slurm.conf", "NodeName=a CPUs=4", f"{MAIN} MaxTime=60 DefaultTime=1")
    workload = jobs(
        "submit cores runtime walltime queue recorded_start",
        raised=(0, 1, 5000, 7200, "main", 0),
        unlimited=(0, 1, 5000, None, "main", 0),
        new=(0, 1, 5000, 7200, "main", None),
    )
    result = sl.run(workload, "fcfs", conf)
    assert (column(result, "end"), "MaxTime" in said(result)) == ([5000, 3600, 3600], True)
    assert column(sl.run(workload, "fcfs", conf, queue_max_walltime="main=1h"), "end") == [3600] * 3


def test_whole_nodes_go_by_cores_memory_gpus_and_node_count(write):
    lines = ("NodeName=n[1-5] CPUs=4 RealMemory=1024", "NodeName=g[1-2] CPUs=4 RealMemory=1024 Gres=gpu:2")
    workload = jobs(
        "submit cores runtime memory gpus node_count",
        A=(0, 5, 1, None, 0, None),
        B=(1, 3, 1, "3GB", 0, None),
        C=(2, 2, 1, None, 3, None),
        D=(3, 4, 1, None, 0, 4),
    )
    result = sl.run(
        workload, "fcfs", write("slurm.conf", "SelectType=select/linear", "SelectTypeParameters=CR_Memory", *lines)
    )
    assert result.attempts["nodes"].tolist() == ["0-1", "0-2", "5-6", "0-3"]


def test_a_job_that_would_split_a_core_is_warned_of(write):
    conf = write("slurm.conf", "NodeName=a CoresPerSocket=4 ThreadsPerCore=2", MAIN)
    assert "ThreadsPerCore" not in said(sl.run(THREE, "fcfs", conf))
    assert "round 3 of 3 jobs" in said(sl.run(THREE.assign(cores=3), "fcfs", conf))


@pytest.mark.parametrize(
    ("line", "name", "for_all"),
    [(f"{MAIN} OverSubscribe=FORCE:4", "OverSubscribe", True), (f"{MAIN} MaxCPUsPerNode=2", "MaxCPUsPerNode", True),
     (f"{MAIN} AllowAccounts=x", "AllowAccounts", True), (f"{MAIN} Exclusive=USER", "Exclusive", True),
     ("NodeName=b Gres=gpu:a:1,gpu:b:1", "types of GPU", True), ("NodeName=b Gres=shard:8", "shard", True),
     ("NodeName=b RealMemroy=5", "RealMemroy", True), ("Licenses=matlab:2", "Licenses", True),
     ("SelectTypeParameters=CR_Socket", "CR_Socket", True),
     (f"{MAIN} OverTimeLimit=5\nPartitionName=other Nodes=a", "OverTimeLimit", True),
     (f"{MAIN} LLN=YES", "LLN", False), ("TopologyPlugin=topology/tree", "TopologyPlugin", False),
     ("PreemptType=preempt/qos\nPreemptMode=suspend,gang", "PreemptMode=SUSPEND, PreemptMode=GANG", False),
     ("SchedulerParameters=defer", "defer", False), ("PriorityWieghtAge=5", "PriorityWieghtAge", False),
     ("JobSubmitPlugins=lua", "JobSubmitPlugins", False), ("AccountingStorageEnforce=safe", "without qos.txt", False)],
)  # fmt: skip
def test_what_is_not_modelled_is_named(site, line, name, for_all):
    read = site("NodeName=a CPUs=4", line)
    assert (name in "".join(read.findings), name in ", ".join(read.policies["slurm"][1])) == (for_all, not for_all)


def test_what_cannot_matter_is_not_named(site):
    read = site(
        *("ClusterName=x", "SlurmctldHost=a", "SlurmctldHost=b", "SlurmdPort=1 KillWait=30", "Epilog=/bin/true"),
        *(
            "TopologyPlugin=topology/none",
            "PriorityWeightAssoc=0",
            "PriorityUsageResetPeriod=NONE",
            "MaxJobCount=10000",
        ),
        *("PreemptMode=OFF", "SchedulerParameters=max_script_size=9", "PriorityFlags=FAIR_TREE"),
        'NodeName=a NodeAddr=a-ib Port=9 Reason="a \\# b" Gres=gpu:v100:2',
        f"{MAIN} State=UP AllowGroups=ALL RootOnly=NO MinNodes=1 MaxNodes=UNLIMITED Hidden=YES OverSubscribe=NO",
    )
    assert (list(read.findings), read.policies["slurm"][1]) == ([], [])


def test_options(site):
    read = site(
        *("SelectTypeParameters=CR_Core_Memory", "PreemptType=preempt/partition_prio", "PreemptMode=CANCEL"),
        *("AuthInfo=socket=x,cred_expire=30", "PriorityDecayHalfLife=0", "AccountingStorageEnforce=qos"),
        "SchedulerParameters=bf_window=2,bf_resolution=5,bf_window_linear=7,batch_sched_delay=0,assoc_limit_stop",
        *("NodeName=a Weight=1", "NodeName=b Weight=9"),
        f"{MAIN} PriorityTier=2 QOS=Big MaxNodes=1 PreemptMode=off GraceTime=20 DefMemPerCPU=3",
    )
    partition = {"qos": "big", "max_job_nodes": 1, "preempt_mode": "off", "grace_time": 20}
    assert read.policies["slurm"][0] == {
        "preempt": "partition",
        "preempt_mode": "cancel",
        "requeue_delay": 31,
        "half_life": None,
        "bf_window": 120,
        "bf_resolution": 5,
        "bf_window_linear": 7,
        "batch_sched_delay": 0,
        "assoc_limit_stop": True,
        "charge_at_end": False,
        "node_weights": {"b": 9},
        "default_memory_per_node": "all",
        "partitions": {"main": {"factor": 1, "tier": 2, "default_memory_per_core": 3 * MIB, **partition}},
    }


@pytest.mark.parametrize(
    ("lines", "expected"),
    [([], {}), (["DefMemPerNode=5"], {"default_memory_per_node": 5 * MIB}),
     (["SelectTypeParameters=CR_CPU_Memory", "DefMemPerCPU=2"], {"default_memory_per_core": 2 * MIB}),
     (["SelectTypeParameters=CR_Core", "DefMemPerCPU=2"], {})],
)  # fmt: skip
def test_default_memory(site, lines, expected):
    options = site("NodeName=a", *lines).policies["slurm"][0]
    assert {name: value for name, value in options.items() if "memory" in name} == expected


def test_include(tmp_path, write, site):
    (tmp_path / "more").mkdir()
    write("more/nodes.conf", "NodeName=a", "Include rest.conf", "Include top.conf")
    write("more/rest.conf", "NodeName=b")
    write("top.conf", "NodeName=c")
    (tmp_path / "east_parts.conf").write_bytes(b"# caf\xe9\nPartitionName=p Nodes=b,c")
    read = site(
        "ClusterName=East",
        "NodeName=DEFAULT CPUs=2",
        "Include more/nodes.conf",
        f"include {tmp_path}/gone/%c_parts.conf",
    )
    assert (names(read), names(read, "p"), read.cluster.cores) == (["a", "b", "c"], ["b", "c"], 6)


@pytest.mark.parametrize(
    ("lines", "message"),
    [(["Include none.conf"], "line 1: Include: there is no file 'none.conf'"),
     (["", "Include loop.conf"], r"loop.conf, line 1: Include: .*slurm.conf would include itself"),
     (["Include %c.conf"], "put ClusterName above"), (["Include ."], "there is no file"),
     (["NodeName=a", *["Include empty.conf"] * 4], "line 5: Include: over the limit"),
     (["NodeName=a\\", " CPUs=many"], "line 1: CPUs: 'many' is not a whole number"),
     (["NodeName=a", "NodeName=a"], "line 2: NodeName: a is defined twice"),
     (["NodeName=a CPUs=2 CoreSpecCount=2"], "cores is 0"), (["NodeName=a State=FUTURE"], "no node that is in service"),
     (["NodeName=a", "PartitionName=p Nodes=b"], "line 2: Nodes: there is no node 'b'"),
     (["NodeName=n[1-9]", *(f"PartitionName=p{at} Nodes=ALL" for at in range(3))], "line 4: Nodes: .* over the limit")],
)  # fmt: skip
def test_refusals(write, site, monkeypatch, lines, message):
    monkeypatch.setattr(records, "MAX_INCLUDED_FILES", 3)
    monkeypatch.setattr(nodes, "MAX_MENTIONS", 20)
    write("loop.conf", "Include slurm.conf")
    write("empty.conf")
    with pytest.raises(sl.InputError, match=message):
        site(*lines)


def test_includes_that_are_nested_too_deeply(write, site):
    for level in range(20):
        write(f"{level}.conf", f"Include {level + 1}.conf")
    with pytest.raises(sl.InputError, match=r"15\.conf, line 1: Include: over the limit"):
        site("Include 0.conf")


def test_text_that_is_no_setting_is_named(site):
    assert "line 2: 'b' is not Key=value" in site("NodeName=a,b", "PartitionName=p Nodes=a, b").findings[0]


@pytest.mark.parametrize("text", [LISTED_NODES, LISTED_NODES.replace("\n   ", " ")])
def test_the_listing_of_nodes(site, text):
    read = site(text)
    assert read.cluster.nodes == (
        sl.Node("n1", 14, sockets=2, memory=63_000 * MIB, gpus=2, groups=("ib", "new", "main", "gpu")),
        sl.Node("n2", 8, sockets=1, memory=32_000 * MIB, groups=("main",)),
    )
    assert (read.policies["slurm"][0]["node_weights"], "State of n2" in read.findings[0]) == ({"n1": 5}, True)


def test_the_listing_of_partitions(site):
    listed = (
        "PartitionName=gpu\n   AllowGroups=ALL Default=YES QoS=N/A\n   DefaultTime=NONE MaxTime=1-00:00:00 Nodes=n1"
    )
    read = site(LISTED_NODES, listed)
    assert (read.default_partition, read.partitions["gpu"].max_time, names(read, "gpu")) == ("gpu", 86_400, ["n1"])
    assert len(read.findings) == 1


def test_lists_of_hosts_are_refused_before_they_are_expanded():
    assert hosts("a[1,3-4] b") == ["a1", "a3", "a4", "b"]
    for expression in ("n" + "[1-9999]" * 5000, "x" * 300, "n[1"):
        with pytest.raises(ValueError, match=r"limit|brackets"):
            hosts(expression)
