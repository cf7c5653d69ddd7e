"""The commands that run policies, or list them."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from schedlab.atomic_files import replacing
from schedlab.cli import studies
from schedlab.cli.options import Against, Json, Overwrite, Report, Seeds, Source, Workers
from schedlab.cli.outputs import check_outputs, save_each, write_report
from sim.base.errors import InputError

Out = Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="Save the full results here.")]
_POLICY_HELP = "name, name:option=value,option=value or file.py:function"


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
    from schedlab import simulation
    from schedlab.cli import show

    ours = check_outputs(out, report, overwrite)
    result = simulation.run(workload, policy, progress=sys.stderr.isatty(), **settings)
    if out:
        with replacing(out, ours, overwrite) as draft:
            result._write(draft)
    write_report(result, report, overwrite)
    if as_json:
        print(json.dumps(result.summary, indent=2))
    else:
        show.result(result)
    show.advice({"": result})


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
    from schedlab.results.counters import summaries_of

    ours = check_outputs(out if seeds is None else None, report, overwrite)
    if seeds is not None:
        done = Comparison(workload, policies or None, settings).over_seeds(seeds, out, workers, True, against)
        studies.show_comparison(done, as_json, report, overwrite)
        return
    if against or workers:
        raise InputError("--against and --workers go with --seeds; give that too")
    results = dict(Comparison(workload, policies or None, settings).results(progress=True))
    if out:
        with replacing(out, ours, overwrite) as draft:
            save_each(results, draft)
    write_report(results, report, overwrite)
    if as_json:
        print(json.dumps(summaries_of(results), indent=2))
    else:
        show.comparison(results)
    show.advice(results)


def policies(
    name: Annotated[
        str | None, typer.Argument(metavar="[POLICY]", help="Only this one; file.py:name works too.")
    ] = None,
) -> None:
    """List the policies, with their options and defaults."""
    from policies.registry import POLICIES
    from schedlab.cli import show
    from schedlab.inputs.policy_loader import make_policy

    for each in [name] if name else POLICIES:
        show.policy(make_policy(each)[0])
