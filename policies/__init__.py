"""The built-in schedulers and estimators. They use only the public policy interface."""

import sim  # noqa: F401 - it has the compiled modules found, some of which are in this package
