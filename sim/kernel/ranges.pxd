cimport cython
from libc.stdint cimport int64_t

cdef bint COMPILED
cdef Py_ssize_t _FEW

@cython.locals(high=Py_ssize_t, middle=Py_ssize_t, number=int64_t)
cpdef Py_ssize_t count_up_to(list numbers, int64_t limit, Py_ssize_t low) except -1

@cython.locals(at=Py_ssize_t, low=int64_t, high=int64_t, total=int64_t)
cpdef size(list bounds)

@cython.locals(at=Py_ssize_t, end=Py_ssize_t)
cpdef bint covers(list bounds, list part) except -1

@cython.locals(at=Py_ssize_t, before=int64_t, number=int64_t)
cpdef toggle(list bounds, list other)

@cython.locals(at=Py_ssize_t, taken=list)
cpdef list take_first(list bounds, count)

cpdef list clip(list bounds, low, high)

@cython.locals(end=int64_t, edge=int64_t, last=Py_ssize_t)
cdef Py_ssize_t _add_clipped(list found, list bounds, low, high, Py_ssize_t at) except -1

@cython.locals(at=Py_ssize_t, passed=Py_ssize_t, common=list)
cpdef list intersection(list one, list other)

@cython.locals(at=Py_ssize_t, edge=int64_t, inner=int64_t, shared=bint, rest=list, common=list)
cpdef list difference(list one, list other)
cpdef list union(list one, list other)

@cython.locals(at=Py_ssize_t, blocks=list)
cpdef list touched(list offsets, list bounds)
