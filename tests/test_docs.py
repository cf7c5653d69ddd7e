"""Runs every command and snippet in the documentation.

A page's blocks run in order, in one folder. A block with a title is written to that file, and a `text`
block straight after a command or snippet is its expected output.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from policies.base import options_model
from policies.registry import POLICIES
from schedlab.cli.flags import FLAGS
from schedlab.settings import Settings
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?', re.MULTILINE | re.DOTALL)
RUN_BY_CI = ("python3 -m venv", "uv ", ".ci/run")
TRACE = "KTH-SP2.swf.gz"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for folder in ("examples", "benchmarks"):
        shutil.copytree(ROOT / folder, folder)
    # Any SWF file with a header serves to check the commands that name an archive trace.
    shutil.copy(ROOT / "tests/workloads/tiny.swf", "tiny.swf")
    subprocess.run(f"gzip -c tiny.swf > {TRACE}", shell=True, check=True)
    names = {}
    for language, title, code, expected in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            assert not Path(title).exists() or Path(title).read_text() == code
            Path(title).write_text(code)
            continue
        assert language in ("python", "sh"), f"nothing checks this {language} block"
        if language == "python":
            exec(code, names)
            output = capsys.readouterr().out
        else:
            output = "".join(map(run_command, code.splitlines()))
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
    settings = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert [name for name in (*Settings.model_fields, *FLAGS) if f"`{name}`" not in settings] == []
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    options = [name for policy in POLICIES.values() for name in options_model(policy()).model_fields]
    assert [name for name in options if f"`{name}`" not in manual] == []
