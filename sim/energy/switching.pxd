cimport cython

from sim.kernel cimport ranges
from sim.kernel.rooms cimport Claim
from sim.kernel.ticks cimport snap
from sim.state.agenda cimport Agenda
from sim.state.pool cimport Pool
from sim.state.power_states cimport PowerStates
from sim.state.run_state cimport RunState

cdef double INF


@cython.final
cdef class Switching:
    cdef RunState _state
    cdef Agenda _agenda
    cdef Pool _pool
    cdef PowerStates _power
    cdef object _runner
    cdef double _timer
    cdef list _sleeps, _shutdowns, _boots
    cdef bint _has_begun, _has_one_time
    cdef readonly bint is_in_use

    cdef _follow_jobs(self)
    cdef bint _begin(self) except -1
    cdef _shut_down_within_cap(self, list cores)
    cpdef shut_down(self, list cores)
    cdef _count_as_off(self, list cores)
    cdef _tell_policy(self)
    cpdef boot(self, list cores)
    cdef _count_as_on(self, list cores)
