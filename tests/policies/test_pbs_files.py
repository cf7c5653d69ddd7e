from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from policies.choices import options_of
from policies.pbs import Pbs
from policies.traits import label
from tests.support import jobs, starts

FILES = {
    "sched_config": "# site\nstrict_fifo: true prime\nsort_by multi_sort ALL\nkey: large_walltime_first\nkey: fair_share\n"
    "max_starve: 01:40\nignore_queue: a\nignore_queue: b\n",
    "holidays": "* site\nHOLIDAYFILE_VERSION1\nYEAR 2024\n weekday 0800 1700\n saturday none all\n sunday all none\n 1 Jan 1 New Year\n",
    "dedicated_time": "# site\n1/2/2024 08:00 01/02/2024 9:30\n",
    "resource_group": "# site\ng 1 root 30\nu 2 g 5\n",
}


@pytest.fixture
def read(tmp_path):
    def options(name, text, **more):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return options_of(Pbs(**{name: tmp_path / name}, **more))

    return options


def test_the_files_as_shipped(data):
    folder = data / "logs/torque_sched"
    paths = {name: folder / name for name in FILES}
    shipped, defaults = options_of(Pbs(**paths)), options_of(Pbs())
    assert {name for name in shipped if shipped[name] != defaults[name]} == set(FILES)
    assert [(end - start).total_seconds() for start, end in shipped["dedicated_time"]] == [12_600, 2400]
    assert (len(shipped["holidays"].days), shipped["holidays"].weekday, len(shipped["resource_group"])) == (
        10,
        (360, 1050),
        16,
    )
    workload = jobs("submit cores time", A=(0, 1, 3600), B=(0, 1, 3601))
    result = sl.run(workload, {"name": "pbs", **paths}, "2x1", origin="1998-04-15 11:00")
    assert starts(result) == [0, 20_400]
    assert [warning.rpartition(": ")[2] for warning in result.warnings] == [
        f"{name} is not modelled, and is left out" for name in ("log_filter", "sync_time")
    ]


def test_sched_config(read):
    options = read("sched_config", FILES["sched_config"])
    assert (options["keys"], options["max_starve"], options["ignore_queue"]) == (
        ("large_walltime_first", "fair_share"),
        100,
        ("a", "b"),
    )
    assert (options["strict_fifo"], options["prime"].strict_fifo, options["non_prime"].strict_fifo) == (
        False,
        True,
        None,
    )
    typed = read("sched_config", FILES["sched_config"], strict_fifo=False, sort_by="no_sort")
    assert (typed["prime"].strict_fifo, typed["keys"]) == (None, ())


def test_calendars(read):
    holidays = read("holidays", FILES["holidays"])["holidays"]
    assert (holidays.weekday, holidays.saturday, holidays.sunday, holidays.days) == (
        (480, 1020),
        (0, 0),
        (0, 1440),
        (1,),
    )
    assert read("holidays", FILES["holidays"].replace("YEAR 2024", ""))["holidays"] is None
    assert read("dedicated_time", FILES["dedicated_time"])["dedicated_time"] == (
        (datetime(2024, 1, 2, 8), datetime(2024, 1, 2, 9, 30)),
    )


@pytest.mark.parametrize("name", FILES)
def test_resavings(read, name):
    text = FILES[name]
    expected = read(name, text)
    for other in (
        "\ufeff" + text.replace("\n", "\r\n\r\n"),
        text.replace(" ", "\t"),
        text.replace("true", "TRUE").replace("YEAR", "Year"),
    ):
        assert read(name, other) == expected


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("sched_config", "true prime", "maybe", "line 2: strict_fifo: 'maybe' is not allowed"),
        ("sched_config", "prime", "primetime", "line 2, strict_fifo: unknown period 'primetime'"),
        ("sched_config", "01:40", "long", "line 6, max_starve: 'long' is not a duration"),
        ("holidays", "0800", "0860", "line 4: weekday: '0860 1700' is not the two starts"),
        ("holidays", " 1 Jan", " 400 Jan", "line 7: days: '400' is not allowed"),
        ("dedicated_time", "1/2/", "13/2/", "line 2: month must be in 1..12"),
        ("dedicated_time", "9:30", "7:30", "line 2: the window does not end after it starts"),
        ("resource_group", "g 5", "h 5", "line 3: the parent 'h' is not defined above 'u'"),
        ("resource_group", "g 5", "g", "line 3: 3 fields where 4 are expected"),
    ],
)
def test_faults_are_named(read, name, old, new, message):
    with pytest.raises(sl.InputError, match=f"{name}, {message}"):
        read(name, FILES[name].replace(old, new))


@pytest.mark.parametrize("name", FILES)
@given(at=st.integers(0, 140), cut=st.integers(0, 6), junk=st.text("0129:/ \n#a-²", max_size=4))
def test_damage_gives_options_or_one_line(tmp_path_factory, name, at, cut, junk):
    path, at = tmp_path_factory.mktemp("pbs") / name, at % len(FILES[name])
    path.write_text(FILES[name][:at] + junk + FILES[name][at + cut :], encoding="utf-8")
    try:
        outcome = label(Pbs(**{name: path}))
    except sl.InputError as error:
        outcome = str(error)
    assert len(outcome.splitlines()) == 1


@pytest.mark.parametrize("policy", ['"pbs:sched_config=config"', '{ name = "pbs", sched_config = "config" }'])
def test_a_scenario_finds_the_files_beside_it(tmp_path, policy):
    (tmp_path / "config").write_text("max_starve: 7\nbackfill: true\n")
    (tmp_path / "site.toml").write_text(f'workload = "bags:count=1"\ncluster = "4x1"\npolicy = {policy}\n')
    result = sl.run(tmp_path / "site.toml")
    assert result.settings["policy"]["options"]["max_starve"] == 7
    assert "config, line 2: backfill is not modelled" in result.warnings[0]


def test_an_instance_that_has_read_its_file_takes_more_options(tmp_path):
    (tmp_path / "sched_config").write_text("strict_fifo: true all\n")
    policy = {"name": Pbs(sched_config=tmp_path / "sched_config"), "max_running": 1}
    options = sl.run([{"submit": 0, "runtime": 1, "cores": 1}], policy, "1x1").settings["policy"]["options"]
    assert (options["strict_fifo"], options["max_running"]) == (True, 1)
