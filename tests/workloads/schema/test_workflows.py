import pandas as pd
import pytest

import schedlab as sl
from tests.support import column, jobs

TASKS = jobs("submit cores time workflow priority", A=(0, 1, 5, "w", None), B=(0, 1, 5, "w", 7), C=(0, 1, 5, "x", None))


def test_the_table_of_workflows(tmp_path):
    (tmp_path / "w.csv").write_text(
        "Our jobs\n\nName;Min;Max;Limit (min);Priority;Can Grow\nw;1;UNLIMITED;2;Above Normal;FALSE\n"
    )
    workload = sl.read_workload(TASKS, workflows=tmp_path / "w.csv")
    assert workload.workflows.astype(object).fillna(-1).to_numpy().tolist() == [
        ["w", 1, -1, 120, 3000, False],
        ["x", *[-1] * 5],
    ]
    assert column(sl.run(workload, "fcfs", "1x1"), "priority") == [3000, 7, None]


def test_edits_count():
    workload = sl.read_workload(TASKS)
    workload.workflows.loc[0, "limit"] = 7
    assert sl.run(workload, "fcfs", "1x1").summary["timeout"] == 1
    workload.jobs = workload.jobs[:2]
    assert column(sl.run(workload, "fcfs", "1x1"), "state") == ["timeout", "completed"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"workflow": "ww"}], "row 1, workflow: no usable job is in the workflow 'ww'; did you mean 'w'"),
        ([{"workflow": "w"}] * 2, "row 2, workflow: 'w' is already in an earlier row"),
        ([{"workflow": "w", "minimum": 3, "maximum": 2}], "row 1, minimum: '3' is above the maximum"),
        ([{"workflow": "w", "urgent": "very"}], "row 1, urgent: 'very' is not a switch"),
        ([{"workflow": "w", "priority": "Urgent"}], "row 1, priority: .* a column named urgent"),
    ],
)
def test_faults_in_it(rows, message):
    with pytest.raises(sl.InputError, match=message):
        sl.read_workload(TASKS, workflows=rows)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"child_of": [None, "Z", None]}, "row 2, child_of: there is no usable job 'Z'"),
        ({"child_of": [None, "A C", None]}, "a child has one parent"),
        ({"child_of": ["B", "A", None]}, r"wait for each other \(A -> B -> A\)"),
        ({"child_of": [None, "A", None], "after": [None, "A", None]}, r"wait for each other \(A -> B -> A\)"),
        (
            {"child_of": [None, "A", None], "after": [None, "A", None], "spawn_at": [1, None, None]},
            "wait for each other",
        ),
        ({"after": ["A", None, None]}, r"row 1, after: jobs wait for each other \(A -> A\)"),
        ({"spawn_at": [1, None, None]}, "row 1, spawn_at: .* no children"),
        ({"child_of": [None, "A", None], "spawn_at": [6, None, None]}, "row 1, spawn_at: .* past the run time"),
    ],
)
def test_bad_links_are_refused_by_name(columns, message):
    with pytest.raises(sl.InputError, match=message):
        sl.read_workload(TASKS.assign(**columns))


@pytest.mark.parametrize("name", ["bags", "workflows"])
def test_generators_are_seeded(name):
    one, same, other = (sl.read_workload(f"{name}:count=3", seed=seed).jobs for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(one, same)
    assert not one["runtime"].equals(other["runtime"])


def test_bags_have_the_stated_means():
    tasks = sl.read_workload("bags:count=2500,tasks=4,runtime=10m,spread=1,gap=1h,cores=2,users=3").jobs
    bags = tasks.groupby("workflow")
    assert (set(bags.size()), set(bags["submit"].nunique()), set(bags["user"].nunique())) == ({4}, {1}, {1})
    # Three standard errors: 3 x 1.31 / 100 and 3 / 50.
    assert tasks["runtime"].mean() == pytest.approx(600, rel=0.04)
    assert tasks["submit"].max() / 2499 == pytest.approx(3600, rel=0.06)


@pytest.mark.parametrize(("shape", "levels"), [("chain", 9), ("fork_join", 3), ("layered", 3), ("layered,width=2", 5)])
def test_shapes_have_their_critical_paths(shape, levels):
    result = sl.run(f"workflows:count=2,tasks=9,spread=0,runtime=10,shape={shape}", "fcfs", "18x1")
    assert list(result.workflows["makespan"]) == [10 * levels] * 2


@pytest.mark.parametrize(
    ("text", "message"), [("bags:taks=1", "did you mean 'tasks'"), ("bags:count=10000,tasks=1000", "over the limit")]
)
def test_bad_generators(text, message):
    with pytest.raises(sl.InputError, match=message):
        sl.read_workload(text)
