"""Two models of run time, and a policy that chooses each job's size."""

import schedlab as sl

SERIAL_SHARE = 0.1
PER_FURTHER_NODE = 0.05
PER_FURTHER_RACK = 0.2


def amdahl(job: sl.Job, allocation: sl.Allocation, runtime: float) -> float:
    """Scale a run time, which is that on the job's own `cores`, by Amdahl's law."""

    def share_of_serial_time(cores: int) -> float:
        return SERIAL_SHARE + (1 - SERIAL_SHARE) / cores

    return runtime * share_of_serial_time(allocation.cores) / share_of_serial_time(job.cores)


def spanning(job: sl.Job, allocation: sl.Allocation, runtime: float) -> float:
    """Slow a job down for each node and each rack beyond its first. A rack is a group named `rack...`."""
    nodes = [allocation.cluster.nodes[number] for number in allocation.nodes]
    racks = {group for node in nodes for group in node.groups if group.startswith("rack")}
    return runtime * (1 + PER_FURTHER_NODE * (len(nodes) - 1) + PER_FURTHER_RACK * max(len(racks) - 1, 0))


def widest(view: sl.View) -> None:
    """Start the jobs in order, each at the largest size that fits."""
    for job in list(view.queue):
        sizes = range(min(job.max_cores, view.free_cores), job.min_cores - 1, -1)
        cores = next((size for size in sizes if view.fits(job, cores=size)), None)
        if cores is None:
            return
        view.start(job, cores=cores)
