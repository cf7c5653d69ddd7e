cimport cython

from policies.slurm.passes cimport Passes
from policies.slurm.priority cimport Priorities
from sim.kernel.ticks cimport snap, ticks


@cython.final
cdef class Timer:
    cdef object _gap, _period, _last, due

    cdef catch_up(self, now)
    cdef ask(self, now)
    cdef bint rings(self, now) except -1


@cython.final
cdef class Controller:
    cdef object _view, _options, _sched_interval
    cdef Priorities _priorities
    cdef Passes _passes
    cdef Timer _main, _cycle
    cdef bint _has_event, _is_blocked, _whole_is_due
    cdef dict _delayed

    @cython.locals(is_whole=bint, is_due=bint, has_event=bint)
    cdef bint _run_main_pass(self, now, bint could_start) except -1
    cdef _next_wake(self, now, bint could_start)
