"""Subclasses and instances of the built-in policies."""

import functools
import gc
import inspect
import itertools
import types
from random import Random

import pandas as pd
import pytest

import schedlab as sl
from policies.base import option_fields
from policies.estimators import History
from policies.extension import HOOKS
from schedlab.policy_checks import invariants
from schedlab.policy_checks.scenarios import random_scenario
from tests.scenarios import VARIANTS, troubled_scenario
from tests.support import POLICIES, assert_same, cluster, column, jobs, starts

each_policy = pytest.mark.parametrize("name", POLICIES)


def bare(name):
    return type("Mine", (POLICIES[name],), {})


def options_in(variant):
    return dict(pair.split("=") for pair in variant.partition(":")[2].split(",") if pair and "." not in pair)


def starting_first(name, job_id):
    """Starts that job itself as soon as it fits, before the built-in policy decides."""

    class Mine(POLICIES[name]):
        def decide(self, view):
            for job in view.queue:
                if job.job_id == job_id and view.fits(job):
                    view.start(job)
            super().decide(view)

    return Mine


@each_policy
def test_a_built_in_takes_no_name_but_its_options_and_the_hooks(name):
    simulation = sl.Simulation(policy=name, **troubled_scenario(1))
    simulation.advance(until=30)
    policy = simulation.policy
    assert getattr(sl.policies, type(policy).__name__) is type(policy)
    taken = {each for each in dir(policy) if "__" not in each}
    assert taken == {*HOOKS, *option_fields(policy), "order", "placement"}
    for hook in HOOKS:
        own, usual = (inspect.signature(getattr(owner, hook)).parameters for owner in (type(policy), sl.Policy))
        assert list(own) == list(usual)


@each_policy
def test_an_instance_and_a_bare_subclass_give_the_named_policy_s_tables(name, tmp_path):
    scenario = troubled_scenario(2)
    named = sl.run(policy=name, **scenario)
    assert len(named.outages)
    assert_same(sl.run(policy=POLICIES[name](), **scenario), named)
    sl.run(policy=bare(name), **scenario).save(tmp_path / "out")
    loaded = sl.load(tmp_path / "out")
    assert_same(loaded, named)
    assert loaded.settings["policy"] == named.settings["policy"] | {"name": "Mine"}


def test_instances_and_subclasses_in_a_comparison_and_a_sweep():
    scenario = troubled_scenario(2)
    seed = scenario.pop("seed")
    figures = ["completed", "makespan", "mean_wait", "utilization"]
    named = sl.compare(policies=list(POLICIES), seed=seed, **scenario)[figures]
    classes = [type(f"My{kind.__name__}", (kind,), {}) for kind in POLICIES.values()]
    chosen = classes + [kind() for kind in POLICIES.values()]
    compared = sl.compare(policies=chosen, seed=seed, **scenario)
    swept = sl.sweep(grid={"policy": chosen}, seeds=[seed], workers=2, progress=False, **scenario).table
    for table in (compared, swept):
        assert table[figures].to_numpy().tolist() == pd.concat([named, named]).to_numpy().tolist()


@each_policy
def test_hooks_that_only_call_super_change_nothing(name):
    """Such a subclass goes without the shortcuts, so this also shows that those change no result."""

    def passing_on(hook):
        return lambda self, *arguments: getattr(POLICIES[name], hook)(self, *arguments)

    own_names = dict.fromkeys(["_head", "_slots", "_plan", "_explain", "_prime", "_jobs", "_free"])
    kind = type("Mine", (POLICIES[name],), {hook: passing_on(hook) for hook in HOOKS} | own_names)
    for seed, variant in zip(range(4), itertools.cycle(VARIANTS[name])):
        scenario = troubled_scenario(seed) if seed % 2 else random_scenario(Random(seed), False, True)
        options = options_in(variant)
        assert_same(sl.run(policy=kind(**options), **scenario), sl.run(policy=POLICIES[name](**options), **scenario))


@each_policy
def test_a_subclass_may_restrict_reject_stop_and_start_jobs(name):
    class Meddler(POLICIES[name]):
        def on_submit(self, view, job):
            # In mid-run, this turns any_node_will_do and only_counts_matter false.
            if job.job_id % 7 == 0:
                view.restrict(job, [0])
            super().on_submit(view, job)

        def decide(self, view):
            for running in view.running:
                if running.job.job_id % 4 == 1 and view.attempts(running.job) == 1:
                    view.stop(running.job, "requeue")
            for job in view.queue:
                if job.job_id % 5 == 0:
                    view.reject(job)
                elif job.job_id % 3 == 0 and name not in ("hive", "hpc-pack") and view.fits(job):
                    view.start(job)
            super().decide(view)

    for seed in range(3):
        random = Random(seed)
        workload = [
            {"job_id": number, "submit": 3 * number, "runtime": random.randint(1, 20), "walltime": 20}
            | {"cores": random.randint(1, 2 if number % 7 == 0 or name == "hive" else 5)}
            for number in range(1, 25)
        ]
        result = sl.run(workload, Meddler, "3x2")
        invariants.check(result)
        assert column(result, "state") == ["completed" if number % 5 else "rejected" for number in range(1, 25)]


@pytest.mark.parametrize("name", ["fcfs", "easy", "pj"])
def test_a_subclass_frees_cores_when_a_job_arrives(name):
    class Evicting(POLICIES[name]):
        def decide(self, view):
            if view.now == 20:
                view.stop(view.running[0].job, "cancel")
            super().decide(view)

    workload = jobs("submit cores time", A=(0, 1, 100), B=(10, 1, 50), C=(20, 1, 50))
    assert starts(sl.run(workload, Evicting, "1x1")) == [0, 20, 70]


def test_easy_allows_for_the_spare_core_that_a_subclass_took():
    # B is to start at 100 and leaves one core. C takes that one, so D would delay B.
    workload = jobs("submit cores time", A=(0, 2, 100), B=(1, 3, 100), C=(2, 1, 500), D=(3, 1, 500))
    assert starts(sl.run(workload, starting_first("easy", "C"), "1x4")) == [0, 100, 2, 200]


def test_conservative_plans_afresh_after_a_subclass_starts_a_job():
    # C runs into B's slot, which moves to C's end. D then fits in before it.
    workload = jobs("submit cores time", A=(0, 1, 100), B=(1, 2, 100), C=(2, 1, 300), D=(3, 1, 150))
    result = sl.run(workload, starting_first("conservative", "C"), "1x2")
    assert (starts(result), column(result, "promised_start")[3]) == ([0, 302, 2, 100], 100)


def test_pbs_counts_a_subclass_s_start_against_its_limits():
    workload = jobs("submit cores time", A=(0, 1, 100), B=(0, 1, 50), C=(0, 1, 60))
    assert starts(sl.run(workload, starting_first("pbs", "A")(max_running=1), "1x4")) == [0, 100, 150]


def test_slurm_counts_a_subclass_s_start_against_the_user_s_share():
    workload = jobs("submit cores time user", A=(0, 1, 100, "ann"), B=(1, 1, 10, "ann"), C=(2, 1, 10, "bob"))
    policy = starting_first("slurm", "A")(weight_fairshare=1000, calc_period=10)
    assert starts(sl.run(workload, policy, "1x1")) == [0, 110, 100]


@pytest.mark.parametrize("name", ["hive", "hpc-pack"])
def test_a_policy_that_places_every_job_refuses_a_subclass_s_start(name):
    with pytest.raises(sl.PolicyError, match=f"policy Mine, job A, time 5: started it, although {name} must place"):
        sl.run(jobs("submit cores time", A=(5, 1, 100)), starting_first(name, "A"), "1x1")


def test_hive_s_janitor_catches_up_after_a_decision_that_was_kept_from_it():
    class Late(sl.policies.Hive):
        def decide(self, view):
            if view.now == 180:
                view.wake_at(200)
            else:
                super().decide(view)

    workload = jobs("submit cores runtime child_of", P=(0, 1, 0, None), A=(0, 1, 10, "P"))
    assert column(sl.run(workload, Late, "1x1"), "closed") == [200, 10]


@each_policy
def test_queue_key_applies_or_is_warned_of(name):
    class LastFirst(POLICIES[name]):
        def queue_key(self, job):
            return -job.row

    result = sl.run(jobs("submit cores time", A=(0, 1, 10), B=(1, 1, 10), C=(2, 1, 10)), LastFirst, "1x1")
    warned = any("queue_key is overridden" in warning for warning in result.warnings)
    # Conservative keeps the promises that it made on arrival.
    keeps_order = name in ("srtf", "las", "slurm", "pbs", "hive", "hpc-pack", "conservative")
    assert starts(result) == ([0, 10, 20] if keeps_order else [0, 20, 10])
    assert warned == (keeps_order and name != "conservative")


@each_policy
def test_a_setup_that_forgets_super_is_told_so(name):
    class Forgetful(POLICIES[name]):
        def setup(self, view):
            self.seen = 0

    with pytest.raises(sl.PolicyError, match=r"policy Forgetful: its setup does not call super\(\)\.setup\(view\)"):
        sl.run(jobs("submit cores time", A=(0, 1, 10)), Forgetful, "1x1")
    with pytest.raises(AttributeError, match="has no attribute 'seen'"):
        _ = Forgetful().seen


def test_a_subclass_s_defaults_are_checked_as_options_are(tmp_path):
    assert type("Mine", (sl.policies.Slurm,), {"bf_interval": "2m"})().bf_interval == 120
    with pytest.raises(sl.InputError, match="policy Mine: heuristic"):
        type("Mine", (sl.policies.Estimation,), {"heuristic": "min_max"})()
    (tmp_path / "sched_config").write_text("strict_fifo: true all\n")
    assert type("Mine", (sl.policies.Pbs,), {"sched_config": tmp_path / "sched_config"})().strict_fifo


def test_an_option_set_on_an_instance_of_pbs_applies():
    policy = sl.policies.Pbs()
    policy.sort_by = "longest_job_first"
    assert starts(sl.run(jobs("submit cores time", A=(0, 1, 10), B=(0, 1, 100)), policy, "1x1")) == [100, 0]


def test_pj_mixes_jobs_that_may_use_any_node_with_those_that_may_not():
    # B holds b and c while it waits for a. C may use only c.
    workload = jobs("submit cores time allowed_nodes", A=(0, 1, 100, None), B=(1, 3, 50, None), C=(2, 1, 10, "c"))
    result = sl.run(workload, "pj", cluster(a=1, b=1, c=1))
    assert (starts(result), result.ledger["held"]) == ([0, 100, 150], 2 * 99)


def reachable(policy):
    """All that the policy holds, short of the engine's own objects and of code."""
    seen, waiting = {}, [policy]
    while waiting:
        thing = waiting.pop()
        if id(thing) not in seen:
            seen[id(thing)] = thing
            is_the_engine_s = type(thing).__module__.startswith(("sim.api", "sim.planning", "sim.model.job"))
            if not (is_the_engine_s or isinstance(thing, type | types.FunctionType | types.BuiltinFunctionType)):
                waiting += (
                    [thing.func, *thing.args] if isinstance(thing, functools.partial) else gc.get_referents(thing)
                )
    return seen.values()


def cannot_be_copied(thing):
    if isinstance(thing, types.FunctionType):
        return "<" in thing.__qualname__
    if isinstance(thing, types.BuiltinFunctionType):
        return not isinstance(thing.__self__, types.ModuleType)
    return isinstance(thing, types.GeneratorType | types.MethodWrapperType | itertools.count)


@each_policy
def test_the_state_holds_nothing_that_deepcopy_would_share_or_refuse(name):
    for variant in VARIANTS[name]:
        simulation = sl.Simulation(policy=variant, **troubled_scenario(3))
        simulation.advance(until=20)
        assert list(filter(cannot_be_copied, reachable(simulation.policy))) == []


def test_the_history_estimator_holds_nothing_that_deepcopy_would_share():
    assert list(filter(cannot_be_copied, reachable(History()))) == []
