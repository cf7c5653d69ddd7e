cimport cython


@cython.final
cdef class Chooser:
    cdef long long _cores, _gpus, _node_count, _least, _cores_found, _gpus_found, _gpu_nodes
    cdef list _offers, _best

    cpdef bint offer(self, Py_ssize_t node, long long room, long long gpus) except -1
    cdef bint _is_met(self) noexcept
    @cython.locals(weakest=Py_ssize_t, lost_cores=cython.longlong, lost_gpus=cython.longlong)
    cdef bint _offer_for_count(self, Py_ssize_t node, long long room, long long gpus) except -1
    cpdef list shares(self)
    @cython.locals(gpus=cython.longlong, missing=cython.longlong)
    cdef dict _lenders(self)
    @cython.locals(room=cython.longlong, missing=cython.longlong, more=cython.longlong)
    cdef list _fill(self, list required, list optional)


cdef bint _is_better(tuple offer, long long room, long long gpus) except -1
