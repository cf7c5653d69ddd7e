cimport cython

cpdef snap(time)
cpdef ticks(time)

@cython.locals(scaled=double, whole=double)
cpdef double nearest_tick(double time) except? -1
