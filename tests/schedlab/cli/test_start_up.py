"""A plain run loads only what it needs."""

import subprocess
import sys

from policies.registry import POLICIES
from policies.traits import traits_of

PROGRAM = """
import atexit, sys
from schedlab.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


def test_a_run_imports_no_other_policy_and_nothing_for_display():
    command = [sys.executable, "-c", PROGRAM, "run", "demo", "-p", "easy", "--json"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())
    assert "policies.easy" in loaded
    assert not loaded & {"policies.pbs", "policies.pj", "policies.slurm", "rich", "tqdm", "scipy", "matplotlib"}


def test_each_policy_is_listed_under_its_own_name():
    assert [traits_of(policy).name for policy in POLICIES.values()] == list(POLICIES)
