"""The commands. Each imports what it needs, so that --help answers at once."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import schedlab
from schedlab.cli.flags import with_flags
from sim.errors import InputError, suggest

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

Source = Annotated[
    str, typer.Argument(metavar="[WORKLOAD]", help="A trace (SWF or CSV), a scenario (TOML), or a generator.")
]
Saved = Annotated[Path, typer.Argument(metavar="RESULT", help="A folder written by --out.")]
Out = Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="Save the full results here.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier output of the same name.")]
Json = Annotated[bool, typer.Option("--json", help="Print only the figures, as JSON.")]
_POLICY_HELP = "name, name:option=value,option=value or file.py:function"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"schedlab {schedlab.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Replay cluster workloads through scheduling policies. Start with: schedlab compare"""


@app.command()
@with_flags()
def run(
    workload: Source = "demo",
    policy: Annotated[
        str | None, typer.Option("--policy", "-p", metavar="POLICY", help=f"{_POLICY_HELP} (easy).")
    ] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Simulate one policy."""
    from schedlab.cli import show
    from schedlab.folders import check_target
    from schedlab.result import FILES

    if out:
        check_target(out, FILES, overwrite)
    result = schedlab.run(workload, policy, progress=True, **settings)
    if out:
        result.save(out, overwrite=overwrite)
    if as_json:
        print(json.dumps(result.summary, indent=2))
    else:
        show.result(result)
    show.advice({"": result})


@app.command()
@with_flags()
def compare(
    workload: Source = "demo",
    policies: Annotated[
        list[str] | None, typer.Option("--policy", "-p", metavar="POLICY", help=f"{_POLICY_HELP}. Repeat it.")
    ] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Simulate several policies on the same input."""
    from schedlab.cli import show
    from schedlab.folders import check_target, replacing
    from schedlab.result import FILES
    from schedlab.simulation import Comparison

    if out:
        check_target(out, FILES, overwrite)
    results = dict(Comparison(workload, policies or None, settings).results(progress=True))
    if out:
        with replacing(out, FILES, overwrite) as draft:
            for number, (label, result) in enumerate(results.items(), 1):
                name = re.sub(r"[^\w+=-]+", "_", label)[:100]
                result.save(draft / (f"{name}_{number}" if (draft / name).exists() else name))
    if as_json:
        print(json.dumps({label: result.summary for label, result in results.items()}, indent=2))
    else:
        show.comparison(results)
    show.advice(results)


@app.command()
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


@app.command()
@with_flags("cluster", "format", "columns", "seed")
def inspect(workload: Source = "demo", as_json: Json = False, **settings: Any) -> None:
    """Describe a workload, and the rows skipped or changed."""
    from schedlab.cli import show
    from schedlab.settings import Settings, gather
    from workloads.clusters import cluster_in_header, read_cluster
    from workloads.describe import describe

    given = gather(workload, settings)
    given.pop("policies", None)
    chosen = Settings(**given)
    jobs = chosen.read_workload()
    cluster = None
    if chosen.cluster is not None:
        cluster = read_cluster(chosen.cluster).cluster
    elif jobs.header.keys() & {"maxprocs", "maxnodes"}:
        cluster = cluster_in_header(jobs)
    if as_json:
        print(json.dumps(describe(jobs, cluster), indent=2))
    else:
        show.workload(jobs, cluster, describe(jobs, cluster))


@app.command()
def explain(result: Saved, job: Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]) -> None:
    """Tell one job's story: each wait and each attempt."""
    from schedlab.cli import show

    show.text(schedlab.load(result).explain(job))


@app.command()
def status(
    result: Saved, time: Annotated[str, typer.Argument(metavar="TIME", help="On the workload's clock.")]
) -> None:
    """Show the nodes and jobs at one moment."""
    from schedlab.cli import show

    show.status(schedlab.load(result).status(time))


@app.command()
def log(result: Saved) -> None:
    """Print the log that Parallel Java would have written."""
    from schedlab.cli import show

    for line in schedlab.load(result).log():
        show.line(line)


@app.command()
def export(
    result: Saved,
    table: Annotated[
        str,
        typer.Option(metavar="NAME", help="Such as jobs, attempts, waits, workflows, ledger or summary."),
    ] = "jobs",
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a table of a saved result as CSV."""
    import pandas as pd

    from schedlab.result import TABLES
    from workloads.export import to_csv

    known = (*TABLES, "workflows", "ledger", "lost_work", "summary")
    if (table := table.lower()) not in known:
        raise InputError(f"table: unknown table {table!r}; {suggest(table, known)}")
    content = getattr(schedlab.load(result), table)
    text = to_csv(pd.DataFrame([content]) if isinstance(content, dict) else content)
    if out is None:
        sys.stdout.write(text)
        return
    try:
        with out.open("w" if overwrite else "x", encoding="utf-8", newline="") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{out} exists; choose another name, or pass --overwrite") from None
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror}); choose another file") from None
