"""schedlab: a discrete-event cluster simulator for scheduling research.

Only the names in `__all__` are public. They load on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from schedlab.shadowing import refuse_shadowing
from schedlab.version import VERSION

if TYPE_CHECKING:
    from policies.base import Policy
    from schedlab import estimators, plots, policies
    from schedlab.comparison import compare
    from schedlab.conversion import convert
    from schedlab.forecasts.backtest import backtest
    from schedlab.forecasts.forecast import forecast
    from schedlab.policy_checks.search import check_policy
    from schedlab.regression.api import check
    from schedlab.reports.page import report
    from schedlab.results.result import Result, load
    from schedlab.simulation import Simulation, run
    from schedlab.sweeps.api import sweep
    from schedlab.sweeps.sweep import Sweep, load_sweep
    from schedlab.tables.frames import to_text
    from schedlab.warning import ResultWarning
    from sim.api.queries import Running
    from sim.api.view import View
    from sim.base.errors import InputError, PolicyError
    from sim.cluster.cluster import Cluster, Node
    from sim.cluster.nodes import Nodes
    from sim.cluster.power import Power
    from sim.model.action import Action
    from sim.model.allocation import Allocation
    from sim.model.estimator import Estimator
    from sim.model.failure_model import Failures
    from sim.model.job import Job
    from sim.model.leases import Leases
    from sim.model.limits import Limit
    from sim.model.reasons import Reason
    from sim.model.timeline import Overheads
    from sim.planning.profile import Profile
    from sim.planning.slot import Slot
    from workloads.workload import Workload, read_workload

refuse_shadowing()

__version__ = VERSION

_HOMES = {
    "policies.base": "Policy",
    "schedlab.warning": "ResultWarning",
    "schedlab.results.result": "Result load",
    "schedlab.simulation": "Simulation run",
    "schedlab.policy_checks.search": "check_policy",
    "schedlab.comparison": "compare",
    "schedlab.conversion": "convert",
    "schedlab.forecasts.forecast": "forecast",
    "schedlab.forecasts.backtest": "backtest",
    "schedlab.reports.page": "report",
    "schedlab.sweeps.api": "sweep",
    "schedlab.sweeps.sweep": "Sweep load_sweep",
    "schedlab.tables.frames": "to_text",
    "schedlab.regression.api": "check",
    "sim.model.timeline": "Overheads",
    "sim.cluster.cluster": "Cluster Node",
    "sim.base.errors": "InputError PolicyError",
    "sim.model.failure_model": "Failures",
    "sim.model.job": "Job",
    "sim.model.leases": "Leases",
    "sim.model.limits": "Limit",
    "sim.cluster.nodes": "Nodes",
    "sim.cluster.power": "Power",
    "sim.model.reasons": "Reason",
    "sim.model.estimator": "Estimator",
    "sim.api.queries": "Running",
    "sim.model.action": "Action",
    "sim.model.allocation": "Allocation",
    "sim.planning.profile": "Profile",
    "sim.planning.slot": "Slot",
    "sim.api.view": "View",
    "workloads.workload": "Workload read_workload",
}

__all__ = [
    "Action",
    "Allocation",
    "Cluster",
    "Estimator",
    "Failures",
    "InputError",
    "Job",
    "Leases",
    "Limit",
    "Node",
    "Nodes",
    "Overheads",
    "Policy",
    "PolicyError",
    "Power",
    "Profile",
    "Reason",
    "Result",
    "ResultWarning",
    "Running",
    "Simulation",
    "Slot",
    "Sweep",
    "View",
    "Workload",
    "backtest",
    "check",
    "check_policy",
    "compare",
    "convert",
    "estimators",
    "forecast",
    "load",
    "load_sweep",
    "plots",
    "policies",
    "read_workload",
    "report",
    "run",
    "sweep",
    "to_text",
]


def __getattr__(name: str) -> Any:
    """Import a public name on its first use."""
    if name in ("estimators", "gym", "plots", "policies"):
        return import_module(f"schedlab.{name}")
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'schedlab' has no attribute {name!r}")


def __dir__() -> list[str]:
    """List the public names, loaded or not."""
    return __all__
