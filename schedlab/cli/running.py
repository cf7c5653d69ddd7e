"""The commands that run policies, or list them."""

import gc
import json
import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer

import schedlab
from schedlab.cli import studies
from schedlab.cli.flags import with_flags
from schedlab.cli.options import Against, Json, Overwrite, Report, Seeds, Source, Workers
from schedlab.folders import check_file, check_target, replacing
from sim.errors import InputError

Out = Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="Save the full results here.")]
_POLICY_HELP = "name, name:option=value,option=value or file.py:function"


@cache
def _spare_the_imports() -> None:
    """Searching the libraries' objects for garbage, most of all at exit, takes a fifth of a short command's time."""
    gc.freeze()


@with_flags()
def run(
    workload: Source = "demo",
    policy: Annotated[
        str | None, typer.Option("--policy", "-p", metavar="POLICY", help=f"{_POLICY_HELP} (easy).")
    ] = None,
    out: Out = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Simulate one policy."""
    from schedlab import result_files
    from schedlab.cli import show

    _spare_the_imports()
    ours = _check_outputs(out, report, overwrite)
    result = schedlab.run(workload, policy, progress=True, **settings)
    if out:
        with replacing(out, ours, overwrite) as draft:
            result_files.write(result, draft)
    if report:
        schedlab.report(result, report, overwrite=overwrite)
    if as_json:
        print(json.dumps(result.summary, indent=2))
    else:
        show.result(result)
    show.advice({"": result})


@with_flags()
def compare(
    workload: Source = "demo",
    policies: Annotated[
        list[str] | None, typer.Option("--policy", "-p", metavar="POLICY", help=f"{_POLICY_HELP}. Repeat it.")
    ] = None,
    seeds: Seeds = None,
    against: Against = None,
    workers: Workers = None,
    out: Out = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Simulate several policies on the same input."""
    from schedlab.cli import show
    from schedlab.comparison import Comparison

    _spare_the_imports()
    ours = _check_outputs(out if seeds is None else None, report, overwrite)
    if seeds is not None:
        done = Comparison(workload, policies or None, settings).over_seeds(seeds, out, workers, True, against)
        studies.show_comparison(done, as_json, report)
        return
    if against or workers:
        raise InputError("--against and --workers go with --seeds; give that too")
    results = dict(Comparison(workload, policies or None, settings).results(progress=True))
    if out:
        with replacing(out, ours, overwrite) as draft:
            for number, (label, result) in enumerate(results.items(), 1):
                name = re.sub(r"[^\w+=-]+", "_", label)[:100]
                result.save(draft / (f"{name}_{number}" if (draft / name).exists() else name))
    if report:
        schedlab.report(results, report, overwrite=overwrite)
    if as_json:
        print(json.dumps({label: result.summary for label, result in results.items()}, indent=2))
    else:
        show.comparison(results)
    show.advice(results)


def _check_outputs(out: Path | None, report: Path | None, overwrite: bool) -> frozenset[str]:
    """Before the runs, which may take hours. Gives the names of the files in `out` that may be replaced."""
    from schedlab.result_files import FILES

    ours = FILES
    if report:
        check_file(report, overwrite)
        ours |= {report.name} if out and report.resolve().parent == out.resolve() else set()
    if out:
        check_target(out, ours, overwrite)
    return ours


def policies(
    name: Annotated[
        str | None, typer.Argument(metavar="[POLICY]", help="Only this one; file.py:name works too.")
    ] = None,
) -> None:
    """List the policies, with their options and defaults."""
    from policies.registry import POLICIES
    from schedlab.cli import show
    from schedlab.policy_loader import make_policy

    for each in [name] if name else POLICIES:
        show.policy(make_policy(each)[0])
