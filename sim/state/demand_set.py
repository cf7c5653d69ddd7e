"""The demands that a run has met, and what holds for all of them."""

from collections.abc import Iterable

from sim.cluster.demand import Demand
from sim.cluster.layout import Layout
from sim.cluster.placement import is_feasible


class DemandSet:
    """Keeps the demands that fit the healthy cluster, and the shortcuts that all of them allow."""

    __slots__ = ("_layout", "any_cores", "any_node", "countable", "feasible", "in_whole_nodes")

    def __init__(self, layout: Layout, demands: Iterable[Demand]) -> None:
        """Begin with the demands of the workload."""
        self._layout = layout
        self.feasible: set[Demand] = set()
        self.any_node = True
        """Whether each may use every node."""
        self.any_cores = True
        """Whether any free cores will do for each."""
        self.in_whole_nodes = layout.equal_sizes and layout.placement != "contiguous"
        self.countable = True
        """Whether each fits just when so many cores are free."""
        for demand in demands:
            self.add(demand)

    def add(self, demand: Demand) -> None:
        """Take a demand into account. One that can never be met changes nothing."""
        if demand in self.feasible or not is_feasible(self._layout, demand):
            return
        self.feasible.add(demand)
        self.any_node = self.any_node and demand.eligible == [0, len(self._layout.nodes)]
        self.any_cores = self.any_cores and demand.any_cores
        self.in_whole_nodes = self.in_whole_nodes and demand.nodes > 0 and demand.usable is None
        self.countable = self.any_cores or self.in_whole_nodes
