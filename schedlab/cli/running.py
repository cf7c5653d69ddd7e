"""The commands that run policies, or list them."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from schedlab.atomic_files import replacing
from schedlab.cli import studies
from schedlab.cli.options import Against, By, Json, Overwrite, Report, Seeds, Source, Workers
from schedlab.cli.outputs import check_outputs, save_each, write_report
from sim.base.errors import InputError

Out = Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="Save the full results here.")]
_POLICY_HELP = "name, name:option=value,option=value or file.py:function"


def run(
    workload: Source = "demo",
    policy: Annotated[
        str | None, typer.Option("--policy", "-p", metavar="POLICY", help=f"{_POLICY_HELP} (easy).")
    ] = None,
    by: By = None,
    out: Out = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Simulate one policy."""
    from schedlab import simulation
    from schedlab.cli import show
    from schedlab.results.gains import groupings

    ours = check_outputs(out, report, overwrite)
    result = simulation.run(workload, policy, progress=sys.stderr.isatty(), **settings)
    if out:
        with replacing(out, ours, overwrite) as draft:
            result._write(draft)
    write_report(result, report, overwrite, by)
    if as_json:
        tables = {_table_name(names): studies.records(result.breakdown(names)) for names in groupings(by)}
        print(json.dumps(result.summary | tables, indent=2))
    else:
        show.result(result)
        show.groups({"": result}, "", by)
    show.advice({"": result})


def compare(
    workload: Source = "demo",
    policies: Annotated[
        list[str] | None, typer.Option("--policy", "-p", metavar="POLICY", help=f"{_POLICY_HELP}. Repeat it.")
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="SETTING=A,B", help="Set each value beside the base case; policy.OPTION too. Repeat it."),
    ] = None,
    by: By = None,
    seeds: Seeds = None,
    against: Against = None,
    workers: Workers = None,
    out: Out = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Simulate several policies, or what-ifs, on the same input."""
    from schedlab.cli import show
    from schedlab.comparison import Comparison
    from schedlab.results import gains
    from schedlab.results.counters import summaries_of
    from schedlab.sweeps.variations import parse_variations

    ours = check_outputs(out if seeds is None else None, report, overwrite)
    variations = parse_variations(vary or ())
    source = None if workload == "demo" else workload
    runs = Comparison(source, policies or None, settings, variations)
    if seeds is not None:
        if by:
            raise InputError("--by compares single runs, job by job; leave out --seeds")
        studies.show_comparison(runs.over_seeds(seeds, out, workers, True, against), as_json, report, overwrite)
        return
    if workers:
        raise InputError("--workers goes with --seeds; give that too")
    if against and not (by or runs.cases):
        raise InputError("--against goes with --seeds, --vary or --by; give one of those too")
    results = dict(runs.results(progress=True))
    if out:
        with replacing(out, ours, overwrite) as draft:
            save_each(results, draft)
    base = gains.base_label(results, against)
    write_report(results, report, overwrite, by, base)
    if as_json:
        summaries = summaries_of(results)
        for names in gains.groupings(by):
            for label, table in gains.differences(results, base, names).items():
                summaries[label][_table_name(names)] = studies.records(table)
        print(json.dumps(summaries, indent=2))
    else:
        show.comparison(results)
        show.groups(results, base, by)
    show.advice(results)


def _table_name(grouping: list[str]) -> str:
    return f"by_{'+'.join(grouping)}"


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
