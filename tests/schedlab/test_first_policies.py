"""The mistakes of a first policy, and marking a class's policies."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import schedlab as sl
from tests.support import jobs

LOG = jobs("submit cores time", A=(0, 1, 400), B=(0, 2, 200), C=(0, 1, 100))
CLASS = """
import os

def good(view, most=9):
    for job in view.queue:
        if view.fits(job) and len(view.running) < most:
            view.start(job)

def broken(view):
    view.queue[0].runtime

def greedy(view):
    for job in view.queue:
        view.start(job)

def endless(view):
    os.write(1, b"looping")
    while True:
        pass
"""


@pytest.fixture
def folder(cli):
    Path("p.py").write_text(CLASS)
    LOG.to_csv("w.csv", index=False)


def yields(view):
    yield from view.queue


@pytest.mark.parametrize("policy", [lambda view: sorted(view.queue, key=id), lambda view: view.queue[0], yields])
def test_jobs_that_are_returned(policy):
    warnings = " ".join(sl.run(LOG, policy, "2x1").warnings)
    assert "the jobs that it returns or yields are ignored; call view.start(job)" in warnings
    assert "3 of 3 jobs unfinished; the policy never started a job" in warnings


def test_a_policy_that_starts_some_is_not_said_to_start_none():
    result = sl.run(LOG, lambda view: [view.start(job) for job in view.queue if job.job_id == "A"] and None, "2x1")
    assert [words in str(result.warnings) for words in ("2 of 3", "never started", "returns")] == [True, False, False]


def test_a_misnamed_hook_and_one_with_other_arguments():
    class Misnamed(sl.policies.Fcfs):
        def on_finish(self, view, job):
            pass

    class Short(sl.policies.Fcfs):
        def on_end(self, job):
            pass

    assert "on_finish is not a hook, so the engine never calls it; did you mean on_end?" in str(
        sl.run(LOG, Misnamed, "2x1").warnings
    )
    with pytest.raises(sl.InputError, match=r"write def on_end\(self, view, job, outcome\)"):
        sl.run(LOG, Short, "2x1")


@pytest.mark.parametrize(
    ("guess", "remedy"),
    [
        ("job.runtime", "use job.estimate; the true run time is hidden"),
        ("job.wait", "view.now - job.submit"),
        ("job.start()", "view.start(job)"),
        ("view.time", "view.now"),
        ("view.queue.sort()", "sorted(view.queue"),
        ("view.queue.pop(0)", "view.queue[0]"),
        ("job.estimat", "did you mean estimate?"),
        ("job.colour", "it has cores, estimate"),
    ],
)
def test_a_guessed_attribute(guess, remedy):
    with pytest.raises(AttributeError) as error:
        sl.run(LOG, lambda view: eval(guess, {"view": view, "job": view.queue[0]}), "2x1")
    assert remedy in str(error.value)


@pytest.mark.parametrize("name", ["sim", "policies", "workloads"])
def test_a_file_with_the_name_of_a_package(tmp_path, name):
    (tmp_path / f"{name}.py").write_text("import schedlab")
    done = subprocess.run([sys.executable, tmp_path / f"{name}.py"], capture_output=True, text=True)
    assert f"{name}.py hides schedlab's own package {name}; rename it" in done.stderr.splitlines()[-1]


def test_a_function_s_keywords_are_options(folder):
    """With one job at a time, B waits 400 s and C 600 s."""
    done = sl.sweep("w.csv", "p.py:good", "2x1", grid={"policy.most": [1, 2]}, workers=1)
    assert list(done.table["mean_wait"] * 3) == pytest.approx([1000, 400])
    assert sl.run("w.csv", "p.py:good:most=1", "2x1").summary["max_wait"] == 600
    with pytest.raises(sl.InputError, match="did you mean 'most'"):
        sl.run("w.csv", "p.py:good:mots=1", "2x1")


def test_an_attribute_without_a_type():
    class Mine(sl.policies.Fcfs):
        k = 2

    with pytest.raises(sl.InputError, match="write k: int = 2"):
        Mine(k=3)


def test_check_policy(cli, folder):
    assert cli("check-policy", "p.py:good", "--scenarios", 5)[:2] == (0, "p.py:good passed 5 scenarios\n")
    status, out, _ = cli("check-policy", "p.py:greedy", "--scenarios", 5)
    assert (status, "PolicyError" in out) == (1, True)


def test_a_comparison_that_keeps_going(cli, folder):
    Path("p.py").write_text(CLASS.replace('os.write(1, b"looping")', "pass"))
    flags = [f"-p{name}=p.py:{name}" for name in ("broken", "endless", "missing", "good")]
    status, out, _ = cli("compare", "w.csv", "--cluster", "2x1", *flags, "--time-limit", "1s", "--json")
    rows = json.loads(out)
    assert (status, list(rows), rows["good"]["max_wait"]) == (1, ["broken", "endless", "missing", "good"], 400)
    for name, words in {"broken": "job.estimate", "endless": "time limit", "missing": "missing"}.items():
        assert (words in rows[name]["error"], rows[name]["mean_wait"]) == (True, None)
    status, out, _ = cli("compare", "w.csv", "--cluster", "2x1", flags[0], flags[3], "--keep-going", "--workers", 1)
    assert (status, "job.estimate" in " ".join(out.split()), "good" in out) == (1, True, True)
    table = sl.compare("w.csv", ["p.py:broken", "fcfs"], "2x1", keep_going=True, workers=1)
    assert list(table["error"].notna()) == [True, False]


def test_an_interruption_says_where_the_policy_was(folder):
    command = [sys.executable, "-m", "schedlab", "run", "w.csv", "--cluster", "2x1", "-p", "p.py:endless"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        process.stdout.read(7)
        process.send_signal(signal.SIGINT)
        errors = process.stderr.read()
    assert ("interrupted in endless (" in errors, "at the simulated time 0" in errors) == (True, True)
    assert (process.returncode, "Traceback" in errors) == (130, False)
