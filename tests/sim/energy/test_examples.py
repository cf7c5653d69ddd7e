"""Cases that were worked by hand."""

import math

import pandas as pd
import pytest

import schedlab as sl
from tests.support import actions, assert_same, check, cluster, column, jobs, outages, runs, starts, story

DRAWS = {"idle": 100, "busy": 300}
SLEEP = DRAWS | {"off": 10, "sleep_after": 60, "shutdown": 30, "boot": 100, "shutdown_power": 50, "boot_power": 200}
HOURS = pd.DataFrame({"time": [0, 3600, 7200, 10_800], "carbon": [400, 300, 100, 500]})


def joules(result):
    assert sum(result.energy.values()) == pytest.approx(result.summary["energy"], rel=1e-12)
    return {name: amount for name, amount in result.energy.items() if amount}


def nodes(result):
    return result.attempts.sort_values("job_id")["nodes"].tolist()


def test_draw():
    workload = jobs("submit cores runtime walltime power", A=(0, 6, 100, None, None), B=(50, 2, 100, 80, 400))
    result = sl.run(workload, "fcfs", "2x4", power=sl.Power(100, 300, pue=1.5))
    assert joules(result) == {"useful": 45_000, "timed_out": 32_000, "idle": 7000, "facility": 42_000}
    assert [result.summary[name] for name in ("energy", "peak_power", "carbon", "cost")] == [126_000, 1275, None, None]
    assert column(result, "energy") == result.attempts["energy"].tolist() == [45_000, 32_000]
    assert result.power[["time", "power"]].to_numpy().tolist() == [[0, 750], [50, 1275], [100, 825], [130, 0]]
    assert len(result.energy) == 10


def test_caught_shutting_down():
    workload = jobs("submit cores runtime", A=(0, 1, 50), B=(70, 2, 40))
    result = sl.run(workload, "fcfs", "2x1", power=SLEEP)
    assert story(result, "B") == [(70, 90, "shutting_down"), (90, 190, "booting")]
    assert joules(result) == {"useful": 39_000, "idle": 20_000, "booting": 20_000, "shutting_down": 1500}
    assert (result.ledger["held"], column(result, "wait")) == (200, [0, 120])
    check(result, workload)


@pytest.mark.parametrize(
    "policy", ["easy", "conservative", "pbs", "slurm", "hpc-pack", "estimation", "srtf", "las", "pj"]
)
def test_every_policy_names_the_shutdown_and_the_boot(policy):
    result = sl.run(jobs("submit cores time", A=(0, 1, 50), B=(70, 2, 40)), policy, "2x1", power=SLEEP)
    assert story(result, "B") == [(70, 90, "shutting_down"), (90, 190, "booting")]


@pytest.mark.parametrize("memory", [None, 1])
@pytest.mark.parametrize("policy", ["fcfs", "easy", "easy:depth=2", "conservative", "fcfs:placement=best_fit"])
def test_which_nodes(policy, memory):
    workload = jobs("submit cores time", A=(0, 1, 140), B=(200, 2, 50), C=(200, 1, 20)).assign(memory=memory)
    machine = sl.Cluster(sl.Node(f"n{number}", 1, memory=4) for number in range(3))
    result = sl.run(workload, policy, machine, power=SLEEP)
    assert (starts(result), nodes(result)) == ([0, 300, 200], ["0", "1-2", "0"])
    assert joules(result) == {"useful": 78_000, "idle": 24_000, "booting": 40_000, "shutting_down": 4500, "off": 2600}


def test_partly_used_nodes_go_first_and_then_the_longest_idle():
    workload = jobs("submit cores runtime", A=(0, 2, 20), B=(0, 2, 10), C=(0, 1, 100), D=(30, 2, 5))
    assert sl.run(workload, "fcfs", "3x2", power=SLEEP).attempts["core_ids"].iloc[-1] == "2 5"
    assert sl.run(workload, "fcfs", "3x2", power=DRAWS).attempts["core_ids"].iloc[-1] == "0-1"


def test_cap():
    workload = jobs("submit cores time", A=(0, 1, 100), B=(10, 2, 100), C=(20, 1, 200), D=(20, 1, 50), E=(20, 3, 10))
    result = sl.run(workload, "easy", "4x1", power=DRAWS | {"cap": 900})
    assert (starts(result), column(result, "reason")[-1]) == ([0, 100, 200, 20, None], "power_cap")
    assert story(result, "B") == [(10, 100, "power_cap")]
    assert story(result, "C")[:2] == [(20, 70, "power_cap"), (70, 100, "reservation")]
    assert (result.summary["energy"], result.summary["peak_power"]) == (270_000, 800)


@pytest.mark.parametrize("policy", [name for name in sl.policies.__all__ if name not in ("Srtf", "Las")])
def test_every_policy_gives_the_cap_as_its_reason(policy):
    workload = jobs("submit cores time", A=(0, 1, 100), B=(30, 1, 200))
    result = sl.run(workload, getattr(sl.policies, policy)(), "2x1", power=DRAWS | {"cap": 500}, carbon=1)
    first, second = runs(result)
    assert first[1] <= second[0] < first[1] + 30
    assert (30, first[1], "power_cap") in story(result, "B")


def test_a_job_may_need_other_nodes_to_go_off():
    # Three idle nodes and A are 500 W. With the others off it is 320 W, but two busy ones never fit.
    workload = jobs("submit cores runtime", A=(0, 1, 10), B=(0, 2, 10))
    result = sl.run(workload, "fcfs", "3x1", power=SLEEP | {"cap": 350})
    assert (starts(result), column(result, "state")) == ([190, None], ["completed", "rejected"])


def test_a_shutdown_that_would_break_the_cap_waits():
    power = SLEEP | {"shutdown_power": 250, "cap": 650}
    result = sl.run(jobs("submit cores runtime", A=(0, 1, 200)), "fcfs", "3x1", power=power)
    assert result.power[["time", "power"]].to_numpy().tolist() == [[0, 500], [60, 650], [90, 560], [120, 320], [200, 0]]


def test_green():
    workload = jobs("submit cores time", A=(0, 1, 5400))
    plain, green = (sl.run(workload, each, "1x1", power=DRAWS, carbon=HOURS) for each in ("easy", "green:slack=4h"))
    assert (plain.summary["energy"], plain.summary["carbon"]) == (1_620_000, pytest.approx(0.165))
    assert (green.summary["energy"], green.summary["carbon"]) == (2_160_000, pytest.approx(0.130))
    assert story(green, "A") == [(0, 5400, "greener_later")]


def test_a_job_has_its_own_slack_and_green_can_follow_the_price():
    workload = jobs("submit cores time slack", A=(0, 1, 600, "1h"), B=(0, 1, 600, 0), C=(0, 1, 600, None))
    prices = HOURS.assign(price=[5, -1, 3, 3])
    settings = {"power": DRAWS, "carbon": HOURS, "price": prices}
    assert starts(sl.run(workload, "green", "3x1", **settings)) == [3600, 0, 7200]
    cheap = sl.run(workload, "green:signal=price", "3x1", **settings)
    assert starts(cheap) == [3600, 0, 3600]
    assert cheap.summary["cost"] == pytest.approx((5 * (300 * 3600 + 200 * 600) - 700 * 600) / 3.6e6)


@pytest.mark.parametrize(("policy", "carbon"), [("green:slack=0", HOURS), ("green", 123.4)])
def test_green_without_slack_or_change_is_easy(policy, carbon):
    workload = sl.read_workload("demo").jobs[:400]
    assert_same(*(sl.run(workload, each, "32x4", power=DRAWS, carbon=carbon) for each in (policy, "easy")))


@pytest.mark.parametrize(
    "policy", ["easy", "easy:depth=2", "conservative", "slurm:bf_resolution=1,bf_interval=1", "hpc-pack"]
)
@pytest.mark.parametrize(("length", "jumps"), [(200, True), (750, False)])
def test_backfilling_counts_the_boot(policy, length, jumps):
    # n1 is off from 90. The head can start at 1,000, and C, from 200, only after a boot of 100 s.
    workload = jobs("submit cores time", A=(0, 1, 1000), B=(150, 2, 10), C=(200, 1, length))
    start = starts(sl.run(workload, policy, "2x1", power=SLEEP))[2]
    assert start < 310 if jumps else start > 1000


def test_a_claim_is_given_up_when_its_node_leaves_service():
    workload = jobs("submit cores runtime", A=(0, 2, 10), B=(200, 1, 50))
    result = sl.run(workload, "fcfs", "2x1", power=SLEEP, outages=outages(("n0", 250, 280)), retries=0)
    # n0 boots from 200 to 300, and draws `off` while it is dead. B then waits for n1.
    assert (runs(result)[1], column(result, "attempts"), nodes(result)[1]) == ((350, 400, "completed"), [1, 1], "1")
    assert story(result, "B") == [(200, 350, "booting")]
    assert result.energy["booting"] == (70 + 100) * 200
    check(result, workload)


def test_a_job_that_is_cancelled_during_the_boot_has_no_attempt():
    workload = jobs("submit cores runtime", A=(0, 1, 10), B=(200, 1, 50), C=(310, 1, 5))
    result = sl.run(workload, "fcfs", "1x1", power=SLEEP, actions=actions((230, "B", "cancel")))
    assert (starts(result), column(result, "attempts"), column(result, "queued")) == (
        [0, None, 310],
        [1, 0, 1],
        [0, 30, 0],
    )
    check(result, workload)


def test_a_dead_attempt_draws_as_idle_and_its_dead_node_as_off():
    workload = jobs("submit cores runtime", A=(0, 2, 100))
    settings = {"outages": outages(("n0", 40, None)), "leases": "10/30", "on_failure": "fail"}
    result = sl.run(workload, "fcfs", "2x1", power=DRAWS | {"off": 10}, **settings)
    assert (runs(result), joules(result)) == ([(0, 60, "failed")], {"lost": 24_000, "idle": 2000, "off": 200})


def test_padding_draws_as_idle_and_a_node_has_its_own_watts():
    machine = pd.DataFrame({"name": ["a", "b"], "cores": [4, 2], "busy": [None, "1kW"], "sleep_after": [None, "none"]})
    workload = jobs("submit nodes cores runtime", A=(0, 2, 3, 10), B=(500, 1, 1, 0))
    result = sl.run(workload, "fcfs", machine, power=SLEEP | {"shutdown": 0})
    assert joules(result) == {"useful": 6500, "padding": 1000, "idle": 60 * 100 + 490 * 100, "off": 4300}
    assert nodes(result) == ["0-1", "1"]


def test_the_parts_of_a_split_job_share_its_power():
    result = sl.run(jobs("submit cores runtime power", A=(0, 4, 10, 1000)), "hive", "2x2", power=DRAWS)
    assert (result.attempts["energy"].tolist(), column(result, "energy")) == ([5000, 5000], [10_000])


def test_a_policy_reads_and_switches():
    seen = []

    def switcher(view):
        if view.now == 0:
            view.switch_off([1])
        if view.now == 30:
            view.switch_on(view.off_nodes)
        for job in view.queue:
            view.start(job)
        seen.append((view.now, view.power_state(1), view.power, view.power_left, view.carbon(), view.price(0, 9)))
        assert view.carbon(1800, 5400) == 350

    power = SLEEP | {"sleep_after": None, "pue": 2, "cap": 1200}
    sl.run(jobs("submit cores runtime power", A=(0, 1, 200, 80)), switcher, "2x1", power=power, carbon=HOURS, price=2)
    states = [(0, "shutting_down", 260, 900), (30, "booting", 560, 600), (130, "on", 360, 800)]
    assert seen == [(*each, 400, 2) for each in states]


def test_a_claim_shows_as_running_with_its_future_start():
    simulation = sl.Simulation(jobs("submit cores time", A=(0, 1, 1), B=(200, 1, 50)), "fcfs", "1x1", power=SLEEP)
    simulation.advance(250)
    assert [(each.start, each.expected_end) for each in simulation.view.running] == [(300, 350)]
    assert simulation.view.power_left == math.inf
    assert_same(simulation.fork().finish(), simulation.finish())


@pytest.mark.parametrize(
    ("command", "power", "message"),
    [
        (lambda view: view.switch_on([0]), DRAWS, "node a, which is not off"),
        (lambda view: (view.start(view.queue[0]), view.switch_off([0])), DRAWS, "not both on and idle"),
        (lambda view: view.switch_off([0, 1]), SLEEP | {"shutdown_power": 300, "cap": 400}, "power_cap"),
        (lambda view: [view.start(job) for job in view.queue], DRAWS | {"cap": 400}, "power_cap"),
        (lambda view: view.switch_off([0]), None, "without power"),
        (lambda view: view.carbon(), DRAWS, "set carbon"),
    ],
)
def test_illegal_commands(command, power, message):
    with pytest.raises(sl.PolicyError, match=message):
        sl.run(jobs("submit cores runtime", A=(0, 1, 5), B=(0, 1, 5)), command, cluster(a=1, b=1), power=power)


def test_nodes_are_idle_only_from_the_first_submission_or_from_now():
    simulation = sl.Simulation([], "fcfs", "2x1", power=SLEEP)

    def user(env):
        yield env.timeout(1000)
        yield simulation.when_ended(simulation.submit(cores=1, runtime=100, power="0.2kW"))

    simulation.process(user(simulation.env))
    assert joules(simulation.finish()) == {"useful": 20_000, "idle": 6000, "shutting_down": 1500, "off": 100}
    log = jobs("submit cores runtime recorded_start", A=(0, 1, 600, 0))
    assert joules(sl.run(log, "fcfs", "2x1", power=SLEEP, now=500))["idle"] == 6000
