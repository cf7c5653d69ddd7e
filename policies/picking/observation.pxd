cimport cython

cdef double _LONGEST

cdef double _scaled(double seconds) except? -1

@cython.locals(cells="float[:, ::1]", slot=Py_ssize_t, now=double, total=double, free=double)
cpdef observe(view, list waiting, Py_ssize_t slots)
