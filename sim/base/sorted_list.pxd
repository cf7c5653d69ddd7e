cimport cython

cdef class SortedItems:
    cdef public dict keys
    cdef public list front
    cdef list _blocks, _bounds, _key_blocks

    @cython.locals(block=Py_ssize_t, at=Py_ssize_t, items=list, keys=list)
    cpdef add(self, item, key)

    @cython.locals(block=Py_ssize_t, at=Py_ssize_t, items=list, keys=list)
    cpdef remove(self, item)

    cpdef in_place(self)
