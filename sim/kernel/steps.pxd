cimport cython
from libc.stdint cimport int64_t

from sim.kernel.ticks cimport nearest_tick

cdef bint COMPILED
cdef double INF

cpdef double end_of(double start, double length) except? -1


@cython.final
cdef class Alike:
    cdef long long cores, count
    cdef double length


@cython.final
cdef class Steps:
    cdef double[::1] times
    cdef long long[::1] free
    cdef readonly Py_ssize_t size
    cdef dict _not_before

    @cython.locals(rise=int64_t)
    cdef _fill(self, int64_t free, list times, list cores, Py_ssize_t offset)
    cpdef Py_ssize_t index(self, double time, Py_ssize_t low, Py_ssize_t high) except -1
    cpdef Py_ssize_t step_at(self, double time) except -1
    cpdef int64_t free_at(self, double time) except? -1
    @cython.locals(least=int64_t)
    cpdef int64_t least(self, Py_ssize_t low, Py_ssize_t high) except? -1
    cpdef bint fits(self, long long cores, double length) except -1
    cpdef Py_ssize_t first(self, long long cores, double length, Py_ssize_t at, Py_ssize_t stop, Py_ssize_t before) except -1
    @cython.locals(start=double, bound=double)
    cpdef double earliest(self, long long cores, double length, double by) except? -1
    cpdef change(self, double start, double end, long long cores)
    cpdef forget_before(self, double now)
    cdef Py_ssize_t _split(self, double time) except -1
    cdef _delete(self, Py_ssize_t low, Py_ssize_t high)
    cdef _grow(self)
    @cython.locals(new=double)
    cpdef double move_up(self, long long cores, double length, double start, Py_ssize_t at, bint is_overbooked) except? -1
    @cython.locals(cores=cython.longlong, length=double, known=double, last=Alike, alike=Alike, booked=Py_ssize_t, fits=bint)
    cpdef list backfill(self, jobs, long long idle, double by)
    @cython.locals(count=cython.longlong)
    cdef double _book_some(self, Alike alike, double by) except? -1
