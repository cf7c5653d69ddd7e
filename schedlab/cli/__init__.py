"""The command line's entry point, which turns bad input into one line and an exit status."""

import gc
import sys
import traceback
from collections.abc import Sequence
from io import TextIOWrapper

from schedlab.cli.commands import make_app
from schedlab.warning import ResultWarning, ignoring
from sim.base.errors import InputError, PolicyError

BAD_INPUT = 2


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. Without `arguments` it is the whole program, and may set the process up for itself."""
    if arguments is not None:
        sys.exit(_status_of(arguments))
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = _status_of(sys.argv[1:])
    _freeze_gc()
    sys.exit(status)


def _freeze_gc() -> None:
    """Exempt all objects from garbage collection, which at exit takes a fifth of a short command's time."""
    gc.freeze()


def _status_of(arguments: Sequence[str]) -> int:
    try:
        # Commands print a result's warnings themselves, once each.
        with ignoring(category=ResultWarning):
            app = make_app(arguments)
            status = app(list(arguments) or ["--help"], prog_name="schedlab", standalone_mode=False)
    except Exception as error:
        if (line := _one_line(error)) is None:
            raise
        print("error:", " ".join(line.splitlines()), file=sys.stderr)
        status = BAD_INPUT
    return status or 0


def _one_line(error: Exception) -> str | None:
    """Return what to tell the user, or None for a fault of ours, which deserves its traceback."""
    if isinstance(error, InputError | PolicyError):
        return str(error)
    if usage := getattr(error, "format_message", None):
        return f"{usage().rstrip('.')}; see schedlab --help"
    from schedlab.inputs.policy_loader import MODULE_PREFIX

    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").startswith(MODULE_PREFIX):
            return f"{frame.f_code.co_filename}, line {line}: {type(error).__name__}: {error}; correct the policy"
    return None
