cimport cython

from sim.kernel.ticks cimport snap
from sim.state.records cimport Attempt, JobRecord
from sim.state.run_state cimport RunState

@cython.final
cdef class Estimates:
    cdef RunState _state
    cdef object _durations, _layout
    cdef list _samples
    cdef set _current
    cdef public object estimator
    cdef public bint corrects, has_corrected

    cpdef refresh(self, JobRecord record)
    cpdef on(self, JobRecord record, cores)

    @cython.locals(other=Attempt)
    cpdef learn_from(self, Attempt attempt, seconds)

    cpdef watch(self, Attempt attempt)
    cdef _look_again(self, Attempt attempt, times)
    cdef _estimate(self, JobRecord record, node)
    cdef _checked(self, JobRecord record, seconds)
