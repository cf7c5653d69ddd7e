import json

import pandas as pd
import pytest

import schedlab as sl
from tests.support import assert_same, column, jobs

ONE_HOUR = jobs("submit cores runtime", A=(0, 1, 3600))
KILOWATT = "idle=0,busy=1kW"
DAY = {"origin": "2024-03-01 00:30 UTC"}


def written(folder, text, name="grid.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def metered(**settings):
    return sl.run(ONE_HOUR, "fcfs", "1x1", **{"power": KILOWATT} | settings)


@pytest.mark.parametrize(
    "text",
    [
        "time,carbon\n2024-03-01 00:00,100\n2024-03-01 01:00,300\n",
        "Grid data\n\nTIME;Carbon (kg/MWh)\n01.03.2024 00:00;100,0\n\n01.03.2024 01:00;300,0\n",
        "timestamp,carbon (t/MWh),price\n2024-03-01T01:00+01:00,0.1,1\n2024-03-01T02:00+01:00,0.3,1\n",
        "Datetime (UTC),Zone id,Carbon intensity gCO₂eq/kWh (Life cycle),Low-carbon percentage\n2024-03-01 00:00,DE,100,9\n2024-03-01 01:00,DE,300,9\n",
        "time,carbon_per_mwh\n-1800,100000\n1800,300000\n",
        "time,carbon\n1709251200,100\n1709254800,300\n",
        "time,carbon (lb/MWh)\n0,220.46226218\n30m,661.38678655\n",
    ],
)
def test_a_series_however_it_is_published(tmp_path, text):
    assert metered(carbon=written(tmp_path, text), **DAY).summary["carbon"] == pytest.approx(0.2)


def test_constants_frames_and_prices_by_the_megawatt_hour():
    times = pd.to_datetime(["2024-03-01 00:00", "2024-03-01 01:00"], utc=True).tz_convert("Asia/Tokyo")
    result = metered(carbon="250", price=pd.DataFrame({"Price (EUR/MWh)": [-40, 100]}, times), **DAY)
    assert (result.summary["carbon"], result.summary["cost"]) == (0.25, pytest.approx(0.03))
    assert (result.settings["carbon"], result.settings["price"]["count"]) == (250, 2)
    assert (metered(carbon=0, price=0).summary["carbon"], metered(price=0).summary["cost"]) == (0, 0)


@pytest.mark.parametrize(
    ("times", "warning"),
    [
        ([0, 60], None),
        ([600, 7200], "the 10 min from 0 to 600, for which its first value"),
        ([-200_000, -100_000], "from 0 to 3600, for which its last value"),
        ([-120, -60, 0, 200_000], "from 0 to 200000, for which the value before"),
    ],
)
def test_a_gap_is_named(times, warning):
    about = [each for each in metered(carbon=pd.DataFrame({"time": times, "carbon": 1})).warnings if "series" in each]
    assert [warning in each for each in about] == ([True] if warning else [])


def test_an_empty_cell_is_reported(tmp_path):
    result = metered(carbon=written(tmp_path, "time,carbon\n0,100\n1800,\n"))
    assert result.summary["carbon"] == pytest.approx(0.1)
    assert any("no carbon" in each for each in result.warnings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"power": "idle=5"}, "node n0 has no busy"),
        ({"power": "idle=5,busy=4"}, "off <= idle <= busy"),
        ({"power": "idle=5,busy=9,off=6"}, "off <= idle <= busy"),
        ({"power": "idle=-1,busy=9"}, "idle"),
        ({"power": "idle=1,busy=9,boot=-1"}, "boot"),
        ({"power": "idle=1,busy=9,pue=0.9"}, "pue"),
        ({"power": "idle=1,busy=lots"}, "not a power"),
        ({"power": "idle=1,bussy=9"}, "did you mean 'busy'"),
        ({"power": "idle=100,busy=300,pue=2,cap=150"}, "150 W is below the 200 W of the idle cluster;"),
        ({"power": "idle=100,busy=300,shutdown_power=200,cap=150"}, "one node shutting down"),
        ({"power": None, "price": 1}, "price: it goes with power"),
        ({"carbon": -1}, "from 0 up"),
        ({"carbon": "nan"}, "not allowed"),
        ({"carbon": "missing.csv"}, "no such file"),
        ({"carbon": pd.DataFrame({"time": [0, 1], "carbon": [1, -1]})}, "row 2, carbon"),
        ({"carbon": pd.DataFrame({"time": [0, 0], "carbon": 1})}, "row 2, time.*not after"),
        ({"carbon": pd.DataFrame({"time": ["2024-03-01"], "carbon": 1})}, "set origin"),
        ({"carbon": pd.DataFrame({"time": [0], "price": 1})}, "no column for carbon"),
        ({"carbon": pd.DataFrame({"time": [0], "CO2 direct": 1, "CO2 life cycle": 2})}, "could each be carbon"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(sl.InputError, match=message):
        metered(**settings)


def test_green_needs_its_signal():
    with pytest.raises(sl.InputError, match="has no price"):
        sl.run(ONE_HOUR, "green:signal=price", "1x1", power=KILOWATT, carbon=1)


@pytest.mark.parametrize(("name", "cell"), [("power", -5), ("power", "much"), ("slack", "soon")])
def test_a_bad_cell_of_a_job_matters_only_with_power(name, cell):
    workload = ONE_HOUR.assign(**{name: cell})
    assert column(sl.run(workload, "fcfs", "1x1"), name) == [cell]
    with pytest.raises(sl.InputError, match=f"job A, {name}"):
        sl.run(workload, "fcfs", "1x1", power=KILOWATT)


def test_a_jobs_own_columns():
    result = sl.run(ONE_HOUR.assign(**{"Power (kW)": 0.5, "energy": 7}), "fcfs", "1x1", power=KILOWATT)
    assert [column(result, name) for name in ("power", "energy", "recorded_energy")] == [[500], [1_800_000], [7]]


def test_nodes_with_their_own_watts_are_saved_and_need_the_setting(tmp_path):
    nodes = written(tmp_path, "name,cores,Idle (kW),busy,sleep_after (min)\na,1,0.1,300,None\nb,1,0.05,100,10\n")
    result = sl.run(ONE_HOUR, "fcfs", nodes, power="nodes", carbon=100)
    assert result.summary["energy"] == 300 * 3600 + 50 * 600
    result.save(tmp_path / "out")
    loaded = sl.load(tmp_path / "out")
    assert_same(loaded, result)
    assert (loaded.energy, loaded.cluster, loaded.power.equals(result.power)) == (result.energy, result.cluster, True)
    assert any("own draws" in each for each in sl.run(ONE_HOUR, "fcfs", nodes).warnings)
    with pytest.raises(sl.InputError, match="line 2, idle"):
        sl.run(ONE_HOUR, "fcfs", written(tmp_path, "name,cores,idle\na,1,-1\n"), power=KILOWATT)


def test_a_result_without_energy_keeps_its_format(tmp_path):
    sl.run(ONE_HOUR, "fcfs", "1x1").save(tmp_path / "out")
    assert json.loads((tmp_path / "out/result.json").read_text())["format"] == 3


CONF = """SuspendTime=600
SuspendExcNodes=n[1-2]:1,n3
SuspendExcParts=login
NodeName=n[0-5] CPUs=1
PartitionName=main Nodes=n[0-5] Default=YES
PartitionName=login Nodes=n4
PartitionName=quick Nodes=n5 SuspendTime=60 SuspendTimeout=5
"""


def test_slurms_power_saving(tmp_path):
    conf, power = written(tmp_path, CONF, "slurm.conf"), {"idle": 10, "busy": 10, "shutdown_power": 1}
    # n0 runs the job, and n1, n3 and n4 stay on. n2 shuts down for Slurm's usual 30 s, and n5 for 5 s.
    result = sl.run(ONE_HOUR, "fcfs", conf, power=power)
    assert (result.energy["idle"], result.energy["shutting_down"]) == (10 * (3 * 3600 + 600 + 60), 35)
    assert any("set boot" in each for each in result.warnings)
    assert sl.run(ONE_HOUR, "fcfs", conf, power=power | {"sleep_after": None}).energy["shutting_down"] == 5
    assert any("SuspendTime" in each for each in sl.run(ONE_HOUR, "fcfs", conf).warnings)


def test_the_energy_that_sacct_has_measured(tmp_path):
    lines = [
        f"{job}|2024-03-01T00:00:00|00:10:00|1|{energy}" for job, energy in enumerate([120_000, 0, "", 2**64 - 2], 1)
    ]
    log = written(tmp_path, "\n".join(["JobID|Submit|Elapsed|NCPUS|ConsumedEnergyRaw", *lines]), "jobs.txt")
    result = sl.run(log, "fcfs", "4x1", power=KILOWATT)
    assert column(result, "power") == [200, None, None, None]
    assert (column(result, "recorded_energy")[0], column(result, "energy")[:2]) == (120_000, [120_000, 600_000])


def test_flags_scenarios_sweeps_and_reports(cli, tmp_path):
    written(tmp_path, "submit,cores,runtime\n0,1,3600\n0,1,3600\n", "jobs.csv")
    grid = written(tmp_path, "time,carbon\n0,100\n3600,300\n")
    status, output, _ = cli(
        "run",
        "jobs.csv",
        "--cluster",
        "2x1",
        "--power",
        KILOWATT,
        "--carbon",
        grid,
        "--price",
        "0.25",
        "--report",
        "r.html",
    )
    assert (status, "2 kWh" in output, "200 g" in output, "0.50" in output) == (0, True, True, True)
    assert "Where the energy went" in (tmp_path / "r.html").read_text(encoding="utf-8")
    study = 'workload = "jobs.csv"\ncluster = "2x1"\ncarbon = "grid.csv"\nprice = "0.25"\n[power]\nidle = 0\nbusy = 1000\n[grid]\n"power.cap" = [1000, 2000]\n'
    for values, expected in (("100\n3600,300", [0.4, 0.2]), ("200", [0.4, 0.4])):
        grid.write_text(f"time,carbon\n0,{values}\n")
        done = sl.sweep(written(tmp_path, study, "study.toml"), out=tmp_path / "runs", workers=2)
        assert done.table["carbon"].tolist() == pytest.approx(expected)
    assert sl.load_sweep(tmp_path / "runs").table["peak_power"].tolist() == [1000, 2000]
