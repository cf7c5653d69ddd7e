from sim.api.queries cimport Queries
from sim.execution.lifecycle cimport Lifecycle
from sim.execution.runner cimport Runner
from sim.kernel cimport ranges
from sim.state.wait_log cimport WaitLog

cdef class View(Queries):
    cdef Lifecycle _lifecycle
    cdef Runner _runner
    cdef WaitLog _log
    cdef object _detector, _actions
    cdef bint _first_fit
    cdef dict _narrowed
