cimport cython

from sim.state.agenda cimport Agenda
from sim.state.hooks cimport Hooks, Signals
from sim.state.job_queue cimport Queue
from sim.state.pool cimport Pool
from sim.state.power_states cimport PowerStates
from sim.state.records cimport JobRecord
from sim.state.running cimport RunningAttempts
from sim.state.wait_log cimport WaitLog

@cython.final
cdef class RunState:
    cdef public Agenda agenda
    cdef public Hooks hooks
    cdef public Signals signals
    cdef public Pool pool
    cdef public RunningAttempts running
    cdef public PowerStates power
    cdef public object budget
    cdef public Queue queue
    cdef public WaitLog waits
    cdef public object rules, seed, label, layout, jobs, demands, health, meter, archive, announced, reserved, past
    cdef public long long open, awaited_events, awaited_in_all, retries, held_back
    cdef public bint is_over, changed, deciding, is_restricted, is_left_open
    cdef public list arrived, warnings
    cdef public tuple only_arrivals
    cdef public dict annotations, counters, set_aside, sizes
    cdef public set used_settings

    cpdef announce_time(self)
    cpdef bint has_free_sleepers(self) except -1
    cpdef bint only_counts_matter(self) except -1

    @cython.locals(record=JobRecord)
    cpdef JobRecord record_of(self, job)
