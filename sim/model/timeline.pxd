cimport cython

from sim.kernel.ticks cimport snap


@cython.final
cdef class Timeline:
    cdef readonly object setup, work, interval, cost, overheads, checkpoints, own_length, length

    cpdef Timeline with_work(self, setup, work)
    cpdef tuple progress(self, elapsed)
