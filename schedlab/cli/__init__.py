"""The command line's entry point, which turns bad input into one line and an exit status."""

import gc
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import nullcontext
from io import TextIOWrapper

from schedlab.cli.commands import make_app
from schedlab.garbage import rare_collections
from schedlab.warning import ResultWarning, ignoring
from sim.base.errors import InputError, PolicyError

BAD_INPUT = 2


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. Without `arguments` it is the whole program, and may set the process up for itself."""
    if arguments is not None:
        sys.exit(_status_of(arguments))
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    _set_up_libraries()
    # The imports of a single run make little garbage, and searching them for it would take a tenth of their time.
    with rare_collections if sys.argv[1:2] == ["run"] else nullcontext():
        status = _status_of(sys.argv[1:])
        _freeze_gc()
    sys.exit(status)


def _set_up_libraries() -> None:
    """Choose what numpy and Arrow read from the environment as they load, unless the user has chosen."""
    # Nothing here multiplies matrices, and OpenBLAS's threads, one for each core, spin while they wait for work.
    if "OMP_NUM_THREADS" not in os.environ:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # With an allocator of its own, Arrow could not use the memory that numpy has freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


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
    from sim.base.plugins import MODULE_PREFIX, packages

    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        module = frame.f_globals.get("__name__", "")
        if module.startswith(MODULE_PREFIX) or module.partition(".")[0] in packages:
            remedy = "" if isinstance(error, AttributeError) and "; " in str(error) else "; correct that code"
            return f"{frame.f_code.co_filename}, line {line}: {type(error).__name__}: {error}{remedy}"
    return None
