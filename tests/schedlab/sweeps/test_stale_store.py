"""A stored run is reused only while all of the user's code that it can import is unchanged."""

import os
import py_compile
import sys
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType

import pytest

import schedlab as sl
from schedlab.sweeps.plan import Plan
from schedlab.sweeps.study_reader import read_study
from tests.support import jobs

# On one core, the mean wait is 4 with the short job first, and 30 with the long one.
JOBS = jobs("submit cores time", A=(0, 1, 60), B=(0, 1, 8))
RULE = "def key(job):\n    return +job.estimate\n"
FILES = {
    "lab_rule.py": RULE,
    "lab_front.py": "def key(job):\n    from lab_middle import key\n    return key(job)\n",
    "lab_middle.py": "from lab_space.deep.rule import key\n",
    "lab_space/deep/rule.py": RULE,
    "lab_pack/__init__.py": "",
    "lab_pack/inner/__init__.py": "",
    "lab_pack/inner/front.py": "def key(job):\n    from .. import rule\n    return rule.key(job)\n",
    "lab_pack/rule.py": RULE,
    "lab_wrap.py": "import functools\n@functools.wraps(abs)\n" + RULE,
    "lab_cached.py": "import functools\n@functools.cache\n" + RULE,
    "site-packages/lab_installed/__init__.py": "from lab_other import key\n",
    "site-packages/lab_other.py": RULE,
}


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    restart()


def restart():
    for name in [name for name in sys.modules if name.startswith("lab_")]:
        del sys.modules[name]
    invalidate_caches()


def write_policy(top, late, key):
    loop = f"for job in sorted(view.queue, key={key}):\n        if view.fits(job):\n            view.start(job)\n"
    Path("mine.py").write_text(f"{top}\ndef mine(view):\n    {late}\n    {loop}")


def edit(file):
    """Reverses the order, and keeps the file's size and time."""
    was = Path(file).stat()
    Path(file).write_text(Path(file).read_text().replace("+job", "-job"))
    os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))


def key_of(policy="mine.py:mine"):
    return Plan(read_study(JOBS, {"policy": policy, "cluster": "1x1"})).points[0].key(0)


def swept():
    done = sl.sweep(JOBS, "mine.py:mine", "1x1", out="store", workers=1, progress=False)
    return done.table["mean_wait"].item(), done._reused


@pytest.mark.parametrize(
    ("top", "late", "key", "edited"),
    [
        ("import lab_space.deep.rule", "", "lab_space.deep.rule.key", "lab_space/deep/rule.py"),
        ("", "from lab_space.deep import rule", "rule.key", "lab_space/deep/rule.py"),
        ("", "import lab_front", "lab_front.key", "lab_space/deep/rule.py"),
        ("from lab_pack.inner.front import key", "", "key", "lab_pack/rule.py"),
        ("", "from lab_pack.inner import front", "front.key", "lab_pack/rule.py"),
        ("import importlib", "", "importlib.import_module('lab_rule').key", "lab_rule.py"),
        ("from importlib import import_module", "x = 'rule'", "import_module(f'lab_pack.{x}').key", "lab_pack/rule.py"),
        ("from lab_wrap import key", "", "key", "lab_wrap.py"),
        ("from lab_cached import key", "", "key", "lab_cached.py"),
        ("import lab_front\nKEYS = {lab_front.key}", "", "min(KEYS)", "lab_space/deep/rule.py"),
        ("import lab_installed", "", "lab_installed.key", "site-packages/lab_other.py"),
    ],
)
def test_the_key_follows_every_way_to_import(top, late, key, edited):
    write_policy(top, late, key)
    before = key_of()
    restart()
    Path("lab_unrelated.py").write_text(RULE)
    assert key_of() == before
    restart()
    edit(edited)
    assert key_of() != before


def test_the_key_follows_options_of_a_built_in_policy():
    front = import_module("lab_front")

    class Guess(sl.Estimator):
        def estimate(self, job):
            import lab_rule

            return lab_rule.key(job)

    policies = [{"name": "easy", "order": front.key}, {"name": "easy", "estimator": Guess()}]
    for policy, edited in zip(policies, ("lab_space/deep/rule.py", "lab_rule.py"), strict=True):
        before = key_of(policy)
        edit(edited)
        assert key_of(policy) != before


def test_the_key_follows_a_module_without_a_file():
    module = ModuleType("lab_by_hand")
    module.sign = 1
    policy = {"name": "easy", "order": lambda job: module.sign * job.estimate}
    before = key_of(policy)
    module.sign = -1
    assert key_of(policy) != before


def test_a_module_that_appears_changes_the_key():
    write_policy("", "import lab_new", "lab_new.key")
    before = key_of()
    Path("lab_new.py").write_text(RULE)
    assert key_of() != before


def test_a_late_import_is_reused_until_it_is_edited_whatever_python_has_cached():
    write_policy("import warnings", "import lab_rule; warnings.warn('shown with its line')", "lab_rule.key")
    py_compile.compile("lab_rule.py")
    assert [swept(), swept()] == [(4, 0), (4, 1)]
    edit("lab_rule.py")
    assert swept() == (30, 0)


def test_code_that_the_key_cannot_foresee_is_run_again():
    write_policy("import runpy", "", "runpy.run_path('lab_rule.py')['key']")
    assert swept() == (4, 0)
    edit("lab_rule.py")
    assert swept() == (30, 0)


def test_a_loaded_namespace_package_runs_as_it_is_loaded():
    write_policy("import lab_space.deep.rule", "", "lab_space.deep.rule.key")
    import_module("lab_space.deep.rule").key = lambda job: -job.estimate
    assert [swept(), swept()] == [(30, 0), (30, 1)]


def test_a_namespace_package_that_cannot_be_sent_is_imported():
    write_policy("import lab_space.deep.rule", "", "lab_space.deep.rule.key")
    Path("lab_space/deep/rule.py").write_text(f"import threading\nLOCK = threading.Lock()\n{RULE}")
    assert swept() == (4, 0)
