import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

from schedlab.cli import main

# The tests start many interpreters, and numpy's idle threads are a good part of what each costs.
os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest.register_assert_rewrite("tests.support")

_common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
# Shrinking a failed scenario takes minutes, so only the thorough profile does it.
settings.register_profile("quick", max_examples=16, derandomize=True, phases=[Phase.generate], **_common)
settings.register_profile("thorough", max_examples=600, derandomize=False, phases=list(Phase), **_common)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_collection_finish():
    # Hypothesis and the tests collect garbage often, and would search all the libraries for it each time.
    gc.freeze()


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("SCHEDLAB_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set SCHEDLAB_TEST_DATA to the folder of real traces and reference schedules")
    return Path(folder).resolve()


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        return (exit.value.code, *capsys.readouterr())

    return run
