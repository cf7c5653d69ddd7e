"""The commands that run policies, or list them."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from schedlab.atomic_files import replacing
from schedlab.cli import saved, studies
from schedlab.cli.options import (
    POLICY_HELP,
    Against,
    By,
    Interactive,
    Json,
    Overwrite,
    Policies,
    Report,
    Seeds,
    Source,
    TimeLimit,
    Workers,
    labelled_policies,
    split_label,
    warn_unused,
)
from schedlab.cli.outputs import check_outputs, save_each, write_report
from sim.base.errors import InputError

Out = Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="Save the full results here.")]


def run(
    workload: Source = "demo",
    policy: Annotated[
        str | None, typer.Option("--policy", "-p", metavar="POLICY", help=f"{POLICY_HELP} (easy).")
    ] = None,
    by: By = None,
    out: Out = None,
    report: Report = None,
    interactive: Interactive = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Simulate one policy."""
    from schedlab import simulation
    from schedlab.cli import show
    from schedlab.results.gains import groupings

    ours = check_outputs(out, report, overwrite)
    label, policy = (None, None) if policy is None else split_label(policy)
    result = simulation.run(workload, policy, progress=sys.stderr.isatty(), **settings)
    if label:
        result.settings["label"] = label
    if out:
        with replacing(out, ours, overwrite) as draft:
            result._write(draft)
    write_report(result, report, overwrite, by, None, interactive)
    if as_json:
        tables = {_table_name(names): studies.records(result.breakdown(names)) for names in groupings(by)}
        print(json.dumps(result.summary | tables, indent=2))
    else:
        show.result(result)
        show.groups({"": result}, "", by)
    show.advice({"": result})


def compare(
    workloads: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORKLOAD | RESULT...]", help="A trace, log or scenario; or folders written by --out."),
    ] = None,
    policies: Policies = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="SETTING=A,B", help="Set each value beside the base case; policy.OPTION too. Repeat it."),
    ] = None,
    by: By = None,
    seeds: Seeds = None,
    against: Against = None,
    workers: Workers = None,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="List a policy that fails, and run the others.")
    ] = False,
    time_limit: TimeLimit = None,
    out: Out = None,
    report: Report = None,
    interactive: Interactive = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Simulate several policies or what-ifs on one input, or compare saved runs."""
    from schedlab.comparison import Comparison
    from schedlab.sweeps.variations import parse_variations

    keeps_going, sources = keep_going or time_limit is not None, workloads or ["demo"]
    ours = check_outputs(out if seeds is None and not keeps_going else None, report, overwrite)
    if len(sources) > 1 or saved.has_results(sources[0]):
        given = {"policy": policies, "vary": vary, "seeds": seeds, "workers": workers, "out": out, **settings}
        warn_unused("on saved results", **{name.replace("_", "-"): value for name, value in given.items()})
        _show_comparison(
            saved.load_results(list(map(Path, sources))), against, by, as_json, report, overwrite, interactive
        )
        return
    source = None if sources[0] == "demo" else sources[0]
    runs = Comparison(source, labelled_policies(policies), settings, parse_variations(vary or ()), keeps_going)
    if seeds is not None or keeps_going:
        if by:
            raise InputError("--by compares single runs, job by job; leave out --seeds, --keep-going and --time-limit")
        done = runs.over_seeds(seeds, out, workers, True, against, time_limit)
        write_report(done, report, overwrite, interactive=interactive)
        studies.show_comparison(done, runs.with_errors(done) if keeps_going else None, as_json)
        return
    if workers:
        raise InputError("--workers goes with --seeds; give that too")
    if against and not (by or runs.cases):
        raise InputError("--against goes with --seeds, --vary or --by; give one of those too")
    results = dict(runs.results(progress=True))
    if out:
        with replacing(out, ours, overwrite) as draft:
            save_each(results, draft)
    _show_comparison(results, against, by, as_json, report, overwrite, interactive)


def _show_comparison(
    results: dict[str, Any],
    against: str | None,
    by: list[str] | None,
    as_json: bool,
    report: Path | None,
    overwrite: bool,
    interactive: bool,
) -> None:
    from schedlab.cli import show
    from schedlab.results import gains
    from schedlab.results.counters import summaries_of

    base = gains.base_label(results, against)
    write_report(results, report, overwrite, by, base, interactive)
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

    chosen = [make_policy(each)[0] for each in ([name] if name else POLICIES)]
    if not name:
        show.policy_list(chosen)
    for each in chosen:
        show.policy(each)


def check_policy(
    policy: Annotated[str, typer.Argument(metavar="POLICY", help="file.py:name, with any options.")],
    scenarios: Annotated[int, typer.Option(metavar="N", help="How many random scenarios to try.")] = 100,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of the scenarios.")] = 0,
    resources: Annotated[bool, typer.Option(help="Whether nodes and jobs have memory, GPUs and shapes.")] = True,
    failures: Annotated[bool, typer.Option(help="Whether nodes fail.")] = True,
) -> None:
    """Try a policy on random scenarios, and show a small one in which it goes wrong."""
    from schedlab.cli import terminal
    from schedlab.policy_checks import search

    try:
        search.check_policy(policy, scenarios=scenarios, seed=seed, resources=resources, failures=failures)
    except AssertionError as fault:
        terminal.text(str(fault))
        raise typer.Exit(studies.FAILED) from None
    terminal.line(f"{policy} passed {scenarios:,} scenarios")
