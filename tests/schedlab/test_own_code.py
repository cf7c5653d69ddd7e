"""What a researcher adds without touching schedlab: figures, estimators, orders, placements and whole packages."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import schedlab as sl
from tests.support import column, jobs

THREE = jobs("submit cores runtime walltime user", A=(0, 1, 30, 90, "u"), B=(1, 1, 20, 80, "v"), C=(2, 1, 5, 85, "v"))
PACKAGE = {
    "tinylab/__init__.py": "",
    "tinylab/shared.py": "def pick(jobs, longest):\n    return (max if longest else min)(jobs, key=lambda job: job.estimate)\n",
    "tinylab/code.py": """
import schedlab as sl
from .shared import pick

class ByEstimate(sl.Policy):
    longest: bool = False

    def decide(self, view):
        if view.queue and view.free_cores:
            view.start(pick(view.queue, self.longest))

class FromLimit(sl.Estimator):
    slope: float = 1.0

    def estimate(self, job, node):
        return 100 + self.slope * job.limit

def last_start(result):
    return result.jobs["start"].max()
""",
    "tinylab-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tinylab\nVersion: 1\n",
    "tinylab-1.dist-info/entry_points.txt": "[schedlab.policies]\nby-estimate = tinylab.code:ByEstimate\n",
}
STUDY = """
workload = "jobs.csv"
cluster = "1x1"
policy = "by-estimate:estimator=tinylab.code:FromLimit"

[metrics]
last_start = "tinylab.code:last_start"

[grid]
"policy.estimator.slope" = [1, -1]
"""


def test_an_installed_package_is_swept_on_two_workers(tmp_path):
    for name, text in PACKAGE.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(text)
    pd.DataFrame(THREE).to_csv(tmp_path / "jobs.csv", index=False)
    (tmp_path / "study.toml").write_text(STUDY)
    command = [Path(sys.executable).with_name("schedlab"), "sweep", "study.toml", "--workers", "2", "--out", "out"]

    def sweep():
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return sl.load_sweep(tmp_path / "out")

    # After A, the lower limit goes first (B, then C at 50), or else the higher (C, then B at 35).
    assert sweep().table["last_start"].tolist() == [50, 35]
    code = tmp_path / "site/tinylab/code.py"
    code.write_text(code.read_text().replace('["start"].max()', '["start"].sum()'))
    means = sweep().means()
    assert means[means["metric"] == "last_start"]["mean"].tolist() == [80, 65]


def late(result):
    return (result.jobs["wait"] > 40).sum()


def test_a_metric_works_wherever_a_key_of_the_summary_does(tmp_path):
    result = sl.run(THREE, "fcfs", "1x1", metrics={"late": late})
    result.save(tmp_path / "saved")
    assert result.summary["late"] == sl.load(tmp_path / "saved").summary["late"] == 1
    policies = ["fcfs", "fcfs:order=shortest,estimator=oracle"]
    assert sl.compare(THREE, policies, "1x1", metrics={"late": late})["late"].tolist() == [1, 0]
    done = sl.sweep(THREE, cluster="1x1", grid={"policy": policies}, metrics={"late": late}, workers=1)
    assert done.differences("fcfs", "late")["difference"].tolist() == [-1]
    sl.report(done, tmp_path / "sweep.html")
    sl.report(result, tmp_path / "run.html")
    assert "late" in (tmp_path / "sweep.html").read_text()
    assert done.result(policy="fcfs").summary["late"] == 1


def test_a_check_fails_on_a_metric(cli):
    pd.DataFrame(THREE).to_csv("jobs.csv", index=False)
    Path("mine.py").write_text("def late(result):\n    return (result.jobs['wait'] > 40).sum()\n")
    scenario = 'workload = "jobs.csv"\ncluster = "1x1"\npolicies = ["fcfs", "srtf"]\n[metrics]\nlate = "mine.py:late"\n'
    for relation, status in (("late: srtf < fcfs", 0), ("late: fcfs < srtf", 1)):
        Path("check.toml").write_text(f'{scenario}[check]\nrelations = ["{relation}"]\n')
        cli("check", "check.toml", "--baseline", "base.json", "--update")
        assert cli("check", "check.toml", "--baseline", "base.json")[0] == status


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ({"mean_wait": late}, "already has"),
        ({"all": lambda result: result.jobs}, "return one number"),
        ({"two words": late}, "no name for a figure"),
        ("mean_wiat", "mean_wait"),
        ({"x": "nowhere.at_all:f"}, "nowhere"),
    ],
)
def test_bad_metrics(metrics, message):
    with pytest.raises(sl.InputError, match=message):
        sl.run(THREE, "fcfs", "1x1", metrics=metrics)


def test_the_usual_figures():
    workload = pd.DataFrame(THREE).assign(gpus=[2, 0, 1], memory=[4, 8, 0])
    cluster = sl.Cluster([sl.Node("n", 1, gpus=2, memory=8)])
    summary = sl.run(workload, "fcfs", cluster).summary
    assert summary["mean_turnaround"] == (30 + 49 + 53) / 3
    assert summary["gpu_utilization"] == pytest.approx((2 * 30 + 5) / (2 * 55))
    assert summary["memory_utilization"] == pytest.approx((4 * 30 + 8 * 20) / (8 * 55))
    assert summary["max_user_slowdown"] == pytest.approx((49 / 20 + 53 / 10) / 2)
    trimmed = sl.run(workload, "fcfs", cluster, warm_up="2jobs", slowdown_bound=1).summary
    assert (trimmed["mean_turnaround"], trimmed["mean_bounded_slowdown"]) == (53, 53 / 5)
    assert trimmed["gpu_utilization"] == pytest.approx((2 * 28 + 5) / (2 * 53))
    plain = sl.run(THREE, "fcfs", "1x1").summary
    assert plain["gpu_utilization"] is plain["memory_utilization"] is None


def test_a_workloads_own_turnaround_column_is_kept():
    result = sl.run(pd.DataFrame(THREE).assign(turnaround=7), "fcfs", "1x1")
    assert (result.jobs["turnaround"].astype(int).tolist(), result.summary["mean_turnaround"]) == ([7] * 3, 44)


class Counting(sl.estimators.History):
    step: int = 1
    seen = 0

    def observe(self, *arguments):
        super().observe(*arguments)
        self.seen += self.step


def test_what_an_estimator_has_learned_can_be_read_and_carried_on():
    first = sl.run(THREE, {"name": "easy", "estimator": Counting(step=2)}, "1x1")
    second = sl.run(THREE, first.policy, "1x1")
    assert (first.policy.estimator.seen, second.policy.estimator.seen) == (6, 12)
    assert (column(first, "estimate")[1], column(second, "estimate")[1]) == (80, (20 + 5) // 2)


class Mine(sl.policies.Fcfs):
    alpha: float = 0.0


def test_variants_are_told_apart_and_a_case_has_its_own_grid():
    policies = [Mine(alpha=0.5), Mine(alpha=1.5), {"name": "easy", "estimator": Counting(step=2)}]
    labels = ["Mine:alpha=0.5", "Mine:alpha=1.5", "easy:estimator=Counting,estimator.step=2"]
    assert list(sl.compare(THREE, policies, "1x1").index) == labels
    cases = [{"policy": "easy"}, {"policy": Mine, "grid": {"policy.alpha": [0.5, 1]}}]
    assert len(sl.sweep(THREE, cluster="1x1", cases=cases, workers=1).table) == 3
    with pytest.raises(sl.InputError, match="a grid of its own"):
        sl.sweep(THREE, cluster="1x1", grid={"policy": ["easy", Mine], "policy.alpha": [0.5, 1]}, workers=1)


def test_an_order_and_a_placement_from_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def newest(job):\n    return -job.submit\n\ndef roomiest(asked, node, free):\n    return -free.cores\n"
    )
    assert column(sl.run(THREE, f"fcfs:order={tmp_path}/mine.py:newest", "1x1"), "start") == [0, 35, 30]
    cluster = sl.Cluster([sl.Node("small", 2), sl.Node("large", 4)])
    result = sl.run(THREE, f"fcfs:placement={tmp_path}/mine.py:roomiest", cluster)
    assert result.attempts["nodes"].tolist() == ["1", "1", "0"]


def test_windows_and_samples_of_so_many_jobs():
    def ids(**settings):
        return sl.run("lublin:jobs=300,cores=64,load=0.5", "fcfs", **settings).jobs["job_id"].tolist()

    assert ids(window="10jobs..15jobs") == [11, 12, 13, 14, 15]
    assert ids(replicate="windows", replicate_window="100jobs", seed=2) == list(range(201, 301))
    samples = [ids(replicate="samples", replicate_window="50jobs", seed=seed) for seed in (7, 8)]
    assert samples[0] != samples[1]
    assert all(each == list(range(each[0], each[0] + 50)) for each in samples)


def test_the_lublin_model_warns_of_what_spoils_its_figures():
    result = sl.run("lublin:jobs=600,cores=64,load=1.5", "easy")
    assert result.cluster.cores == 64
    assert [any(word in line for line in result.warnings) for word in ("limit_factor", "offered load")] == [True] * 2
    assert sl.run("lublin:jobs=600,cores=64,load=0.5", "easy", limit_factor=1).warnings == []
    with pytest.raises(sl.InputError, match="lublin:jobs"):
        sl.run("demo:jobs=5000")


def test_a_file_called_lublin_is_still_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lublin").write_text("timestamp,duration,num_gpus\n" + "2017-10-01 00:00:00,50,2\n" * 3)
    assert (len(sl.read_workload("lublin").jobs), len(sl.read_workload("lublin:").jobs)) == (3, 5000)
