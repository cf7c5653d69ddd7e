"""The learning environment, and an agent as a policy."""

import copy
import json
import pickle
import subprocess
import sys
from math import log, log10

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

import schedlab as sl
from schedlab.gym import as_policy
from tests.scenarios import seeds, troubled_scenario
from tests.support import assert_same, column, jobs, outages, starts

NAME = "schedlab/PickJob-v0"
FOUR = jobs("submit cores time", A=(0, 3, 100), B=(10, 4, 50), C=(20, 1, 30), D=(20, 2, 5))


def make(workload=FOUR, cluster="4x1", **arguments):
    rows = {} if isinstance(workload, str) else {"jobs": len(workload)}
    return gymnasium.make(NAME, workload=workload, cluster=cluster, **rows | arguments)


def play(env, choose, **reset):
    """Return the observations, the rewards and the last step."""
    observation, _ = env.reset(**reset)
    observations, rewards = [], []
    while True:
        observations.append(observation)
        last = observation, reward, terminated, truncated, _ = env.step(
            choose(observation, env.unwrapped.action_masks())
        )
        rewards.append(reward)
        if terminated or truncated:
            return observations, rewards, last


def first(observation, mask):
    return 0


def shortest(observation, mask):
    return np.where(mask, observation[:, 2], 2).argmin()


def scaled(seconds):
    return log(1 + seconds) / log(1 + 30 * 86_400)


@pytest.mark.filterwarnings("error::UserWarning", "ignore::schedlab.ResultWarning")
@pytest.mark.parametrize("arguments", [{}, {"backfill": True, "sticky": False, "mtbf": "5d", "load": 0.9}])
def test_gymnasium_accepts_it(arguments):
    check_env(make("demo", "64x2", jobs=30, **arguments).unwrapped)


def test_it_runs_under_both_vector_wrappers_alike():
    played = []
    for mode in ("sync", "async"):
        envs = gymnasium.make_vec(NAME, 2, vectorization_mode=mode, workload="demo", jobs=6, slots=4)
        steps = [envs.reset(seed=5)[0]]
        for _ in range(15):
            observations, rewards, terminated, _, info = envs.step(np.array([0, 1]))
            steps += [observations, rewards, *([info["summary"]["mean_wait"]] if terminated.any() else [])]
        assert np.array(envs.call("action_masks")).shape == (2, 4)
        envs.close()
        played.append(steps)
    assert len(played[0]) == 33
    np.testing.assert_equal(*played)


def test_the_observations_and_rewards_of_an_episode_by_hand():
    env = make(slots=2, reward="wait")
    observations, rewards, (last, _, terminated, truncated, info) = play(env, lambda _, mask: int(mask.sum()) - 1)
    # B is the only choice at 10, and stays the pick until 100. Then D is picked, and C once D has started at 150.
    expected = [
        [[1, 0, scaled(100), 0, 3 / 4, 1, 1], [0] * 7],
        [[1, 0, scaled(50), scaled(90), 1, 0, 1 / 4], [0] * 7],
        [[1, scaled(80), scaled(30), scaled(50), 1 / 4, 0, 0], [1, scaled(80), scaled(5), scaled(50), 2 / 4, 0, 0]],
        [[1, scaled(130), scaled(30), 0, 1 / 4, 1, 2 / 4], [0] * 7],
    ]
    np.testing.assert_allclose(observations, expected, rtol=1e-6)
    assert rewards == pytest.approx([0, -(90 + 80 + 80) / 4, -(50 + 50) / 4, 0])
    assert (terminated, truncated, last.any(), last.dtype) == (True, False, False, np.float32)
    assert starts(env.unwrapped.result) == [0, 100, 150, 150]
    assert env.unwrapped.action_masks().tolist() == [True, False]
    assert info["summary"]["mean_wait"] == 87.5


def test_slowdown_is_charged_by_each_jobs_run_time():
    _, rewards, _ = play(make(), first)
    assert rewards == pytest.approx([0, -(90 / 50 + 80 / 30 + 80 / 10) / 4, -(50 / 30 + 50 / 10) / 4, -3.5 / 4])


@pytest.mark.parametrize("backfill", [False, True])
def test_slot_0_is_fcfs_or_easy_and_the_rewards_add_up(backfill):
    for seed in seeds(25):
        settings = troubled_scenario(seed) | {"mtbf": 90, "repair": 3}
        settings |= [{}, {"warm_up": "20%"}, {"max_wait": 30}, {"horizon": 60}, {}][seed % 5]
        reward, workload = ["wait", "bounded_slowdown"][seed % 2], settings.pop("workload")
        expected = sl.run(workload, "easy" if backfill else "fcfs", **settings)
        env = make(workload, slots=3, backfill=backfill, reward=reward, **settings)
        for _ in range(2):
            _, rewards, (_, _, terminated, truncated, _) = play(env, first)
            assert sum(rewards) == pytest.approx(-expected.summary[f"mean_{reward}"])
            assert truncated == (not terminated) == ("horizon" in column(expected, "reason"))
            pd.testing.assert_frame_equal(env.unwrapped.result.attempts, expected.attempts)


@pytest.mark.parametrize("backfill", [False, True])
def test_slot_0_is_fcfs_or_easy_on_a_window_of_the_demo(backfill):
    env = make("demo", None, jobs=400, backfill=backfill)
    play(env, first, options={"first": 700})
    expected = sl.run(sl.read_workload("demo").jobs[700:1100], "easy" if backfill else "fcfs", "64x2")
    pd.testing.assert_frame_equal(env.unwrapped.result.jobs, expected.jobs)


@pytest.mark.parametrize("picking", [{}, {"backfill": True}, {"sticky": False, "estimator": "history"}])
def test_an_agent_gives_the_same_schedule_as_a_policy(picking):
    def agent(observation, mask):
        return np.where(mask, observation @ [0, -1, 3, 1, 2, -1, 0], 99).argmin()

    for seed in seeds(4):
        settings = troubled_scenario(seed)
        env = make(settings.pop("workload"), slots=4, **picking, **settings)
        play(env, agent)
        assert_same(env.unwrapped.result, sl.run(policy=as_policy(agent, 4, **picking), **troubled_scenario(seed)))


def test_without_sticky_the_shortest_pick_is_that_order():
    workload = sl.read_workload("demo").jobs[:300]
    expected = starts(sl.run(workload, "fcfs:order=shortest", "64x2"))
    assert starts(sl.run(workload, as_policy(shortest, 300, sticky=False), "64x2")) == expected
    assert starts(sl.run(workload, as_policy(shortest, 300), "64x2")) != expected


def test_an_agent_runs_in_comparisons_and_sweeps(tmp_path):
    policy = as_policy(shortest, 8, sticky=False)
    assert sl.compare(FOUR, [policy, "fcfs"], "4x1")["mean_wait"].to_dict() == {"shortest": 70, "fcfs": 87.5}
    done = sl.sweep(FOUR, policy, "4x1", grid={"policy.backfill": [False, True]}, workers=2, progress=False)
    assert list(done.table["mean_wait"]) == [70, 43.75]
    sl.run(FOUR, policy, "4x1").save(tmp_path / "out")
    assert sl.load(tmp_path / "out").settings["policy"]["options"]["choose"] == "shortest"
    sl.report(sl.load(tmp_path / "out"), tmp_path / "page.html")


@pytest.mark.parametrize("backfill", [False, True])
def test_no_observation_shows_the_run_time_of_a_job_that_has_not_ended(backfill):
    workload = sl.read_workload("demo").jobs[:200]
    env = make(workload, "64x2", backfill=backfill)
    seen, times = [env.reset(seed=0)[0]], [0.0]
    while not (step := env.step(len(seen) % 3))[2]:
        seen.append(step[0])
        times.append(env.unwrapped._view.now)
    now, ends = times[len(times) // 2], env.unwrapped.result.jobs["end"]
    other = make(
        workload.assign(runtime=workload["runtime"].where(ends <= now, workload["walltime"])), "64x2", backfill=backfill
    )
    again = [other.reset(seed=0)[0], *(other.step(at % 3)[0] for at in range(1, len(times) // 2 + 1))]
    np.testing.assert_array_equal(again, seen[: len(again)])
    assert (workload["runtime"] < workload["walltime"])[ends > now].sum() > 50


def test_an_empty_slot_counts_as_the_first_and_other_actions_are_refused():
    env = make(slots=3).unwrapped
    with pytest.raises(sl.InputError, match="call reset first"):
        env.step(0)
    env.reset()
    assert ([job.job_id for job in env.waiting], env.step(2)[4]) == (["A"], {"invalid_action": True})
    assert env.step(np.array(0))[4] == {"invalid_action": False}
    for action in (3, -1, 0.0, None):
        with pytest.raises(sl.InputError, match="is no action; give a slot from 0 to 2"):
            env.step(action)
    with pytest.raises(sl.PolicyError, match="policy <lambda>, time 0: chose 9; return a slot from 0 to 2"):
        sl.run(FOUR, as_policy(lambda *_: 9, 3), "4x1")


def test_rows_keep_episodes_apart_and_the_seed_draws_them():
    env = make("demo", None, jobs=10, rows=range(100, 113))
    assert {env.reset(seed=seed)[1]["first"] for seed in range(40)} == {100, 101, 102, 103}
    assert env.reset(seed=7)[1] == env.reset(seed=7)[1] != env.reset()[1]
    with pytest.raises(sl.InputError, match="first: 104 is not allowed; give a row from 100 to 103"):
        env.reset(options={"first": 104})


def test_failures_vary_by_episode_unless_a_seed_is_set():
    def failures(env, **reset):
        play(env, first, **reset)
        return list(env.unwrapped.result.outages["down"])

    free, fixed = make(mtbf=200, repair=1), make(mtbf=200, repair=1, seed=3)
    assert failures(free, seed=3) == failures(fixed) == failures(fixed, seed=4) != failures(free)


def test_an_observation_and_a_reward_of_ones_own():
    def sizes(view, waiting):
        return np.array([view.free_cores, len(waiting)], float)

    env = make(observation=sizes, reward=lambda result: -result.summary["max_wait"])
    observations, rewards, last = play(env, first)
    assert (env.observation_space.shape, np.array(observations).tolist()) == ((2,), [[4, 1], [1, 1], [0, 2], [3, 1]])
    assert (rewards, list(last[0])) == ([0, 0, 0, -130], [0, 0])
    seen = []
    sl.run(FOUR, as_policy(lambda observation, _: seen.append(observation) or 0, observation=sizes), "4x1")
    np.testing.assert_array_equal(seen, observations)


@pytest.mark.parametrize(
    "read",
    [
        dict,
        copy.deepcopy,
        pd.Series,
        lambda each: json.loads(json.dumps(each)),
        lambda each: pickle.loads(pickle.dumps(each)),
        lambda each: {**each},
        lambda each: {} | each,
    ],
)
def test_the_summary_is_whole_however_it_is_first_read(read):
    env = make(outages=outages(("n0", 1, 2)))
    expected = play(env, first)[2][4]["summary"] and env.unwrapped.result.summary
    assert dict(read(play(env, first)[2][4]["summary"])) == expected
    assert expected == play(env, first)[2][4]["summary"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"jobs": 5}, "jobs: an episode of 5 does not fit in 4 rows"),
        ({"rows": (2, 9)}, r"rows: \(2, 9\) is not allowed"),
        ({"slots": 0}, "slots: 0 is not allowed"),
        ({"reward": "slowdown"}, "reward: 'slowdown' is not known"),
        ({"reward": lambda _: None}, "reward: the function gave None"),
        ({"policy": "easy"}, "policy: the environment has none to choose"),
        ({"mtfb": 3}, "unknown option 'mtfb'"),
        ({"observation": lambda *_: {}}, "give its observation_space too"),
        ({"cluster": "1x1", "rows": (0, 2), "jobs": 2}, "no job of the episode from row 0 can run"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(sl.InputError, match=message):
        play(make(**arguments), first)


def test_nothing_else_imports_gymnasium():
    code = "import sys, schedlab as sl; sl.run('demo', window='..1d'); assert 'gymnasium' not in sys.modules"
    subprocess.run([sys.executable, "-W", "ignore", "-c", code], check=True)


SCORES = {
    "fcfs": lambda job: 0,
    "sjf": lambda job: job.estimate,
    "smallest": lambda job: job.cores,
    "f1": lambda job: log10(job.estimate) * job.cores + 870 * log10(job.submit),
}


def test_the_reference_episodes(data):
    workload = sl.read_workload(data / "traces/lublin-256.swf.gz")
    workload.jobs["walltime"] = workload.jobs["runtime"]
    episodes = pd.read_csv(data / "learning/rlscheduler.csv")
    assert len(episodes) == 100
    for (length, backfill), rows in episodes.groupby(["length", "backfill"]):
        env = gymnasium.make(NAME, workload=workload, cluster="256x1", jobs=length, slots=length, backfill=backfill)
        for row in rows.itertuples():

            def least(*_, env=env, score=SCORES[row.heuristic]):
                return np.argmin(list(map(score, env.unwrapped.waiting)))

            summary = play(env, least, options={"first": row.first})[2][4]["summary"]
            found = summary["mean_bounded_slowdown"], summary["mean_wait"]
            assert found == pytest.approx((row.expected_bounded_slowdown, row.expected_wait), abs=1e-6, rel=0)
