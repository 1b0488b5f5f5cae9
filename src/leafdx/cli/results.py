"""How `evaluate` and `split` show their progress and their results."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leafdx.cli.terminal import note, progress_bar, say, say_table
from leafdx.errors import UsageError
from leafdx.files import StrPath, refuse_overwrite

if TYPE_CHECKING:
    from leafdx.evaluation.report.tables import Table

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]
ReportOption = Annotated[
    Path | None, typer.Option("--report", metavar="FILE.html", help="Also write a self-contained HTML report.")
]
SeedOption = Annotated[int, typer.Option("--seed", metavar="N", help="The same seed gives the same result.")]


def check_output(output: Path | None, inputs: Iterable[StrPath | None]) -> None:
    """Fail before the long run rather than after it."""
    if output:
        if output.is_dir():
            raise UsageError(f"{output} is a folder. Name a file to write.")
        refuse_overwrite(output, filter(None, inputs))


@contextmanager
def staged_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield `report(stage, done, total)`, which draws one bar for each stage in turn."""
    bars: dict[str, Callable[[int, int | None], None]] = {}
    with ExitStack() as stack:

        def report(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                stack.close()
                bars.clear()
                bars[stage] = stack.enter_context(progress_bar(stage))
            bars[stage](done, total)

        yield report


def show(results: Mapping[str, Any], subject: Path, as_json: bool, report: Path | None) -> None:
    """Print the results, write the report, and exit with 1 if some photo could not be read."""
    from leafdx.evaluation import compare, to_dict
    from leafdx.evaluation.report.tables import notes_of, tables_of, unreadable_in

    try:
        if as_json:
            several = {"models": results, "differences": compare(results)} if len(results) > 1 else None
            print(json.dumps(to_dict(several or next(iter(results.values()))), allow_nan=False))
        else:
            for table in tables_of(results):
                _print(table)
        for line in notes_of(results):
            (note if as_json else say)(f"Note: {line}")
        sys.stdout.flush()
    finally:
        # A closed pipe must not cost a long run its report.
        if report:
            from leafdx.evaluation.report.page import write_report

            write_report(report, results, subject.absolute().name)
            note(f"Wrote {report}")
    for file, why in (unreadable := unreadable_in(results)).items():
        note(f"Could not read {file}: {why}")
    if unreadable:
        raise typer.Exit(1)


def _print(table: Table) -> None:
    from leafdx.evaluation.report.tables import cell

    cells = [[cell(value, table.digits) for value in values] for values in table.rows]
    say(f"{table.title} ({table.model})" if table.model else table.title)
    say_table(table.columns, [[f"{text} ({span})" if span else text for text, span in row] for row in cells])
    if table.caption:
        say(table.caption)
    say()
