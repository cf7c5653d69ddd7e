"""Makes a fresh policy from a name, a file, a function, a class or an instance."""

import hashlib
import inspect
import re
from collections.abc import Iterable, Mapping
from copy import copy, deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from policies.base import FunctionPolicy, Policy
from policies.choices import options_of
from policies.extension import without_run
from policies.own_code import described_estimator
from policies.registry import POLICIES
from policies.traits import label, traits_of
from sim.base.errors import InputError, suggest
from sim.base.options import merged
from sim.base.pairs import parse_pairs
from sim.base.plugins import IN_MODULE, defined_in, entry_points, find, name_of
from sim.base.text import read_text
from sim.model.estimator import Estimator

_FROM_FILE = re.compile(r"(?P<file>(?:[A-Za-z]:)?[^:]+?\.py)(?::(?P<name>[^:=]*))?(?::(?P<options>.*))?")
_FROM_MODULE = re.compile(rf"(?P<code>{IN_MODULE.pattern})(?::(?P<options>.*))?")


class LoadedPolicy(NamedTuple):
    """Carries what `make_policy` returned to a sweep's worker, where it serves for one run."""

    policy: Policy
    described: dict[str, Any]


def make_policy(choice: Any) -> tuple[Policy, dict[str, Any]]:
    """Return a fresh policy, and the description of it that a result stores."""
    if isinstance(choice, LoadedPolicy):
        return choice
    options: dict[str, Any] = {}
    if isinstance(choice, Mapping):
        options = dict(choice)
        choice = options.pop("name", None)
        if choice is None:
            raise InputError('policy: the table has no name; add one, such as name = "pbs"')
    origin: dict[str, str] = {}
    if isinstance(choice, str):
        choice, typed, origin = _look_up(choice.strip())
        options = merged(parse_pairs(typed, nested=True), options)
    return _instantiate(choice, {name.lower().replace("-", "_"): value for name, value in options.items()}, origin)


def _instantiate(choice: Any, options: dict[str, Any], origin: dict[str, str]) -> tuple[Policy, dict[str, Any]]:
    # Copies, so that nothing one run leaves in a policy or its estimator reaches the next.
    options = deepcopy(options)
    if isinstance(choice, type) and issubclass(choice, Policy):
        _check_call(choice, f"cannot be made with the options {', '.join(options) or '(none)'}", **options)
        policy = choice(**options)
    elif isinstance(choice, Policy) and not options:
        policy = deepcopy(without_run(copy(choice)))
    elif isinstance(choice, Policy):
        # What its files said is among its options already, and it keeps only their names.
        files = traits_of(type(choice)).files
        own = {
            name: value for name, value in options_of(choice).items() if not (name in files and isinstance(value, str))
        }
        return _instantiate(type(choice), merged(own, options), {})
    elif callable(choice) and not isinstance(choice, type):
        _check_call(choice, "must take one argument, the view", None)
        policy = FunctionPolicy(choice, **options)
    else:
        raise InputError(f"policy: {choice!r} cannot be used; give a name, a function, or a subclass of Policy")
    if type(policy).decide is Policy.decide:
        raise InputError(f"policy {label(policy)}: there is no decide(self, view); add it")
    return policy, {"name": label(policy), "options": describe_options(policy), **origin}


def describe_options(policy: Policy) -> Any:
    """Return a policy's options as JSON values, in which a function or an object stands as its name."""
    options = options_of(policy)
    if isinstance(options.get("estimator"), Estimator):
        options["estimator"] = described_estimator(options["estimator"])
    return to_jsonable_python(options, fallback=name_of)


def described_again(described: dict[str, Any], policy: Policy, choice: Any) -> dict[str, Any]:
    """Return a policy's description once a site has set some of its options.

    `before_site` keeps what those were, and `typed` the user's `choice` if that was text.
    """
    before, options = described["options"], describe_options(policy)
    changed = {name: before.get(name) for name, value in options.items() if value != before.get(name)}
    if not changed:
        return described
    typed = {"typed": label_of(choice.strip())} if isinstance(choice, str) else {}
    return described | {"options": options, "before_site": changed} | typed


def _check_call(callee: Any, complaint: str, /, *arguments: Any, **options: Any) -> None:
    """Refuse a function or class that cannot be called with these arguments."""
    try:
        inspect.signature(callee).bind(*arguments, **options)
    except (TypeError, ValueError) as error:
        raise InputError(f"policy {label_of(callee)}: it {complaint} ({error}); correct its signature") from None


def label_of(choice: Any) -> str:
    """Return the label of a policy in a comparison: the policy as it was typed, without the folders of its files."""
    if isinstance(choice, Mapping):
        options = ",".join(_as_typed(key, value) for key, value in choice.items() if key != "name")
        return f"{label_of(choice.get('name'))}:{options}".rstrip(":")
    if isinstance(choice, str):
        from_file = _FROM_FILE.fullmatch(choice)
        return choice.replace(from_file["file"], Path(from_file["file"]).name, 1) if from_file else choice
    return label(choice) if isinstance(choice, Policy) else name_of(choice)


def labels_of(choices: Iterable[Any]) -> list[str]:
    """Return the labels of several policies. Instances of one class are told apart by their options."""
    listed = list(choices)
    labels = list(map(label_of, listed))
    for at, choice in enumerate(listed):
        alike = [each for each in listed if isinstance(each, Policy) and label(each) == label_of(choice)]
        if isinstance(choice, Policy) and len(alike) > 1:
            own, others = describe_options(choice), list(map(describe_options, alike))
            differing = {name: value for name, value in own.items() if any(each.get(name) != value for each in others)}
            labels[at] = label_of({**differing, "name": choice})
    return labels


def _as_typed(key: str, value: object) -> str:
    """An option as a user would type it. Code goes by its name, and never by its address."""
    if isinstance(value, Estimator):
        value = described_estimator(value)
    if key == "estimator" and isinstance(value, Mapping):
        return ",".join(_as_typed(key if name == "name" else f"{key}.{name}", each) for name, each in value.items())
    if callable(value):
        return f"{key}={name_of(value)}"
    return f"{key}={value.name if isinstance(value, Path) else value}"


def files_among(name: object, options: Mapping[str, Any]) -> dict[str, str]:
    """Return the options that name a file for this built-in policy or, if `name` is None, for any of them."""
    wanted = POLICIES if name is None else [_plain(str(name).partition(":")[0])]
    files = {option for each in wanted if each in POLICIES for option in traits_of(POLICIES[each]).files}
    return {
        key: value
        for key, value in options.items()
        if key.lower().replace("-", "_") in files and isinstance(value, str)
    }


def _plain(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def _look_up(text: str) -> tuple[Any, str, dict[str, str]]:
    """Return the class or function that the text names, its options as typed, and its file's name and hash."""
    if from_file := _FROM_FILE.fullmatch(text):
        path = Path(from_file["file"])
        source = read_text(path)
        origin = {"file": path.name, "sha256": hashlib.sha256(source.encode()).hexdigest()}
        return defined_in(path, source, from_file["name"] or ""), from_file["options"] or "", origin
    name, _, options = text.partition(":")
    if _plain(name) in POLICIES:
        return POLICIES[_plain(name)], options, {}
    if from_module := _FROM_MODULE.fullmatch(text):
        name, options = from_module["code"], from_module["options"] or ""
    found = find(name.strip(), "policies")
    if found is None:
        remedy = suggest(_plain(name), [*POLICIES, *entry_points("policies")])
        raise InputError(f"unknown policy {_plain(name)!r}; {remedy} (or give file.py:function or package.module:name)")
    return found, options, {"source": name.strip()}
