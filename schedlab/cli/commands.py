"""The commands. Each imports what it needs, so that --help answers at once."""

import json
import re
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import schedlab
from schedlab.cli import studies
from schedlab.cli.flags import READING, with_flags
from schedlab.cli.studies import Against, Overwrite, Report, Seeds, Workers
from schedlab.folders import check_file, check_target, replacing, write_whole
from sim.errors import InputError

if TYPE_CHECKING:
    from sim.cluster import Cluster
    from workloads.workload import Workload

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

Source = Annotated[str, typer.Argument(metavar="[WORKLOAD]", help="A trace or log, a scenario (TOML), or a generator.")]
Saved = Annotated[Path, typer.Argument(metavar="RESULT", help="A folder written by --out.")]
Out = Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="Save the full results here.")]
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
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Simulate one policy."""
    from schedlab.cli import show

    ours = _check_outputs(out, report, overwrite)
    result = schedlab.run(workload, policy, progress=True, **settings)
    if out:
        with replacing(out, ours, overwrite) as draft:
            result._write(draft)
    if as_json:
        print(json.dumps(result.summary, indent=2))
    else:
        show.result(result)
    show.advice({"": result})
    if report:
        schedlab.report(result, report, overwrite=overwrite)


@app.command()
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
    if as_json:
        print(json.dumps({label: result.summary for label, result in results.items()}, indent=2))
    else:
        show.comparison(results)
    show.advice(results)
    if report:
        schedlab.report(results, report, overwrite=overwrite)


def _check_outputs(out: Path | None, report: Path | None, overwrite: bool) -> frozenset[str]:
    """Before the runs, which may take hours. Gives the names of the files in `out` that may be replaced."""
    from schedlab.result import FILES

    ours = FILES
    if report:
        check_file(report, overwrite)
        ours |= {report.name} if out and report.resolve().parent == out.resolve() else set()
    if out:
        check_target(out, ours, overwrite)
    return ours


app.command()(studies.sweep)
app.command()(studies.check)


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
@with_flags(*READING)
def inspect(workload: Source = "demo", as_json: Json = False, **settings: Any) -> None:
    """Describe a workload, and the rows skipped or changed."""
    from schedlab.cli import show
    from workloads.describe import describe

    jobs, cluster, steps = _read(workload, settings)
    if as_json:
        print(json.dumps(describe(jobs, cluster), indent=2))
    else:
        show.workload(jobs, cluster, describe(jobs, cluster), steps)


@app.command()
@with_flags(*READING)
def convert(
    workload: Source,
    out: Annotated[Path, typer.Argument(metavar="FILE", help="Ending in .swf, .csv, .parquet, or .json for Batsim.")],
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Write a workload in another format."""
    from schedlab.cli import show
    from workloads.writers import write_workload

    jobs, cluster, steps = _read(workload, settings)
    content, losses = write_workload(jobs, out.suffix.lower().removeprefix(".").replace("json", "batsim"), cluster)
    _write(out, content, overwrite)
    show.warn([*jobs.report.findings(), *steps, *losses])


def _read(workload: str, settings: dict[str, Any]) -> "tuple[Workload, Cluster | None, list[str]]":
    from schedlab.scenario import gather
    from schedlab.settings import Settings
    from workloads.clusters import cluster_in_header, read_cluster

    given = gather(workload, settings)
    given.pop("policies", None)
    chosen = Settings(**given)
    jobs, cluster = chosen.read_workload(), None
    if chosen.cluster is not None:
        cluster = read_cluster(chosen.cluster, chosen.cluster_columns).cluster
    elif jobs.header.keys() & {"maxprocs", "maxnodes"}:
        cluster = cluster_in_header(jobs)
    jobs, steps = chosen.transformed(jobs, cluster, chosen.seed)
    return jobs, cluster, steps


def _write(out: Path, content: bytes, overwrite: bool) -> None:
    check_file(out, overwrite)
    write_whole(out, content, remedy="choose another file")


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
def report(
    results: Annotated[list[Path], typer.Argument(metavar="RESULT...", help="Folders written by --out.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The page to write.")] = Path("report.html"),
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML file on saved results, a comparison or a sweep."""
    from schedlab.result import MANIFEST
    from schedlab.sweeps.store import MARKER

    if len(results) == 1 and (results[0] / MARKER).is_file():
        schedlab.report(schedlab.load_sweep(results[0]), out, overwrite=overwrite)
        return
    folders = [
        inner for each in results for inner in sorted(file.parent for file in each.glob(f"*/{MANIFEST}")) or [each]
    ]
    schedlab.report(map(schedlab.load, folders), out, overwrite=overwrite)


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
        str | None,
        typer.Option(
            metavar="NAME", help="Such as jobs, waits, by_user or summary; of a sweep, also runs, means or differences."
        ),
    ] = None,
    format: Annotated[
        str, typer.Option(metavar="NAME", help="csv, markdown or latex; or the schedule as swf or evalys.")
    ] = "csv",
    against: Against = None,
    metrics: Annotated[str | None, typer.Option(metavar="A+B", help="The figures in means or differences.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a table of a saved result or sweep."""
    from schedlab.result import check_table_name
    from schedlab.sweeps.store import MARKER
    from workloads.export import to_text
    from workloads.writers import schedule_as_swf, schedule_for_evalys

    if (result / MARKER).is_file():
        text = studies.table_of(schedlab.load_sweep(result), (table or "runs").lower(), format, against, metrics)
    elif format.lower() in ("swf", "evalys"):
        run = schedlab.load(result)
        for_evalys = partial(schedule_for_evalys, run.jobs, run.attempts, run.settings["workload"]["name"])
        text = (
            schedule_as_swf(run.jobs, run.attempts, run.cluster)
            if format.lower() == "swf"
            else to_text(for_evalys(), "csv")
        )
    else:
        name = check_table_name(table or "jobs")
        text = to_text(schedlab.load(result)._table(name), format)
    if out is None:
        sys.stdout.write(text)
    else:
        _write(out, text.encode(), overwrite)
