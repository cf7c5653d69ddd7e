cimport cython

from sim.kernel.ticks cimport snap
from sim.model.timeline cimport Timeline
from sim.state.records cimport JobRecord
from sim.state.run_state cimport RunState

cpdef true_runtime(JobRecord record, node)


@cython.final
cdef class Durations:
    cdef RunState _state
    cdef object _rules, _layout, _failing
    cdef public bint one_pace, has_timelines

    cpdef startup(self, JobRecord record)
    cpdef Timeline timeline(self, JobRecord record, runtime, cores)
    cdef _checkpoint_interval(self, cores)
    cpdef undisturbed(self, JobRecord record, runtime, Timeline timeline)
    cpdef undisturbed_within(self, JobRecord record, runtime, Timeline timeline, limit)
