"""Prints lines, tables and warnings, with users' text made safe for a terminal."""

import sys
from collections.abc import Iterable, Sequence


def line(words: str) -> None:
    """Print text as one line, even if it holds line breaks."""
    print(printable(words))


def text(lines: str) -> None:
    """Print text of one or more lines."""
    print("\n".join(map(printable, lines.split("\n"))))


def warn(warnings: Iterable[str]) -> None:
    """Print each warning on standard error."""
    for warning in warnings:
        print(printable(f"warning: {warning}"), file=sys.stderr)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (0,), wrap: bool = False
) -> None:
    """Print a table in which the columns numbered in `left` are aligned left. `wrap` fits it to the terminal."""
    # Importing Rich is slow, and output as JSON has no use for it.
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, heading in enumerate(headings):
        table.add_column(Text(heading), justify="left" if at in left else "right", no_wrap=at < len(headings) - 1)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # Figures are never cut to fit: a narrow terminal wraps the lines instead.
    console = Console(width=max(Console().width, 70) if wrap else 1000)
    with console.capture() as captured:
        console.print(table)
    print("\n" + "\n".join(line.rstrip() for line in captured.get().splitlines()))


def printable(text: str) -> str:
    """Return the text with its control codes escaped, as names from a trace must not steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
