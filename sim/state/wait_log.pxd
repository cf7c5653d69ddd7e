cimport cython

@cython.final
cdef class WaitLog:
    cdef public list changes
    cdef public dict cohorts, own
    cdef public set fresh
    cdef public object shared
    cdef public bint is_read
    cdef dict _by_size, _awake

    cpdef by_size(self, reason, small, up_to)
    cpdef note(self, job, now, reason)
    cpdef explain(self, job, cohort, now, reason)
    cpdef explain_rest(self, now, reason, only)
