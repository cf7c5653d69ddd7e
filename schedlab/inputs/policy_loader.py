"""Makes a fresh policy from a name, a file, a function, a class or an instance."""

import hashlib
import inspect
import re
import sys
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from policies.base import FunctionPolicy, Policy
from policies.choices import options_of
from policies.registry import POLICIES
from policies.traits import label, traits_of
from sim.base.errors import InputError, suggest
from sim.base.options import merged
from sim.base.pairs import parse_pairs
from sim.base.text import read_text

MODULE_PREFIX = "_schedlab_policy_"

_FROM_FILE = re.compile(r"(?P<file>.+?\.py)(?::(?P<name>[^:=]*))?(?::(?P<options>.*))?")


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
        policy = deepcopy(choice)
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
    return to_jsonable_python(
        options_of(policy), fallback=lambda value: getattr(value, "__name__", type(value).__name__)
    )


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
        options = ",".join(f"{key}={_as_typed(value)}" for key, value in choice.items() if key != "name")
        return f"{label_of(choice.get('name'))}:{options}".rstrip(":")
    if isinstance(choice, str):
        from_file = _FROM_FILE.fullmatch(choice)
        return choice.replace(from_file["file"], Path(from_file["file"]).name, 1) if from_file else choice
    return label(choice) if isinstance(choice, Policy) else getattr(choice, "__name__", type(choice).__name__)


def _as_typed(value: object) -> object:
    return value.name if isinstance(value, Path) else value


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
        return _defined_in(path, source, from_file["name"] or ""), from_file["options"] or "", origin
    name, _, options = text.partition(":")
    name = _plain(name)
    if name not in POLICIES:
        raise InputError(f"unknown policy {name!r}; {suggest(name, POLICIES)} (or give file.py:function)")
    return POLICIES[name], options, {}


def _defined_in(path: Path, source: str, name: str) -> Any:
    """Run a user's file as a module, and return what it defines under this name."""
    # Run from the text just read, as a cached .pyc can outlive a quick edit.
    module = sys.modules[MODULE_PREFIX + path.stem] = ModuleType(MODULE_PREFIX + path.stem)
    module.__file__ = str(path)
    try:
        code = compile(source, path, "exec")
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}; correct the Python") from None
    exec(code, vars(module))
    if not hasattr(module, name):
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise InputError(f"{path}: no policy {name!r}; write {path.name}:NAME, and {suggest(name, own)}")
    return getattr(module, name)
