"""Who may run what, and where."""

from collections.abc import Mapping

from sim.base.options import Names, Options
from sim.cluster.cluster import Cluster, Node
from sim.cluster.nodes import Nodes
from sim.model.job import Job
from sim.model.reasons import Reason


class Rights(Options):
    """What one user may use. None for `packages` or `resources` permits all."""

    funds: bool = True
    packages: Names | None = None
    resources: Names | None = None


_ALL_RIGHTS = Rights()


def resources_of(node: Node) -> tuple[str, ...]:
    """Return the node's resources: `Resource` for a node named `Resource.Node`, and else its groups."""
    resource, dot, _ = node.name.partition(".")
    return (resource,) if dot else node.groups


def _addresses(node: Node) -> list[str]:
    """Return the names by which a job's `resource` can choose the node."""
    return [node.name, *(f"{group}.{node.name}" for group in node.groups if "." not in node.name)]


class Permissions:
    """Finds the nodes that a job is permitted, once for each combination of rights, package and resource."""

    def __init__(self, cluster: Cluster, users: Mapping[str, Rights]) -> None:
        """Keep the cluster's nodes and each user's rights."""
        self._nodes = cluster.nodes
        self._users = users
        self._has_packages = any(node.packages for node in cluster.nodes)
        self._answers: dict[tuple[Rights, str | None, str | None], Nodes | Reason] = {}

    def nodes_for(self, job: Job) -> Nodes | Reason | None:
        """Return the nodes that the job is permitted, or why there are none, or None if nothing restricts it."""
        rights = self._users.get(job.user) if job.user else None
        package, chosen = job.extra.get("package"), job.extra.get("resource")
        if rights is None and package is None and chosen is None:
            return None
        key = (rights or _ALL_RIGHTS, package, chosen)
        if key not in self._answers:
            self._answers[key] = self._answer(*key)
        answer = self._answers[key]
        if isinstance(answer, Nodes):
            return answer
        return answer._replace(message=answer.message.format(id=job.job_id, package=package))

    def _answer(self, rights: Rights, package: str | None, chosen: str | None) -> Nodes | Reason:
        """Return the nodes that the rights permit and whose address begins with `chosen`, or why there are none."""
        permitted = self._by_rights(rights, package)
        if chosen is None:
            return permitted
        prefix = str(chosen).lower()
        matching = []
        if isinstance(permitted, Nodes):
            for number in permitted:
                if any(address.lower().startswith(prefix) for address in _addresses(self._nodes[number])):
                    matching.append(number)
        return Nodes(matching) or Reason("resource_not_permitted", "Chosen resource is not permitted for user")

    def _by_rights(self, rights: Rights, package: str | None) -> Nodes | Reason:
        """Return the nodes on which a user with these rights may run the package, or why there are none."""
        if not rights.funds:
            return Reason("no_funds", "Not enough money to launch task {id}")
        if package and rights.packages is not None and package not in rights.packages:
            return Reason("package_not_permitted", "Not enough permissions to run package {package}")
        usable = self._nodes_in(rights.resources)
        if not usable:
            return Reason("no_resources", "Not enough resource permissions to run task {id}")
        if package and self._has_packages:
            usable = [number for number in usable if package in self._nodes[number].packages]
        return Nodes(usable) or Reason(
            "package_not_installed",
            "Could not run task {id}: package {package} is not installed on resources available to user.",
        )

    def _nodes_in(self, resources: tuple[str, ...] | None) -> list[int]:
        """Return the nodes that are in any of these resources, or all nodes for None."""
        if resources is None:
            return list(range(len(self._nodes)))
        wanted = set(resources)
        return [number for number, node in enumerate(self._nodes) if not wanted.isdisjoint(resources_of(node))]
