import pytest

import schedlab as sl
from policies.slurm.fair_tree import Branch, FairTree
from tests.support import jobs, starts


def order(options, **columns):
    """Three jobs wait for the machine, which user u has had for 600 s."""
    workload = jobs(
        "submit cores time user", first=(0, 5, 600, "u"), A=(100, 3, 1, "u"), B=(200, 5, 1, "v"), C=(500, 4, 1, "v")
    )
    return "".join(sl.run(workload.assign(**columns), f"slurm:{options}", "5x1").attempts["job_id"][1:])


@pytest.mark.parametrize(
    ("options", "columns", "expected"),
    [
        ("", {}, "ABC"),
        ("weight_size=100", {}, "BCA"),
        ("weight_size=100,favor_small=true", {}, "ACB"),
        # Ages of .5, .4 and .1 give 50, 40 and 10; sizes of .4, .6 and .5 add 16, 24 and 20, or 24, 36 and 30.
        ("weight_age=100,max_age=1000,weight_size=40", {}, "ABC"),
        ("weight_age=100,max_age=1000,weight_size=60", {}, "BAC"),
        ("weight_fairshare=100", {}, "BCA"),
        ("weight_qos=100,qos.high=2,qos.low=1", {"qos": [None, None, "low", "high"]}, "CBA"),
        ("weight_partition=100,partitions.p.factor=5", {"queue": ["q", "q", "q", "p"]}, "CAB"),
        ("weight_size=100,partitions.p.tier=2", {"queue": ["q", "p", "q", "q"]}, "ABC"),
    ],
)
def test_factors(options, columns, expected):
    assert order(options, **columns) == expected


@pytest.mark.parametrize(
    ("options", "first"), [("half_life=none", "V"), ("half_life=600", "U"), ("half_life=none,shares.u=6", "U")]
)
def test_usage_decays_and_shares_count(options, first):
    """u's 1000 s end 2300 s before; with a half-life of 600 s, 42 s are left, against 179 s of v's 200 s."""
    workload = jobs(
        "submit cores time user", A=(0, 1, 1000, "u"), B=(3100, 1, 200, "v"), U=(3300, 1, 1, "u"), V=(3300, 1, 1, "v")
    )
    assert sl.run(workload, f"slurm:weight_fairshare=100,{options}", "1x1").attempts["job_id"][2] == first


def first_of(waiting, used, **options):
    """Each of `used` has had the one core for so long. Then the `waiting` users each submit a job."""
    rows, time = {}, 0
    for (account, user), seconds in used.items():
        rows[f"past {user}"], time = (time, 1, seconds, user, account), time + seconds
    rows["blocker"] = (time, 1, 1000 - time, "idle", "other")
    rows |= {user: (900, 1, 10, user, account) for account, user in waiting}
    options = {"name": "slurm", "weight_fairshare": 1000, "half_life": "none", "calc_period": 950} | options
    attempts = sl.run(jobs("submit cores time user account", **rows), options, "1x1").attempts
    return list(attempts["job_id"][len(used) + 1 :])


def test_every_user_of_a_less_served_account_goes_first():
    """Physics has used 100 s and chemistry 110 s, so Ann beats Dee, who has used nothing."""
    used = {("phys", "ann"): 100, ("chem", "cy"): 110}
    waiting = [("chem", "cy"), ("chem", "dee"), ("phys", "ann")]
    assert first_of(waiting, used) == ["ann", "dee", "cy"]
    assert first_of(waiting, used, accounts={"chem": {"shares": 2}}) == ["dee", "cy", "ann"]


def test_nested_accounts_add_up_in_their_parent():
    used = {("phys", "ann"): 100, ("chem", "cy"): 60, ("bio", "eve"): 70}
    nested = {"chem": {"parent": "life"}, "bio": {"parent": "life"}}
    assert first_of(list(used), used) == ["cy", "eve", "ann"]
    assert first_of(list(used), used, accounts=nested) == ["ann", "cy", "eve"]
    assert first_of(list(used), used, accounts=nested | {"life": {"shares": "parent"}}) == ["cy", "eve", "ann"]


@pytest.mark.parametrize(("idle", "first"), [(0, "A"), (2, "B")])
def test_idle_users_count_in_the_ranks(idle, first):
    """Of two users, u's factor is 1/2, and of four it is 1/4. A's own 600 make up for 500, but not for 750."""
    workload = jobs(
        "submit cores time user priority", X=(0, 1, 600, "u", 0), A=(1, 1, 9, "u", 600), B=(1, 1, 9, "v", 0)
    )
    users = {name: {} for name in ["u", "v", "w", "x"][: 2 + idle]}
    policy = {"name": "slurm", "weight_fairshare": 1000, "accounts": {"root": {"users": users}}}
    assert sl.run(workload, policy, "1x1").attempts["job_id"][1] == first


def test_an_account_that_is_its_own_ancestor_is_refused():
    with pytest.raises(sl.InputError, match="its own ancestor"):
        sl.run(jobs("submit cores time", A=(0, 1, 1)), "slurm:accounts.a.parent=b,accounts.b.parent=a", "1x1")


def grown(tree, above, shape):
    """A number is a user's usage, and a list is an account."""
    for each in shape:
        branch = Branch(1, not isinstance(each, list))
        above.children.append(branch)
        if branch.is_user:
            branch.usage = each
            tree.users.append(branch)
        else:
            grown(tree, branch, each)
    return tree


@pytest.mark.parametrize(
    ("shape", "ranks"),
    [([5, 5, 9, 0], [3, 3, 1, 4]), ([[1, 9], [2, 8]], [4, 1, 3, 2]), ([10, [3, 7], 20], [4, 4, 2, 1])],
    ids=["equals share a rank", "tied accounts are merged", "a tie passes down"],
)
def test_ties(shape, ranks):
    tree = FairTree(60, None, True)
    grown(tree, tree.root, shape).rank()
    assert [user.factor * 4 for user in tree.users] == ranks


@pytest.mark.parametrize("charges_at_end", [True, False])
def test_usage_is_charged_period_by_period(charges_at_end):
    """Four cores run from 45 to 200, and usage is worked out every 60 s until 300."""
    tree, decay = FairTree(60, 300, charges_at_end), 1 - 0.693 / 300
    (user,) = grown(tree, tree.root, [0]).users
    tree.start("job", user, 4, 45)
    tree.advance(180, 3)
    tree.end("job", user, 4, 200)
    tree.advance(300, 2)
    parts = [(15, 240), (60, 180), (60, 120), *[(20, 120)] * charges_at_end]
    assert user.usage == pytest.approx(sum(4 * seconds * decay ** (seconds + age) for seconds, age in parts))


def test_a_job_in_a_reservation_goes_before_a_higher_tier():
    workload = jobs("submit cores time queue reservation", A=(0, 1, 50, "p", "r"), B=(0, 1, 50, "q", None))
    reservations = [{"name": "r", "nodes": "n0", "start": 0, "end": 500}]
    policy = "slurm:partitions.q.tier=2,max_user_run=1"
    assert starts(sl.run(workload, policy, "2x1", reservations=reservations)) == [0, 50]
