"""Writes the manual's reference pages from the settings, the commands and the docstrings."""

import inspect
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

# Only the plain source has signatures.
os.environ["SCHEDLAB_COMPILED"] = "0"

import typer

import schedlab as sl
from policies.registry import POLICIES
from schedlab.cli.commands import COMMANDS, make_app
from schedlab.cli.flags import GROUPS, all_flags
from schedlab.cli.show import option_rows
from schedlab.inputs.settings import Settings
from schedlab.shadowing import PACKAGES

_NOTICE = "<!-- Written by tools/reference.py. Edit the source, and run that. -->"


def _text(text: str) -> str:
    """Markdown would take these signs for markup, except inside code."""
    parts = re.split(r"(`[^`]*`)", text)
    parts[::2] = [re.sub(r"([*\[\]])", r"\\\1", part).replace("<", "&lt;") for part in parts[::2]]
    return "".join(parts)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = ([_text(" ".join(cell.split())).replace("|", r"\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *cells))


def _value(form: str | None) -> str:
    return ", ".join(f"`{each}`" for each in form.split("|")) if form else "`true`, `false`"


def settings_page() -> Iterator[str]:
    """Yield the paragraphs of the page on settings."""
    yield "# Settings"
    yield (
        "Each setting is an argument of `sl.run`, a key of a scenario file, and a flag, in which `-` stands for `_`. "
        "A value in brackets is the default. [Giving settings](../settings.md) has examples, and the forms of "
        "`workload` and `policy`."
    )
    for title, names in GROUPS.items():
        fields = {name: Settings.model_fields[name] for name in names.split() if name in all_flags()}
        if fields:
            yield f"## {title}"
            rows = ((f"`{name}`", _value(field.title), field.description or "") for name, field in fields.items())
            yield _table(("Setting", "Value", "Meaning"), rows)


def commands_page() -> Iterator[str]:
    """Yield the paragraphs of the page on commands."""
    yield "# Commands"
    yield "`schedlab COMMAND --help` prints the same in a terminal."
    names = [command.__name__.replace("_", "-") for command in COMMANDS]
    group: Any = typer.main.get_command(make_app(names))
    for name, flags in zip(names, COMMANDS.values(), strict=True):
        command, shared = group.commands[name], flags() if flags else []
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        yield f"## {name}"
        yield f"`{' '.join(['schedlab', name, *(each.metavar or each.name.upper() for each in arguments)])}`"
        yield _text(inspect.cleandoc(command.help))
        own = [each for each in command.params if each.name not in shared]
        yield _table(("Argument or flag", "Meaning"), ((_spelling(each), each.help or "") for each in own))
        if shared == all_flags():
            yield "It also takes a flag for each of the [settings](settings.md)."
        elif shared:
            yield f"It also takes a flag for these [settings](settings.md): `{'`, `'.join(shared)}`."


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"`{(parameter.metavar or parameter.name.upper()).replace('|', 'or')}`"
    value = "" if parameter.is_flag else f" {(parameter.metavar or 'VALUE').replace('|', '/')}"
    return ", ".join(f"`{each}{value}`" for each in (*parameter.opts, *parameter.secondary_opts))


def options_page() -> Iterator[str]:
    """Yield the paragraphs of the page on the policies' options."""
    yield "# Policy options"
    yield "Options follow a policy's name, as in `easy:depth=2,order=shortest`. See also [policies](../policies.md)."
    for name, kind in POLICIES.items():
        yield f"## {name}"
        yield _text(inspect.getdoc(kind) or "")
        rows = ((f"`{option}`", f"`{value}`" if value else "", about) for option, value, about in option_rows(kind()))
        yield _table(("Option", "Default", "Meaning"), rows)


def python_page() -> Iterator[str]:
    """Yield the paragraphs of the page on functions and classes."""
    yield "# Python"
    yield (
        "These are the public names, after `import schedlab as sl`. The fields of [results](../results.md), and those "
        "of [jobs and the view](../view.md), have pages of their own."
    )
    things = {f"sl.{name}": getattr(sl, name) for name in sl.__all__ if name != "policies"}
    things["schedlab.gym"] = import_module("schedlab.gym")
    for name, thing in sorted(things.items(), key=lambda item: not inspect.isfunction(item[1])):
        yield from _entry(name, thing, 2)


def _entry(name: str, thing: Any, level: int) -> Iterator[str]:
    yield f"{'#' * level} {name}"
    if inspect.isfunction(thing):
        yield f"`{name.rpartition('.')[2]}{_signature(thing)}`"
    yield _text(inspect.getdoc(thing) or "")
    if inspect.ismodule(thing):
        for member in thing.__all__:
            yield from _entry(f"{name}.{member}", getattr(thing, member), level + 1)
    elif inspect.isclass(thing) and (rows := list(_members(thing))):
        yield _table(("Member", "Meaning"), rows)


def _members(kind: type) -> Iterator[tuple[str, str]]:
    owners = [owner for owner in kind.__mro__ if owner.__module__.partition(".")[0] in PACKAGES]
    for name in sorted({name for owner in owners for name in vars(owner) if not name.startswith(("_", "model_"))}):
        member = inspect.getattr_static(kind, name)
        function = getattr(member, "__func__", member)
        if inspect.isfunction(function):
            yield f"`{name}{_signature(function)}`", inspect.getdoc(getattr(kind, name)) or ""
        elif isinstance(member, property) or hasattr(member, "attrname"):
            yield f"`{name}`", inspect.getdoc(member) or ""


def _signature(function: Any) -> str:
    """The types are left to the editor, as they would be most of the page."""
    parameters = inspect.signature(function).parameters.values()
    shown = [each.replace(annotation=each.empty) for each in parameters if each.name not in ("self", "cls")]
    return str(inspect.Signature(shown))


def main() -> None:
    """Write the pages into docs/reference, below the current folder."""
    folder = Path("docs/reference")
    folder.mkdir(parents=True, exist_ok=True)
    pages = {"settings": settings_page, "commands": commands_page, "options": options_page, "python": python_page}
    for name, page in pages.items():
        text = "\n\n".join(filter(None, [*page(), _NOTICE]))
        (folder / f"{name}.md").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
