"""The built-in policies by name."""

from policies.base import Policy
from policies.easy import Easy
from policies.estimation import Estimation
from policies.fcfs import Fcfs
from policies.pbs import Pbs
from policies.pj import ParallelJava

POLICIES: dict[str, type[Policy]] = {
    str(policy._name): policy for policy in (ParallelJava, Pbs, Estimation, Fcfs, Easy)
}
