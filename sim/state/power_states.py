# distutils: extra_compile_args = -O2
"""Which nodes are on, off or switching, and in which order placement takes them."""

from typing import Any

from sim.cluster.wattage import Wattage
from sim.kernel import ranges
from sim.kernel.ranges import Bounds
from sim.kernel.ticks import snap
from sim.state.agenda import Agenda
from sim.state.health import Health
from sim.state.pool import Pool

LOGGED = ("time", "idle", "booting", "shutting_down", "off")


class PowerStates:
    """Holds each set of nodes as all their cores, so that it combines directly with the pool's."""

    def __init__(self, wattage: Wattage, agenda: Agenda, pool: Pool, health: Health) -> None:
        """Begin with every node on."""
        self.wattage = wattage
        self._agenda = agenda
        self._pool = pool
        self._health = health
        self._offsets = pool.layout.offsets
        self._all = pool.layout.all_cores
        self._one_core_nodes = pool.layout.one_core_nodes
        self._idle_rate, self._off_rate = wattage.idle, wattage.off
        self._shutdown_rate, self._boot_rate = wattage.shutdown_power, wattage.boot_power
        self._boot_times = wattage.boots
        self.off: Bounds = []
        self.booting: Bounds = []
        self.stopping: Bounds = []
        self.asleep: Bounds = []
        """Off or booting. Such cores can be free, but a job must wait for them."""
        self.boots: list[tuple[float, Bounds]] = []
        """When each boot that is under way ends."""
        self.follows_idleness = bool(wattage.sleeps)
        self.idle: Bounds = []
        self.idle_since: list[tuple[float, Bounds]] = []
        """The idle nodes that are on, the longest idle first, if any node can sleep."""
        self.changes = 0
        self.log: list[Any] = []
        """Flat rows of `LOGGED`: from when the nodes in each state draw how much, without any job."""
        self.note_draw()

    def orders_nodes(self) -> bool:
        """Return whether placement must go by `lists`, and not by node order."""
        return self.follows_idleness or bool(self.asleep)

    def whole(self, cores: Bounds) -> Bounds:
        """Return all the cores of the nodes that these touch."""
        if self._one_core_nodes:
            return cores
        offsets = self._offsets
        return [offsets[edge] for edge in ranges.touched(offsets, cores)]

    def unused(self, cores: Bounds) -> Bounds:
        """Return those of these whole nodes that are on, with no job, claim or hold. Being out of service is no use."""
        pool, unused = self._pool, cores
        if not ranges.covers(pool.free, cores):
            used = ranges.difference(ranges.difference(cores, pool.free), pool.parked)
            unused = ranges.difference(cores, self.whole(used))
        return ranges.difference(unused, self.asleep) if self.asleep else unused

    # Idleness

    def note_idle(self) -> None:
        """Count as idle, from now, the nodes that their last use has left."""
        returned, now = self._pool.returned, self._agenda.now
        if not returned:
            return
        for cores in returned:
            fresh = ranges.difference(self.unused(self.whole(cores)), self.idle)
            if not fresh:
                continue
            ranges.toggle(self.idle, fresh)
            if self.idle_since and self.idle_since[-1][0] == now:
                ranges.toggle(self.idle_since[-1][1], fresh)
            else:
                self.idle_since.append((now, fresh))
        del returned[:]

    def end_idleness(self, cores: Bounds) -> None:
        """Count the nodes of these cores as idle no longer."""
        if not self.idle:
            return
        gone = ranges.intersection(self.idle, self.whole(cores))
        ranges.toggle(self.idle, gone)
        at = 0
        while gone:
            group = self.idle_since[at][1]
            if group[0] < gone[-1] and gone[0] < group[-1]:
                common = ranges.intersection(group, gone)
                ranges.toggle(group, common)
                ranges.toggle(gone, common)
            if group:
                at += 1
            else:
                del self.idle_since[at]

    # Placement

    def lists(self) -> list[list[Bounds]]:
        """Return the lists of nodes to try in turn. A job that must wait for a boot anyway leaves others those on."""
        self.note_idle()
        on = [ranges.difference(ranges.difference(self._all, self.asleep), self.idle)]
        on += [group for _, group in self.idle_since]
        lists = [on]
        if self.booting:
            lists.append([self.booting, *on])
        if self.off:
            lists.append([self.booting, self.off, *on])
        return lists

    def first_cores(self, count: int) -> Bounds:
        """Return what first fit over `lists` gives a job for which any cores will do. So many must be free."""
        self.note_idle()
        free = self._pool.free
        taken: Bounds = []
        # Where idleness is followed, a free node of one core is always among the idle ones.
        has_partly_used = not (self._one_core_nodes and self._pool.returned is not None)
        if self.asleep and (has_partly_used or self._pool.parked or count > ranges.size(self.idle)):
            asleep = ranges.intersection(free, self.asleep)
            awake = self._pool.free_count - ranges.size(asleep)
            if count > awake:
                count = _take(taken, ranges.intersection(asleep, self.booting), count)
            if count > awake:
                count = _take(taken, ranges.intersection(asleep, self.off), count)
            free = ranges.difference(free, asleep) if count and has_partly_used else free
        if count and has_partly_used:
            count = _take(taken, ranges.difference(free, self.idle), count)
        for _, group in self.idle_since:
            if not count:
                break
            count = _take(taken, ranges.intersection(group, free) if self._pool.parked else group[:], count)
        return taken

    def ready_at(self, cores: Bounds) -> float:
        """Return when all the nodes of these cores would be on, if those that are off booted now."""
        now = ready = self._agenda.now
        asleep = ranges.intersection(cores, self.asleep)
        if not asleep:
            return ready
        for end, booting in self.boots:
            if end > ready and ranges.intersection(asleep, booting):
                ready = end
        off = ranges.intersection(asleep, self.off)
        for seconds, alike in self._boot_times:
            if now + seconds > ready and ranges.intersection(off, alike):
                ready = snap(now + seconds)
        return ready

    def boot_time(self, count: int) -> float:
        """Return how long a job would wait for a boot on `first_cores`."""
        if count <= self._pool.free_count - ranges.size(ranges.intersection(self._pool.free, self.asleep)):
            return 0.0
        return snap(self.ready_at(self.first_cores(count)) - self._agenda.now)

    # The draw

    def note_draw(self) -> None:
        """Log what the nodes draw from now on, since some have switched, died or come back."""
        self.changes += 1
        if self.log and self.log[-len(LOGGED)] == self._agenda.now:
            del self.log[-len(LOGGED) :]
        self.log.append(self._agenda.now)
        self.log += self.draws(self._health.dead_cores)

    def draws(self, dead: Bounds) -> tuple[float, float, float, float]:
        """Return the watts of the nodes that are on, booting, shutting down and off. The `dead` ones count as off."""
        off, booting, stopping = self.off, self.booting, self.stopping
        if dead:
            off = ranges.union(off, dead)
            booting, stopping = ranges.difference(booting, dead), ranges.difference(stopping, dead)
        idle = self._idle_rate
        # The difference of two sums can be off in its last digits, which is rounded away in the result.
        on = idle.of(self._all) - idle.of(off) - idle.of(booting) - idle.of(stopping)
        return on, self._boot_rate.of(booting), self._shutdown_rate.of(stopping), self._off_rate.of(off)


def _take(taken: Bounds, cores: Bounds, count: int) -> int:
    """Move up to `count` of these cores to `taken`, and return how many are still missing."""
    size = ranges.size(cores)
    ranges.toggle(taken, cores if size <= count else ranges.take_first(cores, count))
    return max(count - size, 0)
