cimport cython

from sim.execution.lifecycle cimport Lifecycle
from sim.kernel.ranges cimport size
from sim.state.quota cimport Check, Gauge, Quota
from sim.state.records cimport Attempt, JobRecord
from sim.state.run_state cimport RunState


@cython.final
cdef class Quotas:
    cdef RunState _state
    cdef Lifecycle _lifecycle
    cdef list _sources
    cdef dict _gauges, _quotas

    cdef Quota _quota_for(self, job, tuple limits)
    @cython.locals(quota=Quota, check=Check, gauge=Gauge)
    cpdef passed_on(self, JobRecord record, list cores)
    @cython.locals(check=Check)
    cdef _count_open(self, Quota quota, int sign)
    @cython.locals(quota=Quota, check=Check, gauge=Gauge, other=Quota, before=double, near_limit=list)
    cdef _charge(self, Attempt attempt, int sign)
    cdef _refresh(self, Quota quota)


cdef _least_of(job, resource)
