"""Write to a person's terminal, where names stay text whatever they hold."""

import re
import sys
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

# Control characters, line separators, the marks that reorder text, and the undecodable bytes of a file name.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """`text` on one line, with anything that would steer the terminal spelled out."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def say(text: str = "") -> None:
    """Print a line of results."""
    print(plain(text))


def note(text: str) -> None:
    """Print a line that is not a result."""
    print(plain(text), file=sys.stderr)


def cells(text: str) -> int:
    """How many columns of a terminal `text` takes."""
    shown = (char for char in text if unicodedata.category(char) not in ("Mn", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(char) in ("W", "F")) for char in shown)


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]], numbers: Collection[int] = ()) -> None:
    """Print aligned columns, those in `numbers` to the right. Nothing is cut or wrapped."""
    lines = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cells, column)) for column in zip(*lines, strict=True)]
    for line in filter(any, lines):
        gaps = [" " * (width - cells(cell)) for cell, width in zip(line, widths, strict=True)]
        say("  ".join(gaps[i] + cell if i in numbers else cell + gaps[i] for i, cell in enumerate(line)).rstrip())


def say_sections(sections: Mapping[str, Sequence[str]]) -> None:
    """Print each title that has lines, with those indented below it."""
    for title, lines in sections.items():
        for line in ["", title, *(f"  {line}" for line in lines)] if lines else []:
            say(line)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


@contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Callable[[int, int | None], None]]:
    """Yield `report(done, total)`, which draws a bar on standard error if that is a terminal."""
    if not (shown and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
