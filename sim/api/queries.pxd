from sim.cluster.shares cimport place_on_shares
from sim.cluster.usage cimport has_room
from sim.execution.estimates cimport Estimates
from sim.kernel cimport ranges
from sim.quotas.quotas cimport Quotas
from sim.state.agenda cimport Agenda
from sim.state.job_queue cimport Queue
from sim.state.pool cimport Pool
from sim.state.records cimport JobRecord
from sim.state.run_state cimport RunState

cdef class Queries:
    cdef readonly RunState _state
    cdef Estimates _estimates
    cdef Agenda _agenda
    cdef Pool _pool
    cdef Quotas _quotas
    cdef object _groups, _dependencies, _layout, _demands, _sizes
    cdef dict _lesser
    cdef bint _first_fit
    cdef readonly Queue queue
    cdef dict __dict__
    cdef object __weakref__

    cdef bint _takes_first_cores(self, JobRecord record) except -1
    cdef bint _lacks_only_stopping(self, job) except -1
