"""What a subclass of Policy may name and set."""

import copy
import pickle
from typing import ClassVar

import pytest

import schedlab as sl
from tests.support import cluster, jobs, starts

LONG_THEN_SHORT = jobs("submit cores time", A=(0, 1, 100), B=(0, 1, 10))


class Plain(sl.Policy):
    def decide(self, view):
        for job in view.queue:
            if view.fits(job):
                view.start(job)


def policy_warnings(result):
    return [warning for warning in result.warnings if warning.startswith("policy")]


@pytest.mark.parametrize("base", [sl.Policy, sl.Estimator])
def test_the_bases_take_no_private_names(base):
    thing = base()
    assert [name for name in dir(thing) if name.startswith("_") and not name.endswith("__")] == []


@pytest.mark.parametrize("name", ["name", "copy", "json", "schema", "model_config", "model_fields", "validate", "self"])
def test_any_name_can_be_an_option(name):
    kind = type("Mine", (Plain,), {"__annotations__": {name: int}, name: 1})
    result = sl.run(LONG_THEN_SHORT, {"name": kind(**{name: "2"}), "order": "shortest"}, "1x1")
    assert (result.settings["policy"]["options"][name], starts(result)) == (2, [10, 0])


def test_annotations_of_other_attributes_are_not_evaluated():
    class Mine(Plain):
        _cache: "NotImported" = None  # noqa: F821
        plan: "NotImported"  # noqa: F821
        shared: "ClassVar[list[int]]" = []  # noqa: RUF012

    assert starts(sl.run(LONG_THEN_SHORT, Mine, "1x1")) == [0, 100]


def on_an_instance(name, value):
    policy = Plain()
    setattr(policy, name, value)
    return policy


def in_the_constructor(name, value):
    return type("Mine", (Plain,), {"__init__": lambda self: setattr(self, name, value)})


WAYS = [
    on_an_instance,
    in_the_constructor,
    lambda name, value: type("Mine", (Plain,), {name: value}),
    lambda name, value: type("Mine", (Plain,), {name: value, "__annotations__": {name: str}}),
]


@pytest.mark.parametrize("way", WAYS)
def test_a_shared_option_applies_however_it_is_set(way):
    result = sl.run(LONG_THEN_SHORT, way("order", "Shortest"), "1x1")
    assert (starts(result), result.settings["policy"]["options"]["order"]) == ([10, 0], "shortest")
    assert policy_warnings(result) == []
    nodes = cluster(a=1, b={"cores": 1, "speed": 2})
    assert sl.run(LONG_THEN_SHORT[:1], way("placement", "fastest"), nodes).summary["makespan"] == 50
    assert sl.run(LONG_THEN_SHORT, way("estimator", "Oracle"), nodes).summary["oracle"]


def test_a_subclass_s_default_can_be_overridden():
    assert starts(sl.run(LONG_THEN_SHORT, type("Mine", (Plain,), {"order": "shortest"})(order="arrival"), "1x1")) == [
        0,
        100,
    ]


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (WAYS[0]("order", "shortets"), "order 'shortets' is not used by the engine; did you mean 'shortest'?"),
        (WAYS[2]("placement", "bestfit"), "did you mean 'best_fit'?"),
        (WAYS[0]("order", lambda job: job.estimate), "give it as an option"),
        ("fcfs:estimate_error=2", "estimate_error applies only to the noisy estimator"),
    ],
)
def test_what_does_not_apply_is_named(policy, words):
    result = sl.run(LONG_THEN_SHORT, policy, "1x1")
    assert (starts(result), result.settings["policy"]["options"].get("order")) == ([0, 100], "arrival")
    assert words in policy_warnings(result)[0]


def test_an_unknown_estimator_on_an_instance():
    with pytest.raises(sl.InputError, match="unknown estimator 'orcale'; did you mean 'oracle'"):
        sl.run(LONG_THEN_SHORT, on_an_instance("estimator", "orcale"), "1x1")


class Hoarder(Plain):
    def decide(self, view):
        if view.now == 0:
            profile = view.profile()
            self.kept = {job: profile.reserve(job) for job in view.queue}
        super().decide(view)
        self.running = view.running


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
def test_a_policy_that_holds_jobs_can_be_copied(clone):
    simulation = sl.Simulation(
        LONG_THEN_SHORT.assign(tag=["x", None], gpus=1), Hoarder, cluster(a={"cores": 1, "gpus": 1})
    )
    simulation.step()
    policy = clone(simulation.policy)
    (first, _), (second, slot) = policy.kept.items()
    assert (policy.running[0].job is first, slot.job is second, slot.start) == (True, True, 100)
    assert (dict(clone(first).extra), dict(clone(second).extra), clone(second).estimate) == ({"tag": "x"}, {}, 10)
    for change in (lambda job: setattr(job, "cores", 9), lambda job: delattr(job, "cores")):
        with pytest.raises(AttributeError, match="cannot be changed"):
            change(clone(first))
    assert starts(sl.run(LONG_THEN_SHORT, policy, "1x1")) == [0, 100]
