"""The arguments and options, other than settings, that commands of several kinds share."""

import sys
from os.path import isfile
from pathlib import Path
from typing import Annotated

import typer

from sim.base.errors import InputError

POLICY_HELP = "name, name:option=value,option=value or file.py:function"

Source = Annotated[str, typer.Argument(metavar="[WORKLOAD]", help="A trace or log, a scenario (TOML), or a generator.")]
Json = Annotated[bool, typer.Option("--json", help="Print only the figures, as JSON.")]
Seeds = Annotated[str | None, typer.Option(metavar="N", help="Run each with so many seeds, and give intervals.")]
Workers = Annotated[str | None, typer.Option(metavar="N", help="Processes on this machine (all cores).")]
Against = Annotated[
    str | None, typer.Option(metavar="LABEL", help="The policy, case or value that the others are set against.")
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="GROUP", help="Figures by such as user, queue, size, week or queue+size. Repeat it."),
]
Report = Annotated[Path | None, typer.Option("--report", metavar="FILE", help="Write a report, as one HTML file.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier output of the same name.")]
Interactive = Annotated[bool, typer.Option("--interactive", help="Let the report be zoomed, pointed at and sorted.")]
Policies = Annotated[
    list[str] | None, typer.Option("--policy", "-p", metavar="[LABEL=]POLICY", help=f"{POLICY_HELP}. Repeat it.")
]
TimeLimit = Annotated[str | None, typer.Option(metavar="TIME", help="The wall-clock time that one run may take.")]
Interval = Annotated[str | None, typer.Option(metavar="t|log|bootstrap", help="How the intervals are worked out (t).")]
Where = Annotated[list[str] | None, typer.Option(metavar="AXIS=LABEL", help="Show only this value. Repeat it.")]
Labels = Annotated[
    list[str] | None, typer.Option("--label", metavar="NAME=TEXT", help="Rename a label or a heading. Repeat it.")
]


def pairs_in(texts: list[str] | None) -> dict[str, str]:
    """Return what a repeated flag such as `--where load=0.7` says. A policy's options stay in its name."""
    pairs = {}
    for text in texts or ():
        name, equals, value = text.rpartition("=") if ":" in text.partition("=")[0] else text.partition("=")
        if not equals or not name.strip():
            raise InputError(f"{text!r} is not name=value; write such as load=0.7")
        pairs[name.strip()] = value.strip()
    return pairs


def split_label(text: str) -> tuple[str | None, str]:
    """Return the label and the policy in `EASY=easy`. An `=` after a colon, or in a file's path, gives none."""
    label, equals, policy = text.partition("=")
    has_label = equals and label.strip() and ":" not in label and not isfile(text.partition(":")[0])  # noqa: PTH113
    return (label.strip(), policy) if has_label else (None, text)


def labelled_policies(texts: list[str] | None) -> list[str] | dict[str, str] | None:
    """Return the policies of `-p`, by their labels if any has one."""
    from schedlab.inputs.policy_loader import label_of
    from schedlab.inputs.repeats import unused_label

    pairs = list(map(split_label, texts or ()))
    if all(label is None for label, _ in pairs):
        return texts or None
    policies: dict[str, str] = {}
    for label, policy in pairs:
        policies[unused_label(label or label_of(policy), policies, 2)] = policy
    return policies


def warn(text: str) -> None:
    """Print a warning about the flags themselves."""
    print(f"warning: {text}", file=sys.stderr)


def warn_unused(why: str, **flags: object) -> None:
    """Warn of each of these flags that was given, as it has no effect."""
    for name, value in flags.items():
        if value:
            warn(f"--{name} has no effect {why}")
