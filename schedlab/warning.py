"""The category of schedlab's warnings, and a way to ignore warnings that is safe in threads."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


class ResultWarning(UserWarning):
    """A run ended normally, but its figures may mislead."""


@contextmanager
def ignoring(message: str = "", category: type[Warning] = Warning) -> Iterator[None]:
    """Ignore some warnings within the block.

    It takes out just the filter that it put in. `catch_warnings` puts back all that it found, and so threads
    that overlap leave each other's filters behind.
    """
    filters: Any = warnings.filters
    own = ("ignore", re.compile(message), category, None, 0)
    filters.insert(0, own)
    try:
        yield
    finally:
        with suppress(ValueError):
            filters.remove(own)
