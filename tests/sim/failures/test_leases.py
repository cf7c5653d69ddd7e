"""Computed expiries, against a model that sends every heartbeat as a SimPy event."""

import simpy
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from tests import strategies
from tests.support import actions, column, jobs, outages, runs

END = 100
# Fractions of a second put the events of one instant in order.
DOWN, UP, BEAT, CHECK = 0.1, 0.2, 0.3, 0.4


def lapses(lease, origin, silences, restarts=True):
    """When the watcher gives up on a holder that is silent in these (down, up) spans."""
    env, found = simpy.Environment(), []
    state = {"silent": 0, "heard": origin, "given up": False}

    def beat():
        if not state["silent"] and restarts | (not state.get("was silent")):
            state.update({"heard": max(int(env.now), origin), "given up": False})

    def silence(down, up):
        yield env.timeout(down + DOWN)
        state["silent"] += 1
        state["was silent"] = True
        yield env.timeout(up - down + UP - DOWN)
        state["silent"] -= 1
        if lease.rejoin == "at_once":
            beat()

    def holder():
        yield env.timeout(origin + BEAT)
        while True:
            beat()
            yield env.timeout(lease.renew)

    def watcher():
        yield env.timeout(CHECK)
        while True:
            if not state["given up"] and int(env.now) >= state["heard"] + (lease.expire_jobs or lease.expire):
                state["given up"] = True
                found.append(int(env.now))
            yield env.timeout(lease.sweep or 1)

    for process in (holder(), watcher(), *(silence(*span) for span in silences)):
        env.process(process)
    env.run(END)
    return found


many = settings(max_examples=settings().max_examples * 3)


@many
@given(st.lists(strategies.leases(on=["node"]), min_size=1, max_size=2), strategies.listed_outages(2, ["partition"]))
def test_node_leases(leases, down):
    result = sl.run(jobs("submit cores time", A=(0, 1, 1)), lambda view: None, "2x1", leases=leases, outages=down)
    for node in ("n0", "n1"):
        spans = [(row["down"], row["up"]) for row in down if row["node"] == node]
        found = [time for lease in leases for time in lapses(lease, 0, spans)]
        ours = result.outages[result.outages["node"] == node]
        expected = [min((time for time in found if row.down <= time < row.up), default=-1) for row in ours.itertuples()]
        assert list(ours["noticed"].fillna(-1)) == expected
        assert all(((ours["down"] <= time) & (time < ours["up"])).any() for time in found)


@many
@given(strategies.leases(on=["node"], plain=False), strategies.listed_outages(1, ["partition"]))
def test_late_rejoining_and_jobs_that_outlast_the_lease(lease, down):
    result = sl.run(jobs("submit cores time", A=(0, 1, END)), "fcfs", "1x1", leases=lease, outages=down, retries=0)
    assert column(result, "end") == [min(lapses(lease, 0, [(row["down"], row["up"]) for row in down]), default=END)]


@many
@given(strategies.leases(on=["attempt"]), st.integers(0, 9), strategies.listed_outages(1, ["partition"]))
def test_attempt_leases(lease, start, down):
    result = sl.run(jobs("submit cores time", A=(start, 1, END)), "fcfs", "1x1", leases=lease, outages=down, retries=0)
    found = lapses(lease, start, [(row["down"], row["up"]) for row in down])
    assert column(result, "end") == [min(found, default=start + END)]


@many
@given(strategies.leases(), st.integers(0, 9), st.integers(0, 30), st.integers(1, 15))
def test_deaths(lease, submit, after, length):
    workload, death = jobs("submit cores time", A=(submit, 1, END)), submit + after
    client = sl.run(workload, "fcfs", "1x1", leases=lease, actions=actions((death, "A", "disconnect")))
    expected = lapses(lease, submit, [(death, END)])[0] if "client" in lease.on else death
    assert column(client, "closed") == [expected]

    down, up = death + 1, death + 1 + length
    node = sl.run(workload, "fcfs", "1x1", leases=lease, outages=[{"node": "n0", "down": down, "up": up}], retries=0)
    signs = [*lapses(lease, 0, [(down, up)]), up] if "node" in lease.on else []
    signs += lapses(lease, submit, [(down, up)], restarts=False) if "attempt" in lease.on else []
    assert column(node, "end") == [min(signs, default=down)]


def test_an_expiry_set_during_a_partition_does_not_notice_a_later_failure():
    """The renewal at 120 is the last before the failure, so it is noticed at 270 and not at 150."""
    down = outages(("n0", 10, 20, "partition"), ("n0", 130, None))
    result = sl.run(
        jobs("submit cores runtime", A=(0, 1, 999)), "fcfs", "1x1", outages=down, leases="60/150,on=attempt"
    )
    assert runs(result) == [(0, 270, "failed")]
