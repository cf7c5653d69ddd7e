cimport cython
from libc.stdint cimport int64_t

from sim.cluster.shares cimport place_on_shares
from sim.kernel cimport ranges

@cython.locals(most=int64_t, whole=int64_t, rest=int64_t, left=int64_t, shares=list, others=list, cores=list, taken=tuple)
cpdef tuple consolidate(layout, demand, list free, dict used)

cdef bint _has_room(layout, demand, node, cores, list free, dict used) except -1
