"""Adds nodes to a site, or removes some, and keeps all else that its files say."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, islice

from sim.base.errors import InputError, suggest
from sim.cluster.cluster import MAX_NODES, Node
from workloads.site.site import Site, cluster_of


def resized(site: Site, changes: Mapping[str, int]) -> Site:
    """Return the site with so many more nodes of each kind, or fewer if the number is negative.

    A kind is a node, a group or partition, the beginning of some nodes' names, or `all`. New nodes are copies of the
    kind's last node and stand right behind it, as if its line in the file had been lengthened.
    """
    read = site.cluster.nodes
    options, unmodelled = site.policies.get("slurm", ({}, []))
    weights: Mapping[str, int] = options.get("node_weights", {})
    kinds = {kind: _nodes_of_kind(read, kind, weights) for kind in changes}
    if not any(changes.values()):
        return site
    if len(read) + sum(changes.values()) > MAX_NODES or max(changes.values()) > MAX_NODES:
        raise InputError(f"add_nodes: over the limit of {MAX_NODES:,} nodes; add fewer")
    taken = {node.name for node in (*read, *site.absent)}
    copies: dict[str, list[Node]] = {}
    removed: set[str] = set()
    findings = list(site.findings)
    for kind, change in changes.items():
        members = kinds[kind]
        if change > 0:
            names = list(islice(_next_names(members[-1].name, taken), change))
            taken.update(names)
            copies.setdefault(members[-1].name, []).extend(replace(members[-1], name=name) for name in names)
        elif change < 0:
            removed.update(_last_names(members, removed, kind, -change))
        if change and len({_likeness(node, weights) for node in members}) > 1:
            effect = f"the new ones are like {members[-1].name}" if change > 0 else "the last ones are removed"
            findings.append(f"add_nodes: the nodes of {kind} differ, and {effect}; name a node to choose its kind")

    nodes = [each for node in read for each in (node, *copies.get(node.name, ())) if each.name not in removed]
    if not nodes:
        raise InputError("add_nodes: no node would be left; remove fewer")
    policies = dict(site.policies)
    if weights:
        policies["slurm"] = (options | {"node_weights": _weights_after(weights, copies, removed)}, unmodelled)
    cluster = cluster_of(nodes, site.partitions)
    return site._replace(cluster=cluster, before=site.cluster, findings=findings, policies=policies)


def _likeness(node: Node, weights: Mapping[str, int]) -> tuple[Node, int | None]:
    return replace(node, name=""), weights.get(node.name)


def _nodes_of_kind(nodes: Sequence[Node], kind: str, weights: Mapping[str, int]) -> list[Node]:
    """Return the nodes that a kind stands for. A node stands for all that differ from it only in their numbers."""
    if named := [_likeness(node, weights) for node in nodes if node.name == kind]:
        return [node for node in nodes if _stem(node.name) == _stem(kind) and _likeness(node, weights) == named[0]]
    members = (
        [node for node in nodes if kind in node.groups]
        or [node for node in nodes if kind in (_stem(node.name), node.kind, "all")]
        or [node for node in nodes if node.name.startswith(kind)]
    )
    if not members:
        known = {name for node in nodes for name in (_stem(node.name), *node.groups)}
        raise InputError(
            f"add_nodes: no node, group or partition is named {kind[:80]!r}; {suggest(kind, sorted(known))}"
        )
    return members


def _stem(name: str) -> str:
    return name.rstrip("0123456789")


def _next_names(last: str, taken: set[str]) -> Iterator[str]:
    """Yield the free names that follow one, such as n09 and n10 after n08."""
    digits = last.removeprefix(_stem(last))[-18:]
    names = (last.removesuffix(digits) + str(number).zfill(len(digits)) for number in count(int(digits or 0) + 1))
    return (name for name in names if name not in taken)


def _last_names(members: Sequence[Node], removed: set[str], kind: str, wanted: int) -> list[str]:
    left = [node.name for node in members if node.name not in removed]
    if wanted > len(left):
        raise InputError(f"add_nodes: {kind} has {len(left):,} nodes, and not {wanted:,}; remove fewer")
    return left[-wanted:]


def _weights_after(weights: Mapping[str, int], copies: Mapping[str, list[Node]], removed: set[str]) -> dict[str, int]:
    kept = {name: weight for name, weight in weights.items() if name not in removed}
    return kept | {node.name: weights[name] for name, nodes in copies.items() if name in weights for node in nodes}
