"""Works out how long the profiles of a Batsim workload take, and whether they fail."""

from math import nan
from typing import Any, NamedTuple

from sim.base.errors import InputError, suggest
from workloads.readers.json_values import entry

_MOST_NESTING = 100

_DELAYS = ("delay", "DelayProfile")
_SEQUENCES = ("composed", "SequentialCompositionProfile")
_OF_FLOPS_OR_BYTES = """
    parallel parallel_homogeneous parallel_homogeneous_total parallel_homogeneous_pfs data_staging smpi usage_trace
    msg_par msg_par_hg msg_par_hg_tot msg_par_hg_pfs0 msg_par_hg_pfs_tiers
    ParallelTaskProfile ParallelTaskHomogeneousProfile ParallelTaskOnStorageHomogeneousProfile TraceReplayProfile
    ParallelTaskDataStagingBetweenStoragesProfile ParallelTaskMergeCompositionProfile
"""
_WITHOUT_DURATION = {
    **dict.fromkeys(
        _OF_FLOPS_OR_BYTES.split(), "its profile is of flops or bytes, and has no duration without a platform"
    ),
    **dict.fromkeys(("send", "recv"), "its profile talks with Batsim's scheduler, and has no duration of its own"),
    "ForkJoinCompositionProfile": "its profile forks and joins, which Batsim itself does not run",
}
_MOST_TYPES_NAMED = 10
_NUMBER = int | float


class Outcome(NamedTuple):
    """Says how a profile ends."""

    seconds: float
    fails: bool = False
    why_unknown: str = ""
    """Why it has no duration, if it has none."""


class Profiles:
    """Gives the outcome of each profile, which is worked out once."""

    def __init__(self, profiles: dict[str, Any], source: str) -> None:
        """Keep the file's `profiles`. Only those that a job uses are checked."""
        self._profiles = profiles
        self._source = source
        self._outcomes: dict[str, Outcome] = {}
        self._unknown_types: dict[str, str] = {}

    def outcomes(self, names: list[str]) -> tuple[list[float], list[bool], list[str]]:
        """Return each field of `Outcome` for these profiles. A file may have a plain delay for each of its jobs."""
        seconds = [_plain_delay(self._profiles[name]) for name in names]
        fails, reasons = [False] * len(names), [""] * len(names)
        for at, name in enumerate(names):
            if seconds[at] < 0:
                seconds[at], fails[at], reasons[at] = self.outcome(name)
        return seconds, fails, reasons

    def outcome(self, name: str, depth: int = 0) -> Outcome:
        """Return how the profile ends. The name must be one of the file's."""
        if name not in self._outcomes:
            self._outcomes[name] = self._work_out(name, depth)
        return self._outcomes[name]

    def _work_out(self, name: str, depth: int) -> Outcome:
        profile, where = self._profiles[name], f"{self._source}, profile {name[:80]!r}"
        kind = entry(profile, "type", str, where)
        fails = "ret" in profile and entry(profile, "ret", _NUMBER, where, 0) != 0
        if kind in _DELAYS:
            delay = entry(profile, "delay", _NUMBER, where)
            return Outcome(float(delay) if delay >= 0 else nan, fails)
        if kind not in _SEQUENCES:
            return Outcome(nan, why_unknown=_WITHOUT_DURATION.get(kind) or self._unknown_type(kind))
        if depth >= _MOST_NESTING:
            raise InputError(f"{where}: it contains itself, or is nested over {_MOST_NESTING} deep; correct it")
        repeat = _repeat(profile, where)
        once = self._one_pass(entry(profile, "seq", list, where), where, depth)
        if once.fails or once.why_unknown:
            return once
        return Outcome(once.seconds * repeat, fails)

    def _one_pass(self, names: list[Any], where: str, depth: int) -> Outcome:
        """Return the outcome of the parts in turn. Batsim stops at the first that fails."""
        for name in names:
            if not isinstance(name, str) or name not in self._profiles:
                raise InputError(f"{where}: there is no profile {str(name)[:80]!r}; add it to profiles")
        seconds = 0.0
        for name in names:
            part = self.outcome(name, depth + 1)
            seconds += part.seconds
            if part.fails or part.why_unknown:
                return part._replace(seconds=seconds)
        return Outcome(seconds)

    def _unknown_type(self, kind: str) -> str:
        if kind not in self._unknown_types and len(self._unknown_types) < _MOST_TYPES_NAMED:
            remedy = suggest(kind, (*_DELAYS, *_SEQUENCES))
            self._unknown_types[kind] = f"its profile's type, {kind[:80]!r}, is none of Batsim's; {remedy}"
        return self._unknown_types.get(kind, "its profile's type is none of Batsim's")


def _plain_delay(profile: Any) -> float:
    """Return the seconds of a profile that is a sound delay and does not fail, or else -1."""
    if type(profile) is not dict or profile.get("type") not in _DELAYS or "ret" in profile:
        return -1
    delay: float = profile.get("delay", -1)
    return delay if type(delay) in (int, float) and 0 <= delay < 2**62 else -1


def _repeat(profile: dict[str, Any], where: str) -> float:
    """Return how often a sequence runs. Up to Batsim 2, the key is `nb`."""
    key = "repeat" if "repeat" in profile else "nb"
    repeat: float = entry(profile, key, _NUMBER, where, 1)
    if repeat < 1 or repeat % 1 != 0:
        raise InputError(f"{where}: {key} is {repeat}; give a whole number from 1 up")
    return repeat
