"""Who may run what, and where."""

from collections.abc import Mapping

from sim.base.options import Names, Options
from sim.cluster.cluster import Cluster, Node
from sim.cluster.nodes import Nodes
from sim.model.job import Job
from sim.model.reasons import Reason


class Rights(Options):
    """None permits all."""

    funds: bool = True
    packages: Names | None = None
    resources: Names | None = None


_ALL_RIGHTS = Rights()


def resources_of(node: Node) -> tuple[str, ...]:
    """A node named `Resource.Node` is in that resource; any other is in its groups."""
    resource, dot, _ = node.name.partition(".")
    return (resource,) if dot else node.groups


def _addresses(node: Node) -> list[str]:
    return [node.name, *(f"{group}.{node.name}" for group in node.groups if "." not in node.name)]


class Permissions:
    def __init__(self, cluster: Cluster, users: Mapping[str, Rights]) -> None:
        self._nodes = cluster.nodes
        self._users = users
        self._has_packages = any(node.packages for node in cluster.nodes)
        self._answers: dict[tuple[Rights, str | None, str | None], Nodes | Reason] = {}

    def nodes_for(self, job: Job) -> Nodes | Reason | None:
        """The permitted nodes, or why there are none. None if nothing restricts the job."""
        rights = self._users.get(job.user, _ALL_RIGHTS) if job.user else _ALL_RIGHTS
        package, chosen = job.extra.get("package"), job.extra.get("resource")
        if rights is _ALL_RIGHTS and package is None and chosen is None:
            return None
        if (key := (rights, package, chosen)) not in self._answers:
            self._answers[key] = self._answer(*key)
        if isinstance(answer := self._answers[key], Nodes):
            return answer
        return answer._replace(message=answer.message.format(id=job.job_id, package=package))

    def _answer(self, rights: Rights, package: str | None, chosen: str | None) -> Nodes | Reason:
        answer = self._by_rights(rights, package)
        if chosen is None:
            return answer
        prefix = str(chosen).lower()
        left = Nodes(
            number
            for number in (answer if isinstance(answer, Nodes) else ())
            if any(address.lower().startswith(prefix) for address in _addresses(self._nodes[number]))
        )
        return left or Reason("resource_not_permitted", "Chosen resource is not permitted for user")

    def _by_rights(self, rights: Rights, package: str | None) -> Nodes | Reason:
        if not rights.funds:
            return Reason("no_funds", "Not enough money to launch task {id}")
        if package and rights.packages is not None and package not in rights.packages:
            return Reason("package_not_permitted", "Not enough permissions to run package {package}")
        usable = [
            (number, node)
            for number, node in enumerate(self._nodes)
            if rights.resources is None or not set(rights.resources).isdisjoint(resources_of(node))
        ]
        if not usable:
            return Reason("no_resources", "Not enough resource permissions to run task {id}")
        installed = Nodes(
            number for number, node in usable if not (package and self._has_packages) or package in node.packages
        )
        return installed or Reason(
            "package_not_installed",
            "Could not run task {id}: package {package} is not installed on resources available to user.",
        )
