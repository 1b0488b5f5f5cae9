"""Where the rows of `leafdx diagnose` go, and in which format."""

import os
import shutil
import stat
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from leafdx.cli.table import Table
from leafdx.cli.terminal import say
from leafdx.errors import DataError, UsageError
from leafdx.files import atomic_write, refuse_overwrite
from leafdx.jobs.rows import CsvRows, JsonRows, Rows
from leafdx.model import Diagnosis
from leafdx.photos import EXTENSIONS, read_table


@dataclass(frozen=True)
class Destination:
    """`claim` says whether a photo was answered by an earlier run, whose statuses `earlier` counts."""

    add: Callable[[Diagnosis], object]
    claim: Callable[[Path], bool] = lambda photo: False
    earlier: Counter[str] = field(default_factory=Counter)


def check_output(output: Path, inputs: Sequence[Path | str]) -> None:
    """Refuse an output that is, or could be, one of the user's photos, models or tables of labels."""
    if output.is_dir():
        raise UsageError(f"{output} is a folder. Name a file to write.")
    refuse_overwrite(output, inputs)
    if output.resolve().suffix.lower() in (*EXTENSIONS, ".leafdx"):
        raise UsageError(f"{output} is named like a photo or a model, and would be overwritten. Choose another output.")
    if output.name.lower() == "photos.csv" and output.is_file():
        with suppress(DataError):
            read_table(output, ("file", "label"))
            raise UsageError(f"{output} holds a dataset's labels, and would be overwritten. Choose another output.")


@contextmanager
def open_destination(
    output: Path | None, form: str, top: int, settings: Mapping[str, object], resume: bool, names: Iterable[object]
) -> Iterator[Destination]:
    """`names` are those of the first few photos, to which a table is fitted."""
    rows: Rows = CsvRows(top) if form == "csv" else JsonRows()
    if form == "table" and output:
        table = Table.fitting(names, None)
        with atomic_write(output) as stream:
            stream.write(table.header().encode())
            yield Destination(lambda diagnosis: stream.write(table.row(diagnosis).encode()))
    elif form == "table":
        table = Table.fitting(names, shutil.get_terminal_size().columns if _shows_colour() else None)
        print(table.header(), end="", flush=True)
        yield Destination(lambda diagnosis: print(table.row(diagnosis), end="", flush=True))
    elif not output:
        _print(rows.header(for_file=_is_redirected_to_file()))
        yield Destination(lambda diagnosis: _print(rows.row(diagnosis)))
    elif output.exists() and not output.is_file():
        with output.open("wb") as device:
            device.write(rows.header(for_file=False))
            yield Destination(lambda diagnosis: device.write(rows.row(diagnosis)))
    else:
        from leafdx.jobs.resume import open_results

        with open_results(output, rows, settings, resume) as results:
            yield Destination(results.add, results.claim, results.earlier)


def _shows_colour() -> bool:
    old_console = os.name == "nt" and "WT_SESSION" not in os.environ  # It would print the escape codes.
    return sys.stdout.isatty() and not old_console and not os.environ.get("NO_COLOR")


def _print(row: bytes) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(row)
        sys.stdout.buffer.flush()
    elif row:
        say(row.decode().rstrip("\r\n"))


def _is_redirected_to_file() -> bool:
    try:
        status = os.fstat(sys.stdout.fileno())
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and not status.st_size
