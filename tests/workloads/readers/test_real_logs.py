"""Real files, against totals that were counted without our readers."""

import re
from collections import Counter

import pytest

import schedlab as sl
from tests.support import jobs
from workloads.site.clusters import read_cluster
from workloads.site.events import load_outages

XDMOD = re.split(
    ",",
    "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,Elapsed,"
    "ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName",
)
AWS = re.split(
    ",",
    "State,JobID,ReqCPUS,ReqMem,ReqNodes,Constraints,Submit,Eligible,Start,Elapsed,Suspended,End,ExitCode,"
    "DerivedExitCode,AllocNodes,NCPUS,MaxDiskRead,MaxDiskWrite,MaxPages,MaxRSS,MaxVMSize,CPUTime,UserCPU,SystemCPU,"
    "TotalCPU,Partition",
)
EVALYS = {"cores": "requested_number_of_resources", "recorded_start": "starting_time"}


@pytest.mark.parametrize(
    ("file", "columns", "read", "count", "work"),
    [
        ("sacct/xdmod_pozidriv.txt", XDMOD, 2500, 2500 - 55, 150_558_608),
        ("sacct/xdmod_four_jobs.txt", XDMOD, 4, 3, 77_855_376),
        ("sacct/xdmod_arrays.txt", XDMOD, 6, 17, 17 * 256 * 259_200),  # of 23 task slots, 6 are repeats
        ("sacct/aws_steps.txt", AWS, 878, 483 - 96, 95_925),  # in no time, 86 were cancelled and 10 failed with no node
        ("sacct/csu_fixed_width.txt", None, 8 + 1, 8, 21_285),
        ("sacct/sarc_21_08.json", None, 1, 1, 345_204),
        ("sacct/sarc_22_05.json", None, 1, 1, 11_942_688),
        ("sacct/slurmweb_25_11.json", None, 1, 1, 82),
        ("sacct/aws_array.txt", AWS[:-1], 16 + 3, 8, 2408),
        ("sacct/slurm2sql_steps.txt", None, 5, 1, 25_610),
        ("sacct/ubsim_pipe_in_field.txt", None, 7, 1, 112),
        ("sacct/ubsim_multiline.txt", None, 13, 2, 5_529_712),
        ("pbs/torque_20130819.log", None, 714, 234, 16_932_487),
        ("pbs/pbspro_casper.log", None, 18, 4 + 1, 2353 + 5),  # with an earlier attempt
        ("pbs/xdmod_mixed.log", None, 9, 9, 7_756_872),
        ("batsim_json/batsim4_hpc_seed1.json", None, 250, 250, 969_575.04),
        ("batsim_json/batsim4_walltime.json", None, 44, 22, 220),
        ("batsim_json/batsim5_delays.json", None, 10, 10, 100),
        ("batsim_json/batsim5_sequence.json", None, 23, 23, 16_019),
        ("batsim_json/batsimpy_various.json", None, 10, 1, 20.2),
        ("batsim_jobs_csv/evalys_jobs.csv", EVALYS, 250, 250, 965_804),
        (
            "gpu/philly_chronus_derived.csv",
            {"cores": "num_gpu", "gpus": "num_gpu"},
            3000,
            3000 - 19,
            2_175_312,
        ),  # no GPU
    ],
)
def test_totals(data, file, columns, read, count, work):
    workload = sl.read_workload(data / "logs" / file, columns=columns)
    assert (workload.report.read, len(workload.jobs)) == (read, count)
    assert (workload.jobs["cores"] * workload.jobs["runtime"]).sum() == pytest.approx(work, abs=0.005)
    assert workload.report.used == (6 if "arrays" in file else count)


@pytest.mark.parametrize(
    ("file", "columns", "cause"),
    [
        ("sacct/kabre_no_jobid.txt", None, "without JobID, Elapsed .or Start and End., NCPUS; export with"),
        ("sacct/sarc_23_02_running.json", None, "1 row skipped: it had not ended"),
        ("sacct/aws_start_none.txt", AWS, "2 rows skipped: it never started"),
        ("sacct/xdmod_unfinished.txt", XDMOD, "it had not ended.*it never started"),
        ("batsim_json/pybatsim_backfill.json", None, "73 rows skipped: its profile is of flops"),
    ],
)
def test_refusals(data, file, columns, cause):
    with pytest.raises(sl.InputError, match=cause):
        sl.read_workload(data / "logs" / file, columns=columns)


@pytest.mark.parametrize(
    ("file", "tasks", "edges", "work", "path"),
    [
        ("forkjoin10", 10, 16, 1028.704, 307.36),
        ("montage_005d", 58, 114, 221.726, 21.385),
        ("eager_v1_2", 26, 44, 2850.949, 1388.427),
    ],
)
def test_workflows_take_their_critical_path(data, file, tasks, edges, work, path):
    result = sl.run(data / f"logs/wfformat/{file}.json", "easy", "100x1")
    assert (len(result.jobs), result.jobs["after"].str.split(";").str.len().sum()) == (tasks, edges)
    assert (result.ledger["useful"], result.summary["mean_workflow_makespan"]) == pytest.approx((work, path))


def test_alibaba(data):
    columns = {
        "job_id": "name",
        "submit": "creation_time",
        "runtime": "deletion_time-scheduled_time",
        "cores": "cpu_milli/1000",
    }
    workload = sl.read_workload(
        data / "logs/gpu/alibaba2023_pods.csv", columns=columns | {"gpus": "num_gpu*gpu_milli/1000"}
    )
    pods = workload.jobs
    assert (workload.report.read, len(pods)) == (8152, 7255)
    assert (pods["cpu_milli"] * pods["runtime"]).sum() / 1000 == pytest.approx(2_506_537_593.492, abs=0.01)
    assert (pods["cores"] - pods["cpu_milli"] / 1000).between(0, 1, inclusive="left").all()
    nodes = read_cluster(
        data / "logs/gpu/alibaba2023_nodes.csv", {"name": "sn", "cores": "cpu_milli/1000", "memory": "memory_mib (MiB)"}
    ).cluster
    assert (len(nodes.nodes), nodes.cores, sum(node.gpus for node in nodes.nodes), nodes.nodes[0].memory) == (
        1523,
        125_514,
        6212,
        2**38,
    )


def test_recorded_waits(data):
    summary = sl.run(data / "logs/batsim_jobs_csv/evalys_jobs.csv", cluster="128x1", columns=EVALYS).summary
    assert summary["recorded_mean_wait"] == pytest.approx(121.96, abs=0.005)


@pytest.mark.parametrize(
    ("file", "totals", "partitions"),
    [("ub_medium", (217, 7968, 20), {"general-compute": 215, "debug": 2}), ("ub_micro", (10, 120, 2), {"normal": 10, "debug": 2}),
     ("schedmd_example", (32, 32, 0), {"debug": 32})],
)  # fmt: skip
def test_slurm_conf(data, file, totals, partitions):
    machine = read_cluster(data / f"logs/slurm_conf/{file}.conf").cluster
    assert (len(machine.nodes), machine.cores, sum(node.gpus or 0 for node in machine.nodes)) == totals
    assert Counter(group for node in machine.nodes for group in node.groups).items() >= partitions.items()


def test_failure_traces(data):
    folder = data / "logs/failures"
    hbd, lanl, alea = (
        load_outages(folder / name)
        for name in ("infinitehbd_fault_trace.json", "lanl_head.csv", "metacentrum.mwf.failures")
    )
    assert (len(hbd), hbd.cells["node"].nunique(), lanl.report.read, len(lanl), alea.report.read, len(alea)) == (
        584,
        231,
        7000,
        6993,
        420,
        569,
    )
    assert (alea.cells["up"] - alea.cells["down"]).sum() == 647_688_576
    year = jobs("submit cores runtime", A=(0, 1, 0), B=(400 * 86_400, 1, 0))
    ledger = sl.run(year, cluster="400x1", outages=folder / "infinitehbd_fault_trace.json").ledger
    assert ledger["down"] / 86_400 == pytest.approx(3231.3222, abs=1e-4)
