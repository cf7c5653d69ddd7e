"""The policy interface."""

import pytest

import schedlab as sl
from tests.support import check, cluster, column, jobs, spent, starts, story

TWO = jobs("submit cores time", A=(7, 2, 100), B=(7, 1, 10))


def greedy(view):
    for job in view.queue:
        if view.fits(job):
            view.start(job)


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (lambda view, a, b: view.start(a), "job A, time 7: started it while it is running"),
        (lambda view, a, b: view.start(b, among=[0]), "job B, time 7: started it on resources that are busy"),
        (lambda view, a, b: view.start(b, whole_nodes=[1]), "job B, time 7: started it on resources that are busy"),
        (lambda view, a, b: view.start(b, whole_nodes=[]), "job B, time 7: started it on resources"),
        (lambda view, a, b: view.start(b, among=[2], whole_nodes=[2]), "more than one"),
        (lambda view, a, b: view.start(b, among=[3]), "numbers from 0 to 2"),
        (lambda view, a, b: view.start(b, among=2), "numbers from 0 to 2"),
        (lambda view, a, b: view.start("B"), "no job of this run"),
        (lambda view, a, b: view.reject(a), "job A, time 7: rejected it while it is running"),
        (lambda view, a, b: view.explain(a, "why"), "job A, time 7: explained"),
        (lambda view, a, b: view.stop(b), "job B, time 7: stopped it while it is queued"),
        (lambda view, a, b: view.stop(a, "explode"), "choose from requeue"),
        (lambda view, a, b: view.stop(a, at=3), "job A, time 7: named the time 3"),
        (lambda view, a, b: view.resume(b), "not paused"),
        (lambda view, a, b: view.hold(b, [1, 2]), "job B, time 7: held resources .* not free"),
        (lambda view, a, b: view.hold("w", [2]), "no open task"),
        (lambda view, a, b: view.wake_at(7), "does not lie ahead"),
    ],
)
def test_illegal_commands(command, complaint):
    def faulty(view):
        a, b = view.queue
        view.start(a)
        command(view, a, b)

    with pytest.raises(sl.PolicyError, match=f"^policy faulty, .*{complaint}"):
        sl.run(TWO, faulty, "3x1")


def test_starting_on_too_few_cores():
    def careless(view):
        for job in view.queue:
            view.start(job)

    with pytest.raises(sl.PolicyError, match="policy careless, job B, time 7"):
        sl.run(TWO, careless, "2x1")


def test_only_a_decision_may_start_jobs():
    class Eager(sl.Policy):
        def on_queue(self, view, job):
            view.start(job)

        def decide(self, view):
            pass

    with pytest.raises(sl.PolicyError, match="outside a decision"):
        sl.run(TWO, Eager, "3x1")


def test_a_job_is_read_only_and_hides_the_truth():
    workload = jobs("submit cores runtime colour recorded_start runtime_on_n0 end", A=(0, 1, 5, "red", 3, 4, 9))
    simulation = sl.Simulation(workload, lambda view: None, "1x1")
    simulation.step()
    (job,) = simulation.view.queue
    assert dict(job.extra) == {"colour": "red"}
    assert not hasattr(job, "runtime")
    with pytest.raises(AttributeError, match="cannot be changed"):
        job.cores = 0
    result = simulation.finish()
    assert result.jobs.loc[0, ["colour", "recorded_start", "recorded_end"]].tolist() == ["red", 3, 9]


def test_what_the_view_reads():
    nodes = cluster(a={"cores": 4, "memory": 8, "gpus": 2}, b={"cores": 2, "memory": 4, "gpus": 0})
    simulation = sl.Simulation(
        jobs("submit cores memory gpus time", A=(0, 1, 3, 1, 10), B=(0, 6, 1, 0, 5)), greedy, nodes
    )
    simulation.step()
    view = simulation.view
    assert (view.free_cores, list(view.idle_nodes), len(view.queue)) == (5, [1], 1)
    assert (view.free(0).cores, view.free(0).memory, view.free(0).gpus) == (3, 5, 1)
    assert [(run.job.job_id, run.expected_end, list(run.nodes)) for run in view.running] == [("A", 10, [0])]
    profile = view.profile()
    slot = profile.reserve(view.queue[0])
    assert (slot.start, slot.end, list(slot.nodes)) == (10, 15, [0, 1])
    assert [profile.free_cores(time) for time in (0, 10, 15)] == [5, 0, 6]


def test_nodes_are_taken_in_the_order_given():
    result = sl.run(TWO, lambda view: [view.start(job, among=[3, 0, 2]) for job in view.queue], "4x1")
    assert list(result.attempts["nodes"]) == ["0 3", "2"]


@pytest.mark.parametrize(
    ("then", "keep", "end", "ledger"),
    [
        ("requeue", None, 140, {"useful": 110, "lost": 30}),
        ("requeue", True, 110, {"useful": 110}),
        ("pause", None, 110, {"useful": 110}),
    ],
)
def test_preemption(then, keep, end, ledger):
    class Preempt(sl.Policy):
        def decide(self, view):
            if view.now == 30 and view.running and view.running[0].job.job_id == "long":
                self.victim = view.running[0].job
                view.stop(self.victim, then, keep_progress=keep)
            greedy(view)

        def on_end(self, view, job, outcome):
            if job.job_id == "short" and then == "pause":
                view.resume(self.victim)

    workload = jobs("submit cores time", long=(0, 1, 100), short=(30, 1, 10))
    result = sl.run(workload, Preempt, "1x1")
    assert column(result, "end") == [end, 40]
    assert column(result, "queued") == [10, 0]
    assert spent(result) == ledger
    check(result, workload)


def test_a_pause_does_not_renew_the_limit():
    def pausing(view):
        if view.now == 0:
            view.start(job := view.queue[0])
            view.stop(job, "requeue", at=30, keep_progress=True)
        greedy(view)

    result = sl.run(jobs("submit cores runtime walltime", A=(0, 1, 100, 80)), pausing, "1x1")
    assert (column(result, "end"), spent(result)) == ([80], {"timed_out": 80})


def test_a_late_stop_finds_the_job_gone():
    def policy(view):
        for job in view.queue:
            view.start(job)
            view.stop(job, "cancel", at=17, reason=sl.Reason("deadline", "Too late"))

    result = sl.run(TWO, policy, "3x1")
    assert column(result, "state") == ["cancelled", "completed"]
    assert column(result, "message") == ["Too late", None]
    assert spent(result) == {"useful": 10, "lost": 20}


def test_a_workflow_runs_inside_its_hold():
    def policy(view):
        if view.now == 0:
            view.hold("w", [1], cores=1)
        if view.now == 10:
            view.hold("w", [1], cores=1)
        if view.now == 15:
            view.release("w", cores=1)
        greedy(view)

    workload = jobs(
        "submit cores time workflow", A=(0, 1, 10, "w"), B=(0, 1, 5, "w"), C=(0, 1, 20, "w"), D=(0, 4, 5, None)
    )
    result = sl.run(workload, policy, "2x2")
    assert starts(result) == [0, 10, 10, 30]
    assert list(result.attempts["core_ids"]) == ["2", "2", "3", "0-3"]
    check(result, workload)


def test_reasons_hold_until_changed():
    def policy(view):
        if view.now == 0:
            view.explain(view.queue[0], "mine")
            view.explain_rest("theirs")
        elif view.now == 20:
            view.explain_rest("everyone")
        elif view.now == 30:
            greedy(view)
        view.wake_at(view.now + 10 if view.queue else None)

    result = sl.run(jobs("submit cores time", A=(0, 1, 1), B=(0, 1, 1), C=(10, 1, 1)), policy, "3x1")
    assert story(result, "A") == [(0, 20, "mine"), (20, 30, "everyone")]
    assert story(result, "C") == [(10, 20, "theirs"), (20, 30, "everyone")]
    assert list(result.wait_intervals(at=10)["reason"]) == ["mine", "theirs", "theirs"]
    assert result.waits.groupby("reason")["seconds"].sum().to_dict() == {"mine": 20, "theirs": 30, "everyone": 30}


def test_a_policy_adds_its_own_columns_and_figures():
    def policy(view):
        for job in view.queue:
            view.annotate(job, "seen", view.now)
            view.count("refusals")
            view.reject(job, "no")

    result = sl.run(TWO, policy, "3x1")
    assert (column(result, "seen"), column(result, "reason"), result.summary["refusals"]) == ([7, 7], ["no", "no"], 2)


def test_holds_attempts_and_arrivals_as_the_policy_sees_them():
    seen = []

    def policy(view):
        head = view.queue[0] if view.queue else None
        if view.now == 0:
            view.start(head)
        elif view.now == 1:
            view.hold(head, view.idle_nodes)
        elif head and view.fits(head):
            view.start(head)
        if head:
            arrivals = [job.job_id for job in view.only_arrivals]
            seen.append((view.now, arrivals, list(view.held(head)), view.attempts(head)))

    result = sl.run(jobs("submit cores time", A=(0, 1, 10), B=(1, 3, 5), C=(10, 1, 1)), policy, "3x1")
    assert seen == [(0, ["A"], [], 1), (1, ["B"], [1, 2], 0), (10, [], [], 1), (15, [], [], 1)]
    assert result.ledger["held"] == 2 * 9
