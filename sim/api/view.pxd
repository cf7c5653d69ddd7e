from sim.api.power cimport PowerControls
from sim.execution.lifecycle cimport Lifecycle
from sim.execution.runner cimport Runner
from sim.kernel cimport ranges
from sim.state.wait_log cimport WaitLog

cdef class View(PowerControls):
    cdef Lifecycle _lifecycle
    cdef Runner _runner
    cdef WaitLog _log
    cdef object _detector, _actions
    cdef dict _narrowed
