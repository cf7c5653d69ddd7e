cimport cython


@cython.final
cdef class Entry:
    cdef public object job
    cdef public long long cores, gpus, level
    cdef public double priority, start, expected_end, started_by_subclass, served, worked, owed, time, whole
    cdef public bint is_running, is_waiting


@cython.locals(entry=Entry)
cpdef tuple walk(list order, long long cores, long long gpus)

@cython.locals(entry=Entry, running=list, others=list)
cpdef list running_first(list entries)

@cython.locals(entry=Entry, other=Entry, at=Py_ssize_t, left=double, is_shorter=bint)
cpdef list by_time_left(list running, list waiting, double now, bint running_wins)

@cython.locals(other=Entry, low=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t)
cpdef insert_by_time(list entries, Entry entry)

@cython.locals(entry=Entry)
cdef list _in_order_at(list running, double now)
