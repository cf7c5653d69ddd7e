cimport cython

from sim.cluster.wattage cimport Rate
from sim.kernel cimport ranges
from sim.kernel.ticks cimport snap
from sim.state.agenda cimport Agenda
from sim.state.pool cimport Pool


@cython.final
cdef class PowerStates:
    cdef Agenda _agenda
    cdef Pool _pool
    cdef Rate _idle_rate, _off_rate, _shutdown_rate, _boot_rate
    cdef object _health
    cdef list _offsets, _all, _boot_times
    cdef bint _one_core_nodes
    cdef readonly object wattage
    cdef readonly list off, booting, stopping, asleep, boots, idle, idle_since, log
    cdef readonly bint follows_idleness
    cdef readonly long long changes

    cpdef bint orders_nodes(self) except -1
    cpdef list whole(self, list cores)
    @cython.locals(pool=Pool)
    cpdef list unused(self, list cores)
    @cython.locals(returned=list)
    cpdef note_idle(self)
    @cython.locals(at=Py_ssize_t, gone=list, group=list)
    cpdef end_idleness(self, list cores)
    @cython.locals(awake=cython.longlong, has_partly_used=bint, group=list, free=list, taken=list)
    cpdef list first_cores(self, long long count)
    cpdef ready_at(self, list cores)
    cpdef boot_time(self, long long count)
    cpdef note_draw(self)
    @cython.locals(idle=Rate, on=double)
    cpdef tuple draws(self, list dead)


@cython.locals(size=cython.longlong)
cdef long long _take(list taken, list cores, long long count) except -1
