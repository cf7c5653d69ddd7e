cimport cython

from sim.kernel.steps cimport Steps, end_of

cdef double INF


@cython.final
cdef class Shape:
    cdef long long cores
    cdef Py_ssize_t in_pass, gaps_seen
    cdef double length, own_start, bound


cdef class Booking:
    cdef public double start, end
    cdef Shape _shape


@cython.final
cdef class Promises:
    cdef readonly Steps steps
    cdef readonly list bookings
    cdef dict _shapes
    cdef Py_ssize_t _passes, _at_first
    cdef double _first

    @cython.locals(shape=Shape)
    cpdef add(self, Booking booking, long long cores, double length, Py_ssize_t position)
    @cython.locals(at=Py_ssize_t)
    cpdef remove(self, Booking booking)
    @cython.locals(booking=Booking)
    cpdef double first_start(self) except? -1
    cdef void _note_start(self, double start) noexcept
    @cython.locals(booking=Booking)
    cpdef list starting_at(self, double time)
    @cython.locals(booking=Booking, shape=Shape)
    cpdef compress(self)


@cython.locals(gap=double)
cdef double _bound(Shape shape, double start, list gaps) except? -1
