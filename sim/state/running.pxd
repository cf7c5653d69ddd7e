cimport cython

from sim.kernel cimport ranges
from sim.kernel.releases cimport Releases
from sim.kernel.rooms cimport Claims
from sim.state.pool cimport Pool
from sim.state.records cimport Attempt

@cython.final
cdef class RunningAttempts:
    cdef Pool _pool
    cdef Releases _releases
    cdef Claims _returns
    cdef dict _return_of, _shutdowns
    cdef readonly dict attempts, dead, claims
    cdef readonly list recent
    cdef readonly object started, last_end, claimed_count

    cpdef add(self, Attempt attempt)
    cpdef remove(self, Attempt attempt)
    cdef _add_return(self, Claims returns, Attempt attempt)
    cpdef returning(self, Attempt attempt)
    @cython.locals(attempt=Attempt)
    cpdef Releases releases(self)
    cdef _expect(self, Attempt attempt)
    cpdef add_claim(self, Attempt attempt, now, previous)
    cpdef tuple end_claim(self, Attempt attempt)
    cpdef note_start(self, Attempt attempt)
    cpdef add_shutdown(self, shutdown)
    cpdef remove_shutdown(self, shutdown)
    cdef _change_releases(self, shutdown, int sign)
