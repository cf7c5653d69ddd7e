"""What a group of jobs had at once, from the attempts of a result alone."""

from sim.cluster.range_text import members


def most_at_once(result, scenario, resource, **group):
    asked = {job["job_id"]: job for job in scenario["workload"] if group.items() <= job.items()}
    attempts = [row for row in result.attempts.itertuples() if row.job_id in asked]
    amounts = [0]
    for time in {row.start for row in attempts}:
        running = [row for row in attempts if row.start <= time < row.end]
        amounts.append(
            {
                "jobs": len(running),
                "cores": sum(len(members(row.core_ids)) for row in running),
                "nodes": len({node for row in running for node in members(row.nodes)}),
                "gpus": sum(asked[row.job_id].get("gpus") or 0 for row in running),
            }[resource]
        )
    return max(amounts)
