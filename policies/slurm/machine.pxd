cimport cython

from policies.slurm.resources cimport Allocation, Amounts, Count, Shape
from policies.slurm.selection cimport Selector

cdef double INF, FIRST_BATCH


@cython.final
cdef class Machine:
    cdef readonly Amounts built, free
    cdef readonly Selector selector
    cdef readonly object all_nodes, up
    cdef readonly list running
    cdef readonly double epoch, start
    cdef Amounts _future
    cdef double _batch_step
    cdef Count _returns

    cpdef add(self, Allocation allocation, job, double end)
    @cython.locals(at=Py_ssize_t)
    cpdef remove(self, Allocation allocation)
    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, allocation=Allocation)
    cdef Py_ssize_t _ending_by(self, double time) except -1
    @cython.locals(allocation=Allocation)
    cpdef Allocation select(self, Shape shape, allowed)
    cpdef bint could_ever_fit(self, Shape shape, allowed) except -1
    @cython.locals(count=Count)
    cpdef bint could_suffice(self, Shape shape, allowed) except -1
    @cython.locals(at=Py_ssize_t, allocation=Allocation, end=double, following=double, missing=Count, returned=Count, last_end=double, grid=double, width=double)
    cpdef Allocation will_run(self, Shape shape, allowed, double now, double by)
    @cython.locals(running=Allocation)
    cdef double _end_at(self, Py_ssize_t at, double now) except? -1
    cdef Allocation _select_after(self, Shape shape, bytes flags, double last_end)
    cdef double _widened(self, double width, double least) except? -1
