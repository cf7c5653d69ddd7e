"""What programs may rely on. A name may be added here once it is documented, and none may ever go."""

import inspect
import re

import pytest

import schedlab as sl
from tests.support import ROOT, jobs

MEMBERS = {
    "Action": "job message name priority whole_workflow",
    "Allocation": "cluster cores nodes",
    "Cluster": "cores nodes uniform",
    "Estimator": "correct_estimate estimate observe",
    "Failures": "groups kind mtbf repair repair_distribution repair_sigma shape",
    "InputError": "",
    "Job": """cores estimate extra gpus group job_id limit memory node_count nodes priority processes queue queued_at
        max_cores min_cores power row sockets submit threads user walltime workflow""",
    "Leases": "expire expire_jobs expire_transfers on rejoin renew sweep",
    "Limit": "group most reason resource",
    "Node": "cores gpus groups kind memory name packages power sockets speed",
    "Nodes": "ranges take",
    "Overheads": "after before handover",
    "Policy": """attempt_overheads avoids_failed_nodes cohort decide describe estimate_error estimator native_settings
        on_action on_end on_hold_lost on_inherit on_leave on_nodes_change on_queue on_submit order placement
        priority_when_missing queue_key requeues_ended_jobs setup split_into_parts""",
    "PolicyError": "",
    "Power": "boot boot_power busy cap idle off pue shutdown shutdown_power sleep_after",
    "Profile": "cancel earliest fits free_cores move_up reserve reserve_all start start_fitting",
    "Reason": "code message name",
    "Result": """attempts breakdown cluster difference explain holds jobs ledger log lost_work notes outages save
        policy settings status summary versions wait_intervals waits warnings workflows energy power""",
    "ResultWarning": "",
    "Running": "cores expected_end job nodes start",
    "Simulation": """advance env fail_nodes finish fork policy process repair_nodes step submit user_action view
        when_ended when_started""",
    "Slot": "end job nodes start",
    "Sweep": "axes differences means result table tables to_text warnings",
    "View": """advance_reservations annotate any_node_will_do apply attempt attempts backfill children cluster count
        count_cores earliest_room eligible estimate explain explain_rest failed_nodes first_fitting fits free
        free_cores held hold idle_nodes kinds maintenance native now only_arrivals only_counts_matter openings origin
        over_limit parents profile queue random reject release reservations restart_renewals restrict resume room
        running set_limits shares shortage start stop tasks up_nodes wake_at warn within_limits workflow
        keeps_reasons past_usage best_start boot_time carbon defer manages_power off_nodes power power_left
        power_state price signals stopping_nodes switch_off switch_on""",
    "Workload": "header jobs name origin report workflows",
    "estimators": "CorrectedHistory History Model",
    "plots": """curves fidelity forecast gains gantt heat_map ledger queue_length slowdowns utilization wait_reasons
        waits waits_by_size differences energy moment panels paper power trade_off""",
    "policies": "Conservative Easy EasyPlusPlus Estimation Fcfs Green Hive HpcPack Las ParallelJava Pbs Slurm Srtf",
}
ARGUMENTS = {
    "backtest": "workload policy cluster moments samples progress settings",
    "check": "study baseline update out workers",
    "check_policy": "policy scenarios seed resources failures",
    "compare": "workload policies cluster vary seeds workers progress keep_going time_limit settings",
    "convert": "workload file anonymize key overwrite settings",
    "forecast": "workload policy cluster now samples submit progress settings",
    "load": "folder",
    "load_sweep": "folder",
    "read_workload": "source format columns strict seed workflows node_counts",
    "report": "results file overwrite by against interactive",
    "run": "workload policy cluster progress settings",
    "sweep": "workload policy cluster grid cases seeds out workers dask progress settings",
    "to_text": "table format metrics unit digits labels bold_best",
}
FROM_THE_VIEW = {
    "queue": "fewest_cores first_within",
    "profile": "cancel earliest fits free_cores move_up reserve reserve_all start start_fitting",
    "reservations": "drop due first_start update",
}


def members(thing):
    if inspect.ismodule(thing):
        return sorted(thing.__all__)
    names = set() if inspect.isclass(thing) else set(getattr(thing, "__dict__", ()))
    for owner in (thing if inspect.isclass(thing) else type(thing)).__mro__:
        if owner.__module__.partition(".")[0] in ("schedlab", "policies", "workloads", "sim"):
            names |= {*vars(owner), *inspect.get_annotations(owner)}
    return sorted(name for name in names if not name.startswith(("_", "model_")))


@pytest.fixture(scope="module")
def things():
    """Instances, where they have more than their classes show."""
    workload = sl.read_workload(jobs("submit cores time", A=(0, 1, 1)))
    simulation = sl.Simulation(workload, "fcfs", "1x1")
    view, sweep = simulation.view, sl.sweep(workload, "fcfs", "1x1", workers=1)
    instances = {type(each).__name__: each for each in (workload, simulation, view, view.cluster, sweep)}
    from_the_view = {"queue": view.queue, "profile": view.profile(), "reservations": view.reservations()}
    # Uncompiled, a slot's fields are not on its class.
    instances["Slot"] = sl.Slot(None, 0, 1)
    return {name: getattr(sl, name) for name in sl.__all__} | instances | from_the_view


def test_the_public_names_are_these(things):
    assert sl.__all__ == sorted(MEMBERS | ARGUMENTS)
    pinned = MEMBERS | FROM_THE_VIEW
    assert {name: members(things[name]) for name in pinned} == {
        name: sorted(text.split()) for name, text in pinned.items()
    }
    assert {name: " ".join(inspect.signature(things[name]).parameters) for name in ARGUMENTS} == ARGUMENTS


def test_each_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    code = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL))))
    names = {*sl.__all__, *" ".join((MEMBERS | ARGUMENTS | FROM_THE_VIEW).values()).split()}
    assert names - code == set()
