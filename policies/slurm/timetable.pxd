cimport cython

from policies.slurm.masks cimport Count, NodeSet, Word

cdef double INF
cdef Count _BEGINS, _ENDS


@cython.final
cdef class Timetable:
    cdef NodeSet _all_nodes
    cdef Py_ssize_t _stretches
    cdef double _first_end, _last_begin
    cdef double[::1] _times
    cdef Count[::1] _rows, _changes
    cdef Word[::1] _words

    @cython.locals(word=Py_ssize_t)
    cdef void clear(self) noexcept
    @cython.locals(at=Py_ssize_t)
    cdef bint keep_unbooked(self, NodeSet nodes, double since, double until) noexcept
    @cython.locals(word=Py_ssize_t, left=Word, kept=Word)
    cdef inline bint _keep_row(self, NodeSet nodes, Py_ssize_t row) noexcept
    @cython.locals(at=Py_ssize_t, word=Py_ssize_t, time=double)
    cdef double next_freed(self, NodeSet usable, double since, double until) noexcept
    @cython.locals(word=Py_ssize_t)
    cdef bint book(self, NodeSet nodes, double first, double last) except -1
    @cython.locals(at=Py_ssize_t, word=Py_ssize_t, high=Py_ssize_t, bits=Word)
    cdef bint _is_any_booked(self, NodeSet nodes, double first, double last) noexcept
    @cython.locals(at=Py_ssize_t)
    cdef inline void _take(self, Py_ssize_t word, Word bits, Py_ssize_t low, Py_ssize_t high) noexcept
    @cython.locals(low=Py_ssize_t, high=Py_ssize_t)
    cdef inline Py_ssize_t _position(self, double time) noexcept
    @cython.locals(later=Py_ssize_t, word=Py_ssize_t)
    cdef Py_ssize_t _split(self, double time) except -1
