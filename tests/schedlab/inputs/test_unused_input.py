"""Input that has no effect, or is given twice, is named in a warning."""

import pandas as pd
import pytest

import schedlab as sl
from tests.support import column, outages

JOBS = pd.DataFrame({"submit": 0, "runtime": [10, 20], "cores": 1})
BATSIM = '{"nb_res":1,"jobs":[{"id":1,"subtime":0,"res":2,"res":1,"profile":"p"}],"profiles":{"p":{"type":"delay","delay":1}}}'
SWF_ROW = "1 0 -1 10 1 -1 -1 1 10 -1 1 1 -1 -1 -1 -1 -1 -1"


def warned(workload=JOBS, cluster="1x1", **settings):
    return " ".join(sl.run(workload, "fcfs", cluster, **settings).warnings)


@pytest.mark.parametrize(
    ("heading", "ours"),
    [("MemoryGB", "memory"), ("mem_mb", "memory"), ("req_mem", "memory"), ("gpu_count", "gpus"), ("GPUs per job", "gpus"), ("waltime", "walltime"),
     ("time_limit_min", "walltime"), ("priorityclass", "priority"), ("not_before_s", "not_before"), ("start_time", "recorded_start"), ("cpus", "cores")],
)  # fmt: skip
def test_a_heading_like_ours_is_named_and_passes_through(heading, ours):
    seen = []

    def policy(view):
        seen.extend(job.extra[heading] for job in view.queue)
        view.start(view.queue[0]) if len(view.queue) and view.fits(view.queue[0]) else None

    result = sl.run(JOBS.assign(**{heading: 7}), policy, "1x1")
    assert f"{heading!r} is not read as {ours}" in result.warnings[0]
    assert set(seen) == {7}


def test_columns_that_are_used_or_are_not_like_ours_get_no_warning():
    assert warned(JOBS.assign(idle=1, member=1, account="a", qos="q", cores_used=1, original_id=1)) == ""
    assert warned(JOBS.assign(cpu_milli=1000), columns={"cores": "cpu_milli / 1000"}) == ""


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"workload": JOBS.assign(**{"priority (percent)": 1})}, "(percent) of priority"), ({"columns": {"cores": "cores (k)"}}, "(k) of cores"),
     ({"workload": JOBS.rename(columns={"submit": "submit (CET)"}).assign(**{"submit (CET)": "2024-03-01"})}, "(CET) of submit"),
     ({"cluster": [{"name": "a", "cores": 1, "speed (GHz)": 2}]}, "(GHz) of speed"), ({"cluster": [{"name": "a", "cores": 1, "memory_gb": 2}]}, "memory_gb"),
     ({"workload": JOBS.assign(memory=[1, None])}, "1 of 2 jobs give memory"), ({"workload": JOBS.assign(node_groups="big")}, "no node declares groups"),
     ({"workload": JOBS.assign(package="cuda")}, "no node declares packages"), ({"workload": JOBS.assign(gpus=[0, 2])}, "1 of 2 jobs give gpus"),
     ({"workload": JOBS.assign(start=1, Start=2)}, "several columns stand for recorded_start"),
     ({"actions": [{"time": 1, "job_id": 1, "action": "hold", "priority": 3}]}, "priority is not used"),
     ({"workload": "bags:count=1,tasks=1,TASKS=2"}, "tasks is set twice"), ({"workload": "workflows:count=1,shape=chain,width=3"}, "width has no"),
     ({"workload": "bags:count=1", "columns": "runtime=work"}, "columns has no"), ({"failures": "mtbf=1y,repair_sigma=2"}, "repair_sigma has no")],
)  # fmt: skip
def test_table_input_without_effect(settings, words):
    assert words in warned(**settings)


@pytest.mark.parametrize(
    ("setting", "value", "companion"),
    [("shake", 1, {"replicate": "shake"}), ("outage_columns", "up=up", {"outages": outages(("n0", 1, 2))}), ("leases", "1/3", {"mtbf": "1y"}),
     ("retries", 1, {"crash_probability": 0.1}), ("retry_delay", 1, {"mtbf": "1y"}), ("on_failure", "fail", {"mtbf": "1y"}),
     ("retry_crashes", False, {"crash_mtbf": "1d"}), ("restart_cost", 1, {"checkpoint_interval": 5}), ("grace", 1, {"max_walltime": 99}),
     ("start_timeout", 9, {"startup": 1}), ("cluster_columns", "cores=n", {"cluster": [{"name": "a", "n": 1}]})],
)  # fmt: skip
def test_a_setting_that_needs_another(setting, value, companion):
    assert f"{setting} has no effect" in warned(**{setting: value})
    assert "has no effect" not in warned(**{setting: value}, **companion)


def test_a_workload_that_was_read_with_these_columns():
    workload = sl.read_workload(JOBS.rename(columns={"cores": "n"}), columns={"cores": "n"})
    assert warned(workload, columns="cores=n") == ""
    assert "columns has no effect" in warned(workload, columns="walltime=runtime")


@pytest.mark.parametrize(
    ("table", "name", "text", "words"),
    [("workload", "a.json", BATSIM, "'res' is given twice"), ("workload", "a.swf", f"; MaxProcs: 1\n; MaxProcs: 2\n{SWF_ROW}", "MaxProcs twice"),
     ("workload", "a.txt", "JobID|Submit|Elapsed|NCPUS|NCPUS\n1|2024-03-01T09:00:00|00:10|2|1", "ncpus is given twice"),
     ("cluster", "slurm.conf", "NodeName=a CPUs=1 cpus=2", "CPUs is given twice"),
     ("cluster", "slurm.conf", "NodeName=a\nPriorityWeightAge=1\nPriorityWeightAge=2", "line 3: PriorityWeightAge is given twice"),
     ("cluster", "pj.conf", "backend a 1 h j c\njobtime 50\njobtime 60", "jobtime is given twice"),
     ("cluster", "a.toml", "Nodes=[{name='a',cores=1}]\nnodes=[{name='b',cores=1}]", "'Nodes' is not used"),
     ("cluster", "a.csv", "name,cores,cpus\na,1,2", "'cpus' is not used")],
)  # fmt: skip
def test_given_twice(tmp_path, table, name, text, words):
    (tmp_path / name).write_text(text)
    assert words in warned(**{table: tmp_path / name})


def test_one_heading_mapped_twice_in_two_spellings():
    table = JOBS.rename(columns={"runtime": "secs"})
    result = sl.run(table, "fcfs", "1x1", columns={"runtime": "secs", "walltime": "Secs"})
    assert column(result, "runtime") == column(result, "walltime") == [10, 20]
