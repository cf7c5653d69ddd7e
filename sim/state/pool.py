"""Who has which cores, as far as the scheduler knows."""

from sim.cluster.demand import Demand
from sim.cluster.layout import Layout
from sim.cluster.placement import Placement, place, place_in_order, split_by_preference
from sim.cluster.usage import Usage, charge, has_room
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.rooms import Extras, Finder, Machine, Rooms
from sim.model.job import Job, Owner
from sim.state.agenda import Agenda
from sim.state.records import Hold


class Pool:
    """Every core is free, held, parked (out of service and unallocated), shutting down or in an attempt."""

    def __init__(self, layout: Layout, agenda: Agenda) -> None:
        """Begin with every core free."""
        self.layout = layout
        self._agenda = agenda
        self.free: Bounds = layout.all_cores[:]
        self.free_count = layout.cluster.cores
        self.used: Usage = {}
        self.holds: dict[Owner, Hold] = {}
        self.held_count = 0
        self.past_holds: list[tuple[Owner, list[tuple[float, Bounds]], float]] = []
        """Grants, and when they ended."""
        self.withdrawn: Bounds = []
        """Cores out of service. Those that an attempt still has are parked when it ends."""
        self.parked: Bounds = []
        self.parked_count = 0
        self.finder: Finder | None = None
        """Searches the free cores, memory and GPUs node by node. It is kept from the first job that needs it."""
        self.returns = 0
        """How often resources have come back, so that a plan can tell whether what did not fit may fit now."""
        self.stopping_count = 0
        self.returned: list[Bounds] | None = None
        """Where nodes can sleep: the cores that have come back since their nodes were last looked at."""

    def find(
        self, job: Job, demand: Demand, among: list[Bounds] | None, grow: bool, lists: list[list[Bounds]] | None = None
    ) -> Placement | None:
        """Return where the job would go: in its hold first, and beyond its workflow's hold only if that may grow.

        `among` has sets of nodes, the best first. `lists` is as in `place_in_order`.
        """
        own = self._hold_of(job)
        if own is None and lists is None and self._is_for_finder(demand, among):
            return Placement(*self._make_finder().placement()) if self._finder_fits(demand, among) else None
        offered = [self.free]
        if own and own.owner is not job and not grow:
            offered = [own.cores]
        elif own and own.cores:
            offered = split_by_preference(self.layout, demand, ranges.union(self.free, own.cores), own.cores)
        if among is not None:
            offered = [
                ranges.intersection(cores, part) for cores in offered for part in map(self.layout.cores_of, among)
            ]
        if lists is not None:
            return place_in_order(self.layout, demand, offered, self.used, lists)
        return place(self.layout, demand, offered, self.used)

    def fits(self, job: Job, demand: Demand, among: list[Bounds] | None, grow: bool) -> bool:
        """Return whether `find` would find a place."""
        if self._hold_of(job) is None:
            return self.fits_free_cores(demand, among)
        return self.find(job, demand, among, grow) is not None

    def fits_free_cores(self, demand: Demand, among: list[Bounds] | None) -> bool:
        """Return whether the demand fits what is free, leaving all holds aside."""
        if demand.cores > self.free_count:
            return False
        if among is None and demand.any_cores:
            return True
        if self._is_for_finder(demand, among):
            return self._finder_fits(demand, among)
        offered = [self.free]
        if among is not None:
            offered = [ranges.intersection(self.free, self.layout.cores_of(part)) for part in among]
        return place(self.layout, demand, offered, self.used) is not None

    def _hold_of(self, job: Job) -> Hold | None:
        if not self.holds:
            return None
        return self.holds.get(job.workflow if job.workflow and job.workflow in self.holds else job)

    def _is_for_finder(self, demand: Demand, among: list[Bounds] | None) -> bool:
        return demand.is_by_room and self.layout.placement == "first_fit" and (among is None or len(among) == 1)

    def _finder_fits(self, demand: Demand, among: list[Bounds] | None) -> bool:
        assert demand.request is not None
        nodes = demand.usable_nodes if among is None else ranges.intersection(demand.usable_nodes, among[0])
        return self._make_finder().fits_now(demand.request, nodes, None, 0.0)

    def _make_finder(self) -> Finder:
        if self.finder is None:
            nodes = self.layout.nodes
            machine = Machine(self.layout.offsets, [node.memory for node in nodes], [node.gpus or 0 for node in nodes])
            self.finder = Finder(Rooms(machine, *machine.empty))
            self.finder.present.toggle(self.free)
            self.finder.present.charge(tuple([(node, *amounts) for node, amounts in self.used.items()]), +1)
        return self.finder

    def _toggle_free(self, cores: Bounds) -> None:
        ranges.toggle(self.free, cores)
        if self.finder is not None:
            self.finder.present.toggle(cores)

    def _charge(self, extras: Extras, sign: int) -> None:
        self._make_finder().present.charge(extras, sign)
        charge(self.used, extras, sign)

    def beyond_hold(self, job: Job, cores: Bounds) -> Bounds | None:
        """Return those of these cores that the job does not hold yet, or None if it cannot have them all."""
        source = self.holds[job.workflow].cores if job.workflow and job.workflow in self.holds else self.free
        if ranges.covers(source, cores):
            return cores
        if job in self.holds and ranges.covers(source, rest := ranges.difference(cores, self.holds[job].cores)):
            return rest
        return None

    def take_first(self, count: int) -> Bounds:
        """Take the first free cores for an attempt that needs nothing else. So many must be free."""
        self.free_count -= count
        cores = ranges.take_first(self.free, count)
        if self.finder is not None:
            self.finder.present.toggle(cores)
        return cores

    def take_free(self, cores: Bounds, count: int) -> None:
        """Take these free cores for an attempt that needs nothing else."""
        self._toggle_free(cores)
        self.free_count -= count

    def take(self, job: Job, placement: Placement) -> bool:
        """Take a placement for an attempt, unless a node would then lend more than it has. The job's hold ends."""
        if not self._can_give(job, placement.cores) or not has_room(self.layout, placement.extras, self.used):
            return False
        self._allocate(job, placement.cores, ranges.size(placement.cores), with_hold=False)
        if placement.extras:
            self._charge(placement.extras, +1)
        return True

    def take_with_hold(self, job: Job, cores: Bounds, count: int) -> None:
        """Take cores that `beyond_hold` gave for an attempt, which also gets all that the job holds."""
        self._allocate(job, cores, count, with_hold=True)

    def _can_give(self, job: Job, cores: Bounds) -> bool:
        for owner in (job, job.workflow):
            if owner is not None and owner in self.holds:
                cores = ranges.difference(cores, self.holds[owner].cores)
        return ranges.covers(self.free, cores)

    def _allocate(self, job: Job, cores: Bounds, count: int, with_hold: bool) -> None:
        if job in self.holds:
            if with_hold:
                self._end(job)
            else:
                self.release(job)
        if job.workflow and job.workflow in self.holds:
            hold = self.holds[job.workflow]
            if inside := ranges.intersection(hold.cores, cores):
                self._shrink(hold, inside)
                cores, count = ranges.difference(cores, inside), count - ranges.size(inside)
        self.take_free(cores, count)

    def give_back(self, cores: Bounds, count: int, workflow: str | None = None, extras: Extras = ()) -> None:
        """Take back an attempt's resources. Its cores go to its workflow's hold, if there is one."""
        self.returns += 1
        if self.returned is not None:
            self.returned.append(cores)
        if extras:
            self._charge(extras, -1)
        if self.withdrawn and (gone := ranges.intersection(cores, self.withdrawn)):
            self._park(gone)
            cores, count = ranges.difference(cores, gone), count - ranges.size(gone)
        if workflow is not None and workflow in self.holds:
            self._grow(self.holds[workflow], cores, count)
        else:
            self._toggle_free(cores)
            self.free_count += count

    def hold(self, owner: Owner, cores: Bounds) -> None:
        """Add free cores to an owner's hold, which begins now if there is none."""
        if self.finder is None and cores == self.free:
            count, self.free = self.free_count, []
        else:
            count = ranges.size(cores)
            self._toggle_free(cores)
        self.free_count -= count
        if hold := self.holds.get(owner):
            self._grow(hold, cores, count)
        else:
            self.holds[owner] = Hold(owner, cores[:], count, [(self._agenda.now, cores)] if cores else [])
            self.held_count += count

    def release(self, owner: Owner, cores: Bounds | None = None) -> None:
        """Shrink a hold by the given cores, or end it."""
        if cores is None:
            cores = self._end(owner).cores
        else:
            self._shrink(self.holds[owner], cores)
        self.give_back(cores, ranges.size(cores))

    def withdraw(self, cores: Bounds) -> list[Owner]:
        """Take cores out of service. Returns the owners whose holds lose some."""
        ranges.toggle(self.withdrawn, cores)
        idle = ranges.intersection(self.free, cores)
        self._toggle_free(idle)
        self.free_count -= ranges.size(idle)
        self._park(idle)
        losses = {owner: ranges.intersection(hold.cores, cores) for owner, hold in self.holds.items()}
        for owner, lost in losses.items():
            self.release(owner, lost)
        return [owner for owner, lost in losses.items() if lost]

    def restore(self, cores: Bounds) -> None:
        """Put cores back into service."""
        ranges.toggle(self.withdrawn, cores)
        idle = ranges.intersection(self.parked, cores)
        ranges.toggle(self.parked, idle)
        self.parked_count -= ranges.size(idle)
        self.give_back(idle, ranges.size(idle))

    def begin_shutdown(self, cores: Bounds) -> None:
        """Take free or parked cores while their nodes shut down."""
        self.stopping_count += ranges.size(cores)
        if self.parked and (parked := ranges.intersection(cores, self.parked)):
            ranges.toggle(self.parked, parked)
            self.parked_count -= ranges.size(parked)
            cores = ranges.difference(cores, parked)
        self.take_free(cores, ranges.size(cores))

    def end_shutdown(self, cores: Bounds) -> None:
        """Take back the cores of nodes that have gone off."""
        self.stopping_count -= ranges.size(cores)
        self.give_back(cores, ranges.size(cores))

    def _grow(self, hold: Hold, cores: Bounds, count: int) -> None:
        ranges.toggle(hold.cores, cores)
        hold.count += count
        self.held_count += count
        if cores:
            hold.grants.append((self._agenda.now, cores))

    def _shrink(self, hold: Hold, cores: Bounds) -> None:
        ranges.toggle(hold.cores, cores)
        hold.count -= (count := ranges.size(cores))
        self.held_count -= count
        ended = [(since, part) for since, granted in hold.grants if (part := ranges.intersection(granted, cores))]
        hold.grants = [(since, part) for since, granted in hold.grants if (part := ranges.difference(granted, cores))]
        self.past_holds.append((hold.owner, ended, self._agenda.now))

    def _end(self, owner: Owner) -> Hold:
        hold = self.holds.pop(owner)
        self.held_count -= hold.count
        self.past_holds.append((owner, hold.grants, self._agenda.now))
        return hold

    def _park(self, cores: Bounds) -> None:
        ranges.toggle(self.parked, cores)
        self.parked_count += ranges.size(cores)
