"""Pickles a run's inputs for the workers, together with the user's own code."""

import sys
from contextlib import ExitStack, suppress
from threading import Lock
from types import ModuleType

import cloudpickle

from schedlab.sweeps.fingerprint import Fingerprint, is_namespace
from sim.base.errors import InputError

_PICKLING = Lock()
"""The list of modules that cloudpickle sends whole is shared by all threads."""


def pickle_input(thing: object, fingerprint: Fingerprint) -> bytes:
    """Return a pickle that holds the user's own code whole, so that a worker runs just what was hashed."""
    own = fingerprint.own_modules
    namespaces = tuple(f"{name}." for name, module in own.items() if is_namespace(module))
    if namespaces:
        with suppress(InputError):
            return _pickled_with(thing, own)
    # Where such a package cannot travel, the workers import it, and the key covers its files too.
    return _pickled_with(thing, {name: each for name, each in own.items() if not f"{name}.".startswith(namespaces)})


def _pickled_with(thing: object, modules: dict[str, ModuleType]) -> bytes:
    with _PICKLING, ExitStack() as registered:
        for name in modules.keys() - cloudpickle.list_registry_pickle_by_value():
            if name in sys.modules:
                cloudpickle.register_pickle_by_value(modules[name])
                registered.callback(cloudpickle.unregister_pickle_by_value, modules[name])
        try:
            pickled: bytes = cloudpickle.dumps(thing)
        except Exception as error:
            raise InputError(
                f"the policy cannot be sent to a worker ({error}); make such state in its setup()"
            ) from None
    return pickled
