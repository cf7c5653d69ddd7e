"""Seeded scenarios with contended cores, memory and GPUs, and with failures and holds. The seed is their name."""

import os
from random import Random

from schedlab.policy_checks.scenarios import contended_scenario
from tests import strategies
from tests.support import POLICIES

OUTAGE_KINDS = ["failure", "failure", "partition", "maintenance", "drain"]
VARIANTS = {name: [name, *(each for each in strategies.POLICIES if each.startswith(f"{name}:"))] for name in POLICIES}


def seeds(usually):
    """The first so many, or those that SCHEDLAB_SCENARIOS asks for."""
    return range(int(os.environ.get("SCHEDLAB_SCENARIOS", usually)))


def variant(policy, seed):
    """The policy's defaults and its sets of options take turns."""
    return VARIANTS[policy][seed % len(VARIANTS[policy])]


def troubled_scenario(seed):
    """Users hold jobs, `pj` holds nodes for its head, and `hpc-pack` holds cores for the workflows."""
    random = Random(seed)
    scenario = contended_scenario(random) | {"seed": seed, "stall": 300}
    jobs, nodes = scenario["workload"], scenario["cluster"]
    for job in jobs if random.random() < 0.4 else ():
        job |= {"workflow": random.choice([None, "w", "x"]), "priority": random.choice([0, 0, 3000])}
        if job["job_id"] > 1 and random.random() < 0.3:
            job["after"] = str(random.randrange(1, job["job_id"]))
    scenario["outages"] = [
        {"node": random.choice(nodes)["name"], "down": down, "up": down + random.randint(1, 25), "kind": kind}
        for down, kind in ((random.randint(0, 80), random.choice(OUTAGE_KINDS)) for _ in range(random.randint(1, 3)))
    ]
    scenario["actions"] = []
    for job in random.sample(jobs, 2):
        time, (first, then) = (
            job["submit"] + random.randint(0, 9),
            random.choice([("hold", "release"), ("pause", "resume")]),
        )
        scenario["actions"] += [
            {"time": time, "job_id": job["job_id"], "action": first},
            {"time": time + random.randint(1, 20), "job_id": job["job_id"], "action": then},
        ]
    for extra in ({"leases": "2/5"}, {"crash_probability": 0.2}, {"checkpoint_interval": 4}, {"overrun": "run"}):
        scenario |= extra if random.random() < 0.3 else {}
    return scenario


def spread_scenario(seed):
    """A troubled scenario in which most jobs given in cores have a `node_count`. Every third has equal nodes."""
    random, scenario = Random(f"spread {seed}"), troubled_scenario(seed)
    nodes = scenario["cluster"]
    if seed % 3 == 2:
        scenario["cluster"] = [nodes[0] | {"name": node["name"]} for node in nodes]
    for job in scenario["workload"]:
        if "cores" in job and random.random() < 0.7:
            most = len(job["allowed_nodes"].split()) if "allowed_nodes" in job else len(nodes)
            job["node_count"] = random.randint(1, min(job["cores"], most))
    return scenario
