"""Notices a file of the user's that has the name of one of our packages."""

import os
from importlib.util import find_spec

PACKAGES = ("schedlab", "policies", "workloads", "sim")


def refuse_shadowing() -> None:
    """Raise an ImportError that names the file, in the place of the puzzling one that would come later."""
    # pathlib would add a tenth to the time of `schedlab --help`.
    root = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120
    for name in PACKAGES[1:]:
        spec = find_spec(name)
        ours = os.path.join(root, name, "__init__.py")  # noqa: PTH118
        if spec is not None and spec.origin and os.path.realpath(spec.origin) != os.path.realpath(ours):
            raise ImportError(f"{spec.origin} hides schedlab's own package {name}; rename it, such as to my_{name}")
