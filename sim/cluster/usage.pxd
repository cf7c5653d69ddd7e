cimport cython

@cython.locals(after=dict)
cpdef bint has_room(layout, tuple extras, dict used) except -1
cpdef charge(dict used, tuple extras, sign)
