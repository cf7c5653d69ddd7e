cimport cython
from libc.stdint cimport int64_t

from sim.kernel cimport ranges

@cython.locals(offsets=list, usable=list, taken=list, extras=list, is_whole=bint, is_by_room=bint, node=int64_t, last=int64_t, cores=int64_t, gpus=int64_t, all_cores=int64_t, all_gpus=int64_t, low=int64_t, high=int64_t)
cpdef tuple place_on_shares(layout, demand, shares, list free)

cdef bint _add_up(demand, nodes, cores, gpus) except -1

@cython.locals(at=Py_ssize_t, first=int64_t, end=int64_t)
cdef bint _take(list free, int64_t low, int64_t high, int64_t count, list taken) except -1
