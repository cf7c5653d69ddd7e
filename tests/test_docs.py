"""Runs every command and snippet in the documentation.

A page's blocks run in order, in one folder. A block with a title is written to that file, and a `text`
block straight after a command or snippet is its expected output. Servers get a free port on loopback, and
Slurm's commands are stand-ins that run the job here. So is the library that needs PyTorch.
"""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import schedlab as sl
from policies.base import option_fields
from policies.registry import POLICIES
from schedlab.inputs.settings import Settings
from tests.support import ROOT, program

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?', re.MULTILINE | re.DOTALL)
RUN_BY_CI = ("python3 -m venv", "uv ", ".ci/run")
PLAIN_COMMAND = re.compile(r"schedlab [^|<>$*;&#]*")
TRACE = "KTH-SP2.swf.gz"
STAND_INS = {
    "sbatch": 'setsid bash "$1" >/dev/null 2>&1 <"$1" &\nsleep 0.2\necho "Submitted batch job $!"',
    "sacct": "true",
    "sacctmgr": "true",
    "scontrol": "true",
    "scancel": 'kill -- "-$1"',
}
UNTRAINED_MODEL = """
class MaskablePPO:
    def __init__(self, policy, env, **options):
        self.env = env

    def learn(self, steps):
        self.env.reset(seed=0)
        self.env.step(self.env.get_wrapper_attr("action_masks")().argmax())

    def predict(self, observation, action_masks, deterministic):
        return action_masks.argmax(), None
"""


@pytest.fixture
def background():
    processes = []
    yield lambda line: processes.append(subprocess.Popen(shlex.split(line), stderr=subprocess.DEVNULL))
    for process in reversed(processes):
        process.terminate()
        process.wait(timeout=60)


def as_tested(page):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    return page.read_text(encoding="utf-8").replace("8786", str(port)).replace('"ib0"', '"lo"')


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch, capsys, cli, background):
    def run(line):
        if line.endswith("&"):
            return background(line[:-1]) or ""
        # Most commands take less time than a new interpreter; those of the README get one all the same.
        if page.name == "README.md" or not PLAIN_COMMAND.fullmatch(line):
            return run_command(line)
        status, output, errors = cli(*shlex.split(line)[1:])
        assert status == 0, f"{line}\n{errors}"
        return output

    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]]))
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    for name, script in STAND_INS.items():
        Path(name).write_text(f"#!/bin/bash\n{script}\n")
        Path(name).chmod(0o755)
    for folder in ("examples", "benchmarks"):
        shutil.copytree(ROOT / folder, folder)
    Path("examples/sb3_contrib.py").write_text(UNTRAINED_MODEL)
    # Any SWF file with a header serves to check the commands that name an archive trace.
    shutil.copy(ROOT / "tests/workloads/tiny.swf", "tiny.swf")
    if page.name == "paper.md":
        # This one needs a year.
        sl.convert("demo", "tiny.swf", overwrite=True, load=0.04)
    subprocess.run(f"gzip -c tiny.swf > {TRACE}", shell=True, check=True)
    names = {"__name__": "__main__"}
    for language, title, code, expected in BLOCK.findall(as_tested(page)):
        if title:
            assert not Path(title).exists() or Path(title).read_text() == code
            Path(title).parent.mkdir(exist_ok=True)
            Path(title).write_text(code)
            for command in re.findall(r"run: (schedlab .*)", code):
                run_command(command)
            if language == "latex":
                run_command(f"{program('pdflatex')} -halt-on-error {title}")
            continue
        assert language in ("python", "sh"), f"nothing checks this {language} block"
        if language == "python":
            exec(code, names)
            output = capsys.readouterr().out
        else:
            output = "".join(map(run, code.splitlines()))
        if expected:
            assert output.split() == expected.split()


def run_command(line):
    if line.startswith(RUN_BY_CI):
        if not line.endswith("schedlab compare") or line.startswith("uv "):
            return ""
        line = "schedlab compare"
    done = subprocess.run(line, shell=True, capture_output=True, encoding="utf-8", env=os.environ | {"PYTHONUTF8": "1"})
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_and_option_is_documented():
    settings = (ROOT / "docs/reference/settings.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in settings] == []
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES if page.parent.name != "reference")
    options = [name for policy in POLICIES.values() for name in option_fields(policy())]
    assert [name for name in options if f"`{name}`" not in manual] == []


def test_the_reference_is_that_of_the_source(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools/reference.py"], cwd=tmp_path, check=True)
    written, stored = (
        {page.name: page.read_text(encoding="utf-8") for page in (root / "docs/reference").iterdir()}
        for root in (tmp_path, ROOT)
    )
    assert written == stored, "run tools/reference.py"
