cimport cython

cdef double INF


@cython.final
cdef class Branch:
    cdef public double shares, usage, ended, cores, level, factor
    cdef readonly bint is_user
    cdef readonly list children
    cdef readonly tuple rank_key


@cython.final
cdef class FairTree:
    cdef readonly Branch root
    cdef readonly list users
    cdef double _period, _decay, _as_of
    cdef bint _charges_at_end
    cdef dict _started
    cdef Py_ssize_t _next_rank, _rank

    @cython.locals(since=double)
    cpdef end(self, job, Branch user, double cores, double now)
    cdef double _charge(self, double cores, double seconds) except? -1
    @cython.locals(user=Branch, cores=double, since=double, first=double)
    cpdef advance(self, double time, long long periods)
    @cython.locals(user=Branch, each=double, left=double, added=double)
    cdef _decay_over(self, long long periods)
    @cython.locals(child=Branch, usage=double, shares=double)
    cdef _add_up(self, Branch account)
    @cython.locals(at=Py_ssize_t, branch=Branch, other=Branch, below=list)
    cdef _walk(self, list siblings, bint is_tied)


cdef bint _is_level(Branch one, Branch other) noexcept
