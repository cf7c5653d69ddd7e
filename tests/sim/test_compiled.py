"""Compiled modules give the results of their source, and are used only while they match it."""

import os
import pickle
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from types import SimpleNamespace

import pytest

import schedlab as sl
import sim
from schedlab.sweeps import fingerprint
from sim import compiled
from sim.kernel.ticks import snap
from tests.scenarios import seeds, troubled_scenario, variant
from tests.support import POLICIES, ROOT, assert_same

needs_build = pytest.mark.skipif(sim.WHY_UNCOMPILED is not None, reason=f"uncompiled: {sim.WHY_UNCOMPILED}")
PARTS = ("jobs", "attempts", "waits", "outages", "holds", "summary", "ledger", "lost_work")


def scenario(seed):
    """Odd seeds ask only for cores, which has a path of its own, and have times that are not whole."""
    settings = troubled_scenario(seed)
    if seed % 2:
        del settings["outages"]
        settings["cluster"] = "3x2"
        settings["workload"] = [
            {"job_id": job["job_id"], "submit": job["submit"], "runtime": job["runtime"] * 0.7, "walltime": job.get("walltime"), "cores": 1 + row * seed % 6}
            for row, job in enumerate(settings["workload"])
        ]  # fmt: skip
    return settings


def outcomes():
    """What must not depend on the build: the tables of each scenario under each policy, and the key of a policy."""
    tables = {}
    for seed in seeds(4):
        for policy in POLICIES:
            result = sl.run(policy=variant(policy, seed // 2), **scenario(seed))
            tables[seed, policy] = SimpleNamespace(**{part: getattr(result, part) for part in PARTS})
    used_by_a_policy = (snap, sl.View, sl.View.start, sl.Nodes([1, 2]), sl.Cluster([sl.Node("a", cores=2)]))
    return tables, fingerprint.Fingerprint(fingerprint.code_hash(), used_by_a_policy).text


@needs_build
def test_compiled_and_uncompiled_give_the_same_tables_and_keys(tmp_path):
    program = (
        "import pickle, sys; from tests.sim.test_compiled import outcomes, sim; "
        "assert sim.kernel.ticks.__file__.endswith('.py'); pickle.dump(outcomes(), open(sys.argv[1], 'wb'))"
    )
    command = [sys.executable, "-W", "ignore", "-c", program, tmp_path / "plain"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"SCHEDLAB_COMPILED": "0"}, check=True)
    plain_tables, plain_key = pickle.loads((tmp_path / "plain").read_bytes())
    tables, key = outcomes()
    assert (tables.keys(), key) == (plain_tables.keys(), plain_key)
    for case, result in tables.items():
        assert_same(result, plain_tables[case])
        assert result.holds.equals(plain_tables[case].holds)


@needs_build
def test_every_module_with_declarations_is_compiled():
    modules = [file.with_suffix(".py") for package in ("sim", "policies") for file in (ROOT / package).rglob("*.pxd")]
    names = [".".join(file.relative_to(ROOT).with_suffix("").parts) for file in modules if file.exists()]
    assert names
    assert [name for name in names if not import_module(name).__file__.endswith(EXTENSION_SUFFIXES[0])] == []


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """A source tree whose stamp matches it. Its one binary is never loaded."""
    for name in ("sim/a/one.py", "sim/a/one.pxd", "sim/plain.py", "policies/two.py", "policies/two.pxd", "sim/_binaries/sim.a.one-1.so"):  # fmt: skip
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x = 1")
    monkeypatch.setattr(compiled, "ROOT", tmp_path)
    monkeypatch.setattr(compiled, "FOLDER", tmp_path / "sim/_binaries")
    monkeypatch.setattr(compiled, "STAMP", tmp_path / "sim/_binaries/stamp")
    monkeypatch.setattr(sys, "meta_path", sys.meta_path[:])
    monkeypatch.delenv("SCHEDLAB_COMPILED", raising=False)
    compiled.STAMP.write_text(f"{compiled.hash_of_source()}\nsim.a.one-1.so")
    return tmp_path


def test_a_build_that_matches_is_used_whatever_becomes_of_other_files(tree, capsys):
    (tree / "sim/plain.py").write_text("x = 2")
    os.utime(tree / "sim/a/one.py", (0, 0))
    assert (compiled.install(), capsys.readouterr().err) == (None, "")
    assert sys.meta_path[0].find_spec("sim.a.one").origin == str(tree / "sim/_binaries/sim.a.one-1.so")
    assert sys.meta_path[0].find_spec("sim.plain") is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sim/a/one.py", "x = 2"),
        ("sim/a/one.pxd", "x = 2"),
        ("policies/two.py", "x = 2"),
        ("sim/plain.pxd", ""),
        ("sim/a/one.pxd", None),
        ("sim/a/one.py", None),
        ("sim/_binaries/sim.a.one-1.so", None),
        ("sim/_binaries/stamp", ""),
    ],
)
def test_a_stale_build_is_not_used_and_one_line_says_so(tree, capsys, name, text):
    finders = sys.meta_path[:]
    if text is None:
        (tree / name).unlink()
    else:
        (tree / name).write_text(text)
    assert "does not match" in compiled.install()
    (line,) = capsys.readouterr().err.splitlines()
    assert ("uncompiled" in line, sys.meta_path) == (True, finders)


def test_without_a_build_or_on_request_the_source_runs_quietly(tree, monkeypatch, capsys):
    finders = sys.meta_path[:]
    monkeypatch.setenv("SCHEDLAB_COMPILED", "0")
    assert "SCHEDLAB_COMPILED" in compiled.install()
    monkeypatch.delenv("SCHEDLAB_COMPILED")
    shutil.rmtree(compiled.FOLDER)
    assert "C compiler" in compiled.install()
    assert (capsys.readouterr().err, sys.meta_path) == ("", finders)


def test_the_keys_of_a_sweep_cover_the_declarations(tree, monkeypatch):
    monkeypatch.setattr(fingerprint, "ROOT", tree)
    before = fingerprint.code_hash.__wrapped__()
    shutil.rmtree(compiled.FOLDER)
    assert fingerprint.code_hash.__wrapped__() == before
    (tree / "sim/a/one.pxd").write_text("x = 2")
    assert fingerprint.code_hash.__wrapped__() != before
