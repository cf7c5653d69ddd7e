cimport cython

from sim.kernel.rooms cimport Claim
from sim.kernel.steps cimport Steps, end_of
from sim.planning.node_plan cimport NodePlan
from sim.planning.slot cimport Slot
from sim.state.records cimport JobRecord
from sim.state.run_state cimport RunState

cdef double INF


cdef class Profile:
    cdef RunState _state
    cdef object _start_job, _all_modest, _watts, _booked_watts
    cdef double _now, _next_maintenance
    cdef bint _is_pinned_on_request, _counts_all, _has_nodes, _in_whole_nodes, _may_be_overbooked, _may_boot
    cdef dict _counted
    cdef Steps _steps
    cdef NodePlan _plan

    cdef bint _can_count(self, job) except -1
    cdef _demand_of(self, job)
    cdef Steps _steps_for(self, job)
    cdef Steps _steps_for_slot(self, Slot slot)
    @cython.locals(slot=Slot)
    cdef NodePlan _by_node(self)
    @cython.locals(slot=Slot)
    cdef _pin_all(self, list slots)
    cpdef _pin(self, Slot slot)
    cdef Slot _attach(self, Slot slot, Claim claim, demand)
    cdef Slot _counted_slot(self, job, double start, double end)
    @cython.locals(slot=Slot)
    cdef Slot _earliest(self, job, double length, among, Slot avoiding, double by)
    cdef double _boot_time(self, job, Claim claim) except? -1
    @cython.locals(steps=Steps, start=double)
    cdef Slot _search(self, job, double length, among, Slot avoiding, double by, bint is_later)
    cdef Claim _earliest_claim(self, job, double length, among, Claim avoid, double since, double by)
    cdef Claim _earliest_cores(self, job, double length, among, Claim avoid, double first, double by)
    cdef _book_watts(self, Slot slot)
    cdef bint _is_held_back(self, job) except -1
    cdef Claim _claim_now(self, job, double length)
    @cython.locals(steps=Steps)
    cdef bint _fits(self, job, double length) except -1
    @cython.locals(slot=Slot)
    cdef Slot _reserve(self, what, double by)
    @cython.locals(slot=Slot)
    cpdef reserve_all(self, slots)
    cdef _check_ahead(self, Slot slot)
    cdef _book(self, Slot slot)
    cdef _cancel(self, Slot slot)
    @cython.locals(length=double)
    cpdef Slot move_up(self, Slot slot)
    @cython.locals(length=double)
    cpdef start(self, job)
    @cython.locals(length=double, record=JobRecord, records=list)
    cpdef list start_fitting(self, jobs)
    @cython.locals(length=double, booked=Py_ssize_t, fits=bint)
    cpdef list _backfill(self, list jobs, double by)
