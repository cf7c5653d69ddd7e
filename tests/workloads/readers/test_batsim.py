import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from tests.workloads.support import rows
from workloads.readers import batsim
from workloads.readers.batsim_profiles import Profiles

TEN = {"type": "delay", "delay": 10}
BAD = {"type": "delay", "delay": 5, "ret": 1}


@pytest.fixture
def read(file):
    """Reads a workload of these jobs, whose profile is `p` unless they say otherwise."""

    def read(*jobs, **profiles):
        listed = [{"id": at, "subtime": 0, "res": 1, "profile": "p"} | job for at, job in enumerate(jobs or [{}])]
        content = {"nb_res": 2, "jobs": listed, "profiles": {"p": TEN, "ten": TEN, "bad": BAD} | profiles}
        return sl.read_workload(file("b.json", json.dumps(content)))

    return read


def sequence(*parts, **more):
    return {"type": "composed", "seq": parts} | more


@pytest.mark.parametrize(
    ("profile", "seconds", "fails"),
    [
        (sequence("ten", "bad", "ten", repeat=2), 15, True),
        (sequence("ten", "ten", repeat=2, ret=3), 40, True),
        (sequence("ten", nb=4), 40, False),
        (sequence("bad", "flops"), 5, True),
        (sequence("ten", "inner", "ten"), 20, True),
        (sequence("ten", ret=0), 10, False),
    ],
)
def test_sequences(read, profile, seconds, fails):
    jobs = read(p=profile, flops={"type": "parallel"}, inner=sequence("ten", ret=1)).jobs
    assert (jobs["runtime"][0], "recorded_state" in jobs) == (seconds, fails)


def step_by_step(profiles, name):
    """Yield each delay that runs, and None at a failure."""
    profile = profiles[name]
    if profile["type"] == "delay":
        yield profile["delay"]
    for part in profile.get("seq", []) * profile.get("repeat", 1):
        yield from step_by_step(profiles, part)
    if profile["ret"]:
        yield None


@given(data=st.data())
def test_a_profile_takes_as_long_as_its_steps_before_the_first_failure(data):
    profiles = {}
    for name in "abcde":
        kind = {"type": "delay", "delay": data.draw(st.integers(1, 9))}
        if name > "b":
            parts = data.draw(st.lists(st.sampled_from(list(profiles)), min_size=1, max_size=3))
            kind = {"type": "composed", "seq": parts, "repeat": data.draw(st.integers(1, 3))}
        profiles[name] = kind | {"ret": data.draw(st.sampled_from([0, 0, 0, 1]))}
    steps = [*step_by_step(profiles, "e"), None]
    assert Profiles(profiles, "").outcome("e") == (sum(steps[: steps.index(None)]), None in steps[:-1], "")


@pytest.mark.parametrize(
    ("profile", "reason"),
    [
        ({"type": "Delay", "delay": 1}, "type, 'Delay', is none of Batsim's; did you mean 'delay'?"),
        ({"type": "msg_par_hg"}, "of flops or bytes"),
        ({"type": "recv"}, "talks with Batsim's scheduler"),
        (sequence("ten", "minus"), "no run time"),
    ],
)
def test_a_job_with_no_duration_is_skipped_for_its_own_reason(read, profile, reason):
    workload = read(
        {"profile": "flops"}, {"profile": "q"}, {}, q=profile, flops={"type": "parallel"}, minus=TEN | {"delay": -1}
    )
    report = workload.report
    assert (report.read, list(report.rows["line"]), list(workload.jobs["job_id"])) == (3, [1, 2], [2])
    assert reason in report.rows["reason"][1]


def test_further_fields_are_read_as_a_tables_columns(read):
    first = {"id": "a", "user": "ann", "queue": "short", "Memory (MB)": 2, "nodes": 7, "runtime": 3}
    second = {"id": "b", "User": None, "dependencies": ["a", "c"], "after": ["a"], "limits": {"x": [1]}}
    workload = read(first, second)
    assert rows(workload, "user queue memory dependencies after limits runtime nodes_original") == [
        ["ann", "short", 2 * 2**20, None, None, None, 10, 7],
        [None, None, None, "a;c", "a", '{"x": [1]}', 10, None],
    ]
    assert "nodes" not in workload.jobs
    assert "dependencies is kept as a column, but holds no job back" in str(workload.report)


def test_version_5_has_further_fields_in_extra_data(read):
    extras = ['{"user": "ann"}', {"user": "bob"}, "free text", {"res": 9}]
    assert rows(read(*({"extra_data": extra} for extra in extras)), "user extra_data cores") == [
        ["ann", None, 1],
        ["bob", None, 1],
        [None, "free text", 1],
        [None, '{"res": 9}', 1],
    ]


def test_a_job_that_batsim_would_kill_at_its_end_is_noted(read):
    assert "exactly at their walltime (1)" in read({"walltime": 10}, {"walltime": 11}, {}).report.notes[0]


@pytest.mark.parametrize(
    ("job", "profile", "message"),
    [
        ({"res": True}, TEN, "job 2: res is True"),
        ({"res": 10**30}, TEN, "job 2: res is 1000"),
        ({"subtime": None}, TEN, "job 2: subtime is missing"),
        ({"subtime": "soon"}, TEN, "job 2, submit: 'soon'"),
        ({"id": 1.5}, TEN, "job 2: id is 1.5"),
        ({"id": "0"}, TEN, "job 2, job_id: '0' is already used"),
        ({"profile": "x"}, TEN, "job 2: there is no profile 'x'"),
        ({}, sequence("bad", "x"), "profile 'p': there is no profile 'x'"),
        ({}, sequence("ten", repeat=0), "repeat is 0; give a whole number"),
        ({}, sequence("ten", nb=1.5), "nb is 1.5"),
        ({}, TEN | {"ret": "0"}, "ret is '0'"),
    ],
)
def test_a_fault_is_named(read, job, profile, message):
    with pytest.raises(sl.InputError, match=message):
        read({}, job, p=profile)


def test_limits(read, monkeypatch):
    chain = {f"s{depth}": sequence(*[f"s{depth + 1}"] * 2) for depth in range(100)} | {"s100": TEN | {"delay": 0}}
    assert list(read({"profile": "s0"}, **chain).jobs["runtime"]) == [0]
    with pytest.raises(sl.InputError, match="nested over 100 deep"):
        read(p=sequence("s0"), **chain)
    with pytest.raises(sl.InputError, match="over 1,000 further fields"):
        read({f"x{number}": 1 for number in range(1001)})
    monkeypatch.setattr(batsim, "_MOST_MISSING", 5)
    with pytest.raises(sl.InputError, match="lack over 5"):
        read({"x": 1}, {"y": 1}, {"z": 1})


def test_half_of_a_character_is_refused_and_a_whole_one_is_read(read):
    whole = read({"user": "😀"}, {"extra_data": json.dumps({"user": "😀"})})
    assert list(whole.jobs["user"]) == ["😀", "😀"]
    for job in ({"id": "\ud800"}, {"extra_data": json.dumps({"user": "\udc00"})}):
        with pytest.raises(sl.InputError, match=r"line 1: .ud.00 is only half of a character"):
            read(job)
