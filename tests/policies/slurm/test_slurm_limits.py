"""The limits of partitions, QOS and associations."""

from random import Random

import pytest

import schedlab as sl
from tests.limit_checks import most_at_once
from tests.scenarios import seeds, spread_scenario
from tests.support import check, cluster, column, jobs, starts, story

NODES = cluster(**{name: {"cores": 4, "memory": 1000, "gpus": 2} for name in "abcd"})
PAIR = jobs("submit cores time memory gpus user account", A=(0, 4, 100, 600, 2, "ann", "phys"), B=(0, 4, 100, 600, 2, "ann", "phys"))  # fmt: skip


@pytest.mark.parametrize(
    ("option", "name", "words"),
    [
        ("qos_limits.normal.max_run=1", "qos_limit", "QOSGrpJobsLimit"),
        ("qos_limits.normal.max_cores=7", "qos_limit", "QOSGrpCpuLimit"),
        ("qos_limits.normal.max_gpus=3", "qos_limit", "QOSGrpGRES"),
        ("qos_limits.normal.max_user_run=1", "user_limit", "QOSMaxJobsPerUserLimit"),
        ("qos_limits.normal.max_user_cores=7", "user_limit", "QOSMaxCpuPerUserLimit"),
        ("qos_limits.normal.max_user_memory=1100", "user_limit", "QOSMaxMemoryPerUser"),
        ("qos_limits.normal.max_user_nodes=1", "user_limit", "QOSMaxNodePerUserLimit"),
        ("qos_limits.normal.max_account_run=1", "account_limit", "MaxJobsPerAccount"),
        ("qos_limits.normal.max_account_cores=4", "account_limit", "MaxCpuPerAccount"),
        ("accounts.phys.max_run=1", "account_limit", "AssocGrpJobsLimit"),
        ("accounts.root.max_cores=4", "account_limit", "AssocGrpCpuLimit"),
        ("accounts.root.max_user_run=1", "user_limit", "AssocMaxJobsLimit"),
        ("accounts.phys.users.ann.max_nodes=1", "user_limit", "AssocGrpNodeLimit"),
        ("max_user_gpus=2", "user_limit", "QOSMaxGRESPerUser"),
    ],
)
def test_each_limit_has_slurm_s_words(option, name, words):
    result = sl.run(PAIR, f"slurm:{option}", NODES)
    assert (story(result, "B"), story(result, "B", "message")) == ([(0, 100, name)], [(0, 100, words)])


@pytest.mark.parametrize(
    ("option", "words"),
    [("qos_limits.normal.max_job_cores=3", "QOSMaxCpuPerJobLimit"), ("accounts.root.max_job_gpus=1", "AssocMaxGRESPerJob"),
     ("qos_limits.normal.max_walltime=99", "QOSMaxWallDurationPerJobLimit"), ("accounts.phys.max_walltime=99", "AssocMaxWallDurationPerJobLimit"),
     ("qos_limits.normal.max_user_cores=3", "QOSMaxCpuPerUserLimit")],
)  # fmt: skip
def test_a_job_that_can_never_pass_waits_for_ever_or_is_denied(option, words):
    waiting = sl.run(PAIR, f"slurm:{option}", NODES)
    assert (column(waiting, "state"), set(waiting.waits["message"])) == (["unfinished"] * 2, {words})
    denied = sl.run(PAIR, f"slurm:{option},qos_limits.normal.deny_on_limit=true", NODES)
    assert (column(denied, "state"), column(denied, "message")) == (["rejected"] * 2, [words] * 2)


def test_submissions_count_waiting_jobs_too():
    workload = jobs("submit cores time", A=(0, 1, 50), B=(10, 1, 50), C=(20, 1, 50), D=(50, 1, 50))
    result = sl.run(workload, "slurm:qos_limits.normal.max_user_submit=2", "1x1")
    assert column(result, "message") == [None, None, "QOSMaxSubmitJobPerUserLimit", None]


def test_a_job_without_a_time_limit_gets_the_maximum():
    result = sl.run(jobs("submit cores runtime", A=(0, 1, 500)), "slurm:qos_limits.normal.max_walltime=60", "1x1")
    assert (column(result, "end"), column(result, "state")) == ([60], ["timeout"])


def test_a_partition_s_most_nodes():
    """B would be spread over a, b and c, and gets two nodes instead. C cannot do with two."""
    workload = jobs("submit cores time queue", B=(0, 6, 9, "p"), C=(0, 9, 9, "p"))
    result = sl.run(workload, "slurm:partitions.p.max_job_nodes=2", cluster(a=1, b=1, c=4, d=4))
    assert (list(result.attempts["nodes"]), set(result.waits["message"])) == (["2-3"], {"PartitionNodeLimit"})


THREE = jobs("submit cores time user account queue qos", **dict.fromkeys("ABC", (0, 1, 100, "ann", "phys", "p", "own")))  # fmt: skip


@pytest.mark.parametrize(
    ("options", "running"),
    [
        ("qos_limits.own.max_user_run=2,accounts.phys.max_user_run=1", 2),
        ("qos_limits.own.max_cores=2,accounts.phys.max_cores=1", 2),
        ("qos_limits.own.max_user_cores=2,accounts.phys.max_cores=1", 1),
        ("partitions.p.qos=part,qos_limits.part.max_run=2,qos_limits.own.max_run=1", 2),
        ("partitions.p.qos=part,qos_limits.part.max_run=2,qos_limits.own.max_run=1,qos_limits.own.over_partition_qos=true", 1),
        ("accounts.root.max_user_run=1,accounts.phys.max_user_run=2", 2),
        ("accounts.root.max_run=1,accounts.phys.max_run=2", 1),
        ("partitions.p.max_user_run=2,qos_limits.own.max_user_run=1", 1),
        ("max_user_run=1,qos_limits.own.max_user_run=2", 1),
    ],
)  # fmt: skip
def test_the_first_limit_of_a_kind_holds_and_not_the_tightest(options, running):
    assert starts(sl.run(THREE, f"slurm:{options}", "3x1")).count(0) == running


def test_a_job_counts_towards_a_limit_that_is_hidden_from_it():
    policy = "slurm:qos_limits.own.max_cores=9,accounts.phys.max_cores=2"
    assert starts(sl.run(THREE.assign(qos=["own", "own", "normal"]), policy, "3x1")) == [0, 0, 100]


@pytest.mark.parametrize(("stops", "expected"), [(False, [0, 100, 0]), (True, [0, 100, 100])])
def test_a_job_at_a_limit_blocks_nobody_unless_the_site_says_so(stops, expected):
    workload = THREE.assign(account=["phys", "phys", "chem"])
    policy = f"slurm:accounts.phys.max_cores=1,backfill=false,assoc_limit_stop={stops}"
    assert starts(sl.run(workload, policy, "3x1")) == expected


def test_typed_limits_are_laid_over_those_of_the_site(tmp_path):
    (conf := tmp_path / "slurm.conf").write_text("NodeName=n1 CPUs=3\nPartitionName=p Nodes=ALL PriorityTier=7\n")
    result = sl.run(THREE, "slurm:partitions.p.max_user_run=1", conf)
    assert (starts(result), result.settings["policy"]["options"]["partitions"]["p"]["tier"]) == ([0, 100, 200], 7)


@pytest.mark.parametrize("seed", seeds(25))
def test_no_limit_is_passed_and_the_accounts_balance_with_failures_and_preemption(seed):
    random, scenario = Random(seed), spread_scenario(seed)
    for job in scenario["workload"]:
        job |= {name: random.choice(values) for name, values in {"user": "uvw", "account": "ab", "qos": "hl"}.items()}
    cores, nodes, gpus, running = (random.randint(*bounds) for bounds in ((3, 9), (1, 3), (1, 4), (1, 4)))
    policy = {
        "name": "slurm", "bf_interval": 2, "bf_resolution": 1, "weight_fairshare": 50, "calc_period": 7,
        "preempt": "qos", "requeue_delay": seed % 3, "preempt_mode": random.choice(["requeue", "requeue", "cancel"]),
        "qos_limits": {"h": {"preempts": ["l"], "max_user_nodes": nodes}, "l": {"max_gpus": gpus, "grace_time": seed % 2 * 3}},
        "accounts": {"a": {"max_cores": cores}, "b": {"max_run": running}},
    }  # fmt: skip
    result = sl.run(policy=policy, **scenario)
    check(result, sl.read_workload(scenario["workload"]).jobs)
    assert most_at_once(result, scenario, "cores", account="a") <= cores
    assert most_at_once(result, scenario, "jobs", account="b") <= running
    assert most_at_once(result, scenario, "gpus", qos="l") <= gpus
    assert max(most_at_once(result, scenario, "nodes", qos="h", user=user) for user in "uvw") <= nodes
