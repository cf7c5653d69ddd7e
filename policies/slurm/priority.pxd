cimport cython

from policies.slurm.fair_tree cimport Branch, FairTree


@cython.final
cdef class Priorities:
    cdef object _options, _nodes, _cores, _most_factor, _most_qos, _period, _calculated, _as_of, _waiting
    cdef dict _preemption_ranks, _parts, _charged
    cdef set _reservations
    cdef bint _is_sorted
    cdef readonly FairTree tree
    cdef readonly object associations
    cdef readonly bint change_with_time

    cpdef bint catch_up(self, now) except -1
    cpdef waiting(self)
    cpdef add(self, job, eligible)
    cpdef remove(self, job)
    cpdef charge(self, job, now)
    cpdef stop_charging(self, job, now)
    @cython.locals(user=Branch)
    cpdef priority(self, job)
