import re
from functools import partial

import pytest
from tqdm import tqdm

import schedlab as sl
from tests.support import assert_same, jobs


def test_every_public_name_loads():
    assert [getattr(sl, name).__name__.removeprefix("schedlab.") for name in sl.__all__] == sl.__all__


def test_an_instance_can_be_run_twice():
    class Slower(sl.Policy):
        step: float = 1.0
        calls = 0

        def decide(self, view):
            self.calls += 1
            if self.calls < 3:
                view.wake_at(view.now + self.step)
            elif view.queue:
                view.start(view.queue[0])

    workload, policy = jobs("submit cores time", A=(0, 1, 5)), Slower(step="2.5")
    first = sl.run(workload, policy, "1x1")
    assert (first.summary["mean_wait"], first.settings["policy"]["options"]["step"]) == (5, 2.5)
    assert_same(sl.run(workload, policy, "1x1"), first)
    with pytest.raises(sl.InputError, match="policy Slower: unknown option 'stp'"):
        Slower(stp=1)


def test_compare_takes_labels():
    workload = jobs("submit cores time", A=(0, 1, 10), B=(0, 1, 10))
    assert sl.compare(workload, {"shared": "fcfs", "whole": "pj"}, "1x2")["makespan"].to_dict() == {
        "shared": 10,
        "whole": 20,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"workload": 3}, "give a path"),
        ({"policy": 3}, "give a name"),
        ({"policy": sl.Policy}, "no decide"),
        ({"sead": 1}, "'seed'"),
        ({"policy": lambda: None}, "must take one argument"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(sl.InputError, match=message):
        sl.run(**arguments)


def test_a_callable_keeps_its_own_state():
    times = []
    sl.run(jobs("submit cores time", A=(4, 1, 5)), partial(lambda seen, view: seen.append(view.now), times), "1x1")
    assert times == [4]


def test_the_progress_bar_counts_jobs(monkeypatch, capsys):
    monkeypatch.setattr(
        "tqdm.tqdm", lambda **options: tqdm(**options | {"delay": 0, "mininterval": 0, "disable": False})
    )
    result = sl.run("demo", "fcfs", progress=True)
    assert re.search(r"fcfs: .* [1-9]\d+/2000", capsys.readouterr().err)
    assert_same(result, sl.run("demo", "fcfs"))
