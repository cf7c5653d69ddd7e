"""One independent random stream per source of chance, all from the one seed."""

from numpy.random import Generator, SeedSequence, default_rng

# Append only: a source's position fixes its numbers.
_SOURCES = ("workload", "policy", "estimator", "node", "group", "crash", "client", "replicate", "future")


def stream(seed: int, source: str, *member: int) -> Generator:
    """Return the generator of one source of chance, or of one member of it, such as a node."""
    return default_rng(SeedSequence(seed, spawn_key=(_SOURCES.index(source), *member)))
