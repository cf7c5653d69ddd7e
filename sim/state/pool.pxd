cimport cython

from sim.cluster.usage cimport charge, has_room
from sim.kernel cimport ranges
from sim.kernel.rooms cimport Finder
from sim.state.agenda cimport Agenda

@cython.final
cdef class Pool:
    cdef Agenda _agenda
    cdef readonly object layout, free_count, held_count, parked_count, stopping_count
    cdef readonly list free, withdrawn, parked
    cdef public list past_holds, returned
    cdef readonly dict used, holds
    cdef readonly Finder finder
    cdef readonly long long returns

    cpdef bint fits(self, job, demand, among, grow) except -1
    cpdef bint fits_free_cores(self, demand, among) except -1
    cdef _hold_of(self, job)
    cdef bint _is_for_finder(self, demand, among) except -1
    cdef bint _finder_fits(self, demand, among) except -1
    cpdef Finder _make_finder(self)
    cdef _toggle_free(self, cores)
    cdef _charge(self, extras, sign)
    cpdef take_first(self, count)
    cpdef give_back(self, cores, count, workflow=*, extras=*)
    cpdef take_free(self, cores, count)
    cpdef begin_shutdown(self, cores)
    cpdef end_shutdown(self, cores)
