"""Answers to the exercises of "How long should a lease be?"."""

import schedlab as sl

job = [{"job_id": "A", "submit": 0, "cores": 3, "runtime": 900}]

# 1. The last renewal is at 600 s, so the lease lapses at 720 s. The job starts again at once on the three good nodes.
result = sl.run(job, cluster="4x1", outages=[{"node": "n1", "down": 630, "up": 1500}], leases="60/120")
assert (result.outages["noticed"][0], result.jobs["end"][0]) == (720, 1620)

# 2. The lease counts from the last renewal, at 600 s, and lapses at 900 s. So the node may be silent for 270 s.
job[0]["runtime"] = 2000
for silence, false_alarms in ((260, 0), (280, 1)):
    partition = [{"node": "n1", "down": 630, "up": 630 + silence, "kind": "partition"}]
    assert sl.run(job, cluster="4x1", outages=partition, leases="60/300").summary["false_alarms"] == false_alarms

# 3. A lease of 4 minutes now ends most partitions as false alarms, so the best lease is longer: an hour is better.
done = sl.sweep(
    "bags:count=20,gap=2h,tasks=20,runtime=1h",
    policy="fcfs",
    cluster="16x1",
    failures=[sl.Failures(mtbf="2d", repair="12h"), sl.Failures(mtbf="12h", repair="20m", kind="partition")],
    leases={"renew": 30},
    retries="unlimited",
    grid={"leases.expire": ["4m", "1h"]},
    seeds=8,
    workers=1,
    progress=False,
)
assert done.differences("4m", "mean_bounded_slowdown")["high"][0] < 0
