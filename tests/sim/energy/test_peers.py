"""The figures of SPARS and of "Let's Wait Awhile", and sums that were made with numpy alone."""

import numpy as np
import pandas as pd
import pytest

import schedlab as sl

SPARS = {"idle": 190, "busy": 190, "off": 9, "shutdown": 1800, "boot": 2700, "shutdown_power": 9, "boot_power": 190}


@pytest.fixture
def folder(data):
    return data / "energy"


def in_texas(folder, origin="2024-04-01 00:00 UTC"):
    return {"carbon": folder / "ercot-2024.csv.gz", "price": folder / "ercot-2024.csv.gz", "origin": origin}


@pytest.mark.parametrize(
    ("sleep_after", "energy", "wait"),
    [
        (300, 24_074_130_779, 12_411.03),
        (600, 23_866_944_561, 4485.69),
        (1200, 24_599_106_752, 2888.26),
        (1800, 25_283_141_047, 1508.84),
        (3600, 27_048_474_233, 807.98),
        (None, 45_165_742_080, 0),
    ],
)
def test_spars(folder, sleep_after, energy, wait):
    result = sl.run(folder / "spars-nasa.csv.gz", "fcfs", "128x1", power=SPARS | {"sleep_after": sleep_after})
    assert (result.summary["energy"], round(result.summary["mean_wait"], 2)) == (energy, wait)
    if sleep_after == 1200:
        assert result.jobs["start"].tolist() == result.jobs["recorded_start"].tolist()
        classes = [result.energy[name] for name in ("useful", "idle", "booting", "shutting_down", "off")]
        assert classes == [15_529_508_260, 4_134_957_460, 3_905_469_000, 123_330_600, 905_841_432]


def test_lets_wait_awhile(folder):
    plain, green = (
        sl.run(folder / "green-jobs.csv", policy, "64x1", power=sl.Power(0, 1000), **in_texas(folder))
        for policy in ("easy", "green:slack=12h")
    )
    assert green.jobs["start"].tolist() == green.jobs["recorded_start"].tolist()
    assert [round(each.summary["carbon"], 5) for each in (plain, green)] == [595.61585, 527.18707]
    assert green.summary["mean_wait"] == 21_672


def test_green_on_a_busy_cluster(folder):
    jobs, settings = pd.read_csv(folder / "spars-nasa.csv.gz"), in_texas(folder) | {"power": sl.Power(95, 190)}
    plain, green = (sl.run(jobs, policy, "128x1", **settings) for policy in ("easy", "green"))
    assert (plain.summary["energy"], round(plain.summary["carbon"], 3)) == (30_347_625_170, 2525.124)
    assert round(green.summary["carbon"], 3) == 2484.114

    # Every second is tried, in whole numbers. Sums of floats over the year would break the ties of two short jobs.
    grid = pd.read_csv(settings["carbon"])
    hours = (pd.to_datetime(grid["time"]) - pd.Timestamp(settings["origin"])).dt.total_seconds()
    by_second = np.repeat((grid.iloc[:, 1] * 100).round().astype(int)[hours.between(0, 3e6)].to_numpy(), 3600)
    sums = np.append(0, by_second.cumsum())
    windows = (slice(job.submit, job.submit + 21_601) for job in jobs.itertuples())
    best = [
        at.start + (sums[length:][at] - sums[at]).argmin() for at, length in zip(windows, jobs["walltime"], strict=True)
    ]
    assert green.jobs["start"].equals(sl.run(jobs.assign(not_before=best), "easy", "128x1").jobs["start"])


def test_measured_power_of_a_week_of_kestrel(folder):
    jobs = pd.read_csv(folder / "kestrel-week.csv.gz")
    settings = in_texas(folder, "2024-09-01 00:00 America/Denver") | {"power": sl.Power(100, 400, pue=1.1)}
    result = sl.run(jobs.assign(submit=jobs["recorded_start"]), "fcfs", "4000x1", **settings)
    summary = result.summary
    assert result.jobs["energy"].sum() == pytest.approx(711_823_289_005, abs=1)
    assert summary["energy"] == pytest.approx(1_314_323_709_276, rel=1e-11)
    assert [round(summary["peak_power"], 2), round(summary["carbon"], 3), round(summary["cost"], 3)] == [
        1_831_623.86,
        153_296.112,
        7667.343,
    ]
