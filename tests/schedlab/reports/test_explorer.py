"""Drives the interactive report in Chromium, with the network off."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import schedlab as sl
from tests.support import program

HOSTILE = '</script><img src=x onerror="document.title=1">@{x} $$y$$'
# Under fcfs, C stays behind B. Under easy, it starts at once beside A.
JOBS = pd.DataFrame(
    {"job_id": ["A", "B", HOSTILE], "submit": [0, 10, 20], "cores": [2, 4, 2], "runtime": [400, 300, 300]}
).assign(walltime=lambda jobs: jobs["runtime"], user=["ann", "bo", "<b>cy</b>"])


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, tmp_path):
    context = browser.new_context(offline=True, viewport={"width": 1100, "height": 1400})
    page, complaints = context.new_page(), []
    page.on("console", lambda message: message.type in ("error", "warning") and complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or complaints.append(request.url))

    def open_report(subject):
        sl.report(subject, tmp_path / "report.html", interactive=True)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    context.close()
    assert complaints == []


def shown(page):
    root = page.wait_for_selector("#explorer[data-end]")
    return float(root.get_attribute("data-start")), float(root.get_attribute("data-end"))


def place(page, chart, time, height):
    """Where on the screen a time is, at a share of the cores."""
    start, end = shown(page)
    canvas = page.locator("#explorer .bk-Figure").nth(chart)
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    frame = page.evaluate("(at) => ({...Bokeh.index.roots[at].frame.bbox.box})", chart)
    across = frame["x"] + frame["width"] * (time - start) / (end - start)
    return box["x"] + across, box["y"] + frame["y"] + frame["height"] * (1 - height)


def zoom(page, start, end):
    before, target = shown(page), place(page, 0, end, 0.5)
    page.mouse.move(*place(page, 0, start, 0.5))
    page.mouse.down()
    page.mouse.move(*target, steps=3)
    page.mouse.up()
    expect(page.locator("#explorer")).not_to_have_attribute("data-end", f"{before[1]:.15g}")


def test_zooming_and_pointing(opened):
    page = opened({"fcfs": sl.run(JOBS, "fcfs", "4x1"), HOSTILE: sl.run(JOBS, "easy", "4x1")})
    assert shown(page) == (0, 1000)
    story = page.locator("#story")
    page.mouse.move(*place(page, 0, 850, 0.25))
    expect(story).to_contain_text(f"Job {HOSTILE} of <b>cy</b>: 2 cores, submitted at 20 s")
    expect(story).to_contain_text("Under fcfs it waited 11.3 min")
    expect(story).to_contain_text("6.33 min: queue_order")
    expect(story).to_contain_text(f"Under {HOSTILE} it waited 0 s")
    assert (page.locator("#story img, #story b, #explorer img").count(), page.title() == "1") == (0, False)

    zoom(page, 200, 500)
    assert shown(page) == pytest.approx((200, 500), abs=3)
    # The other chart has followed: at its right edge is B, where nothing would be otherwise.
    page.mouse.click(*place(page, 1, 480, 0.9))
    expect(story).to_contain_text("Job B of bo")
    page.mouse.move(*place(page, 0, 250, 0.25))
    page.select_option("#colour", "wait")
    expect(story).to_contain_text("6.5 min: no_cores")


def test_a_sweep_s_tables_are_sorted_by_amount(opened):
    page = opened(sl.sweep("demo", window="..3d", policies=["pbs", "fcfs", "easy"], workers=1, progress=False))
    table = page.locator("table").first
    table.locator("th", has_text="mean wait").click()
    assert table.locator("tbody td:first-child").all_inner_texts()[-1] == "fcfs"
    table.locator("th", has_text="mean wait").click()
    assert table.locator("tbody td:first-child").all_inner_texts()[0] == "fcfs"


def test_a_hundred_thousand_jobs(opened, tmp_path):
    random, count = np.random.default_rng(0), 100_000
    jobs = pd.DataFrame({"submit": random.exponential(60, count).cumsum(), "runtime": random.exponential(900, count)})
    result = sl.run(jobs.assign(cores=2 ** random.integers(0, 5, count), walltime=20_000), "easy", "32x4")
    page = opened(result)
    assert (tmp_path / "report.html").stat().st_size < 15e6
    for _ in range(2):
        start, end = shown(page)
        zoom(page, start + 0.5 * (end - start), start + 0.53 * (end - start))
    start, end = shown(page)
    middle = (start + end) / 2 + result.jobs["submit"].min()
    page.mouse.move(*place(page, 0, (start + end) / 2, 0.004))
    expect(page.locator("#story")).to_contain_text("Under easy it waited")
    job = result.jobs[result.jobs["job_id"].astype(str) == page.locator("#story strong").inner_text().split()[1]]
    assert job["start"].item() - 30 < middle < job["end"].item() + 30
