cimport cython


@cython.final
cdef class Gauge:
    cdef readonly str resource
    cdef public double used, safe_up_to
    cdef readonly dict jobs_by_node, quotas


@cython.final
cdef class Check:
    cdef readonly Gauge gauge
    cdef readonly double most, needed
    cdef readonly object reason
    cdef bint is_added

    cpdef bint is_passed(self) except -1


@cython.final
cdef class Quota:
    cdef readonly list checks, submissions
    cdef readonly object cohort
    cdef public Py_ssize_t open, queued
    cdef public object reason

    @cython.locals(check=Check)
    cpdef first_passed(self)
