cimport cython

from sim.kernel.promises cimport Promises
from sim.kernel.releases cimport Releases
from sim.kernel.steps cimport Steps, end_of
from sim.planning.profile cimport Profile
from sim.planning.slot cimport Slot
from sim.state.run_state cimport RunState

cdef double INF


@cython.final
cdef class Reservations:
    cdef RunState _state
    cdef object _start_job
    cdef dict _slots
    cdef Promises _promises
    cdef Releases _releases
    cdef list _journal
    cdef long long _in_service

    @cython.locals(slot=Slot)
    cpdef double first_start(self) except? -1
    @cython.locals(slot=Slot)
    cpdef bint drop(self, job) except -1
    cdef list _update_in_profile(self, list in_order, bint move_up)
    cdef list _book_in(self, Profile profile, list jobs)
    cdef list _update_by_count(self, list in_order, bint move_up)
    @cython.locals(releases=Releases, slot=Slot, now=double, in_service=cython.longlong)
    cdef Promises _up_to_date(self)
    cdef _stop_counting(self)
    cpdef _key(self, slot)
    @cython.locals(missing=Py_ssize_t)
    cdef list _without_slot(self)
    @cython.locals(slot=Slot, length=double, cores=cython.longlong, position=Py_ssize_t)
    cdef list _promise(self, Promises promises, list jobs)
