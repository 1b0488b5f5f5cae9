"""One Markdown page for a paper at a budget: our figures beside the printed ones, the verdicts and the plots."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from leafdx.files import atomic_write
from leafdx.training.reproduce.bench import Bench
from leafdx.training.reproduce.paper import Exceeds, Paper, Row, Score, Table
from leafdx.training.reproduce.results import Results
from leafdx.training.reproduce.verdicts import NOT_RUN, judge

_SMOKE = "**These figures are meaningless.** The smoke budget only shows that every row runs."
_CELLS = (
    "A cell is our figure in percent ± half of its 95% interval, then the paper's in brackets. With one seed, the "
    "interval covers the choice of test photos and not the luck of training."
)
_RULE = (
    "A claim holds if each of its differences is clear of its 95% interval, and does not hold if any one is clearly "
    "the other way."
)


def write_report(paper: Paper, results: Results, bench: Bench) -> Path:
    """Write the page and its plots beside the CSV, and return the page's path."""
    page = results.file.with_name(f"{results.file.stem}-{results.budget}.md")
    rows = {row.name: row for row in paper.ROWS}
    source = f"[{results.file.name}]({results.file.name})" if results.lines else "no results yet"
    blocks = [
        f"# {paper.TITLE}",
        f"Written by `leafdx reproduce {results.file.stem} DATA --budget {results.budget}`, from {source}. {_CELLS}",
        *([_SMOKE] if results.budget == "smoke" else []),
        *_verdicts(paper, results),
        *(block for table in paper.TABLES for block in _table(table, rows, results)),
        f"## The `{results.budget}` budget, and how it differs from the paper",
        "\n".join(f"- {point}" for point in paper.protocol(results.budget)),
        *_sources(results),
        *_plots(paper, results, bench, page),
    ]
    with atomic_write(page) as stream:
        stream.write(("\n\n".join(blocks) + "\n").encode())
    return page


def _verdicts(paper: Paper, results: Results) -> Iterator[str]:
    lines = []
    for claim in paper.CLAIMS:
        verdict = judge(claim, results)
        evidence = "<br>".join(_evidence(*pair) for pair in verdict.differences.items())
        lines.append([claim.text, f"**{verdict.answer}**", evidence])
    yield from ("## Verdicts", _RULE, _grid(["Claim", "Verdict", "Differences, in points"], lines))


def _evidence(asked: Exceeds, found: Score | None) -> str:
    figure = f"{found.value:+.1f} ± {found.ci95:.1f}" if found else NOT_RUN
    allowed = f" (down to {-asked.slack:+g} will do)" if asked.slack else ""
    return f"{asked.high} minus {asked.low}, {asked.measure}: {figure}{allowed}"


def _table(table: Table, rows: Mapping[str, Row], results: Results) -> Iterator[str]:
    shown = [rows[name] for name in table.rows]
    yield f"## Table {table.number}: {table.title}" if table.number.isdigit() else f"## {table.title}"
    if table.note:
        yield table.note
    lines = [
        [
            f"`{row.name}`",
            row.title,
            str(len(results.seeds(row.name))),
            *(_cell(row, measure, results) for measure in table.measures),
        ]
        for row in shown
    ]
    yield _grid(["Row", "Experiment", "Seeds", *table.measures], lines)
    for reason in dict.fromkeys(row.impossible for row in shown if row.impossible):
        yield f"{', '.join(row.name for row in shown if row.impossible == reason)} cannot be rerun. {reason}"


def _cell(row: Row, measure: str, results: Results) -> str:
    if score := results.score(row.name, measure):
        ours = f"{score.value:.1f}" + (f"\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{score.ci95:.1f}" if score.ci95 else "")
    else:
        ours = "cannot be rerun" if row.impossible else NOT_RUN
    return f"{ours} ({row.printed[measure]:.1f})" if measure in row.printed else ours


def _sources(results: Results) -> Iterator[str]:
    rows: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for line in results.lines:
        rows[line.hardware, line.data][line.row] = None
    if rows:
        lines = [[_as_text(cell) for cell in (*source, ", ".join(names))] for source, names in rows.items()]
        yield from ("## Where the figures come from", _grid(["Hardware", "DATA", "Rows"], lines))


def _plots(paper: Paper, results: Results, bench: Bench, page: Path) -> Iterator[str]:
    shown = []
    for stem, caption, plot in paper.plots(results, bench):
        file = page.with_name(f"{page.stem}-{stem}.png")
        if plot:
            with atomic_write(file) as stream:
                plot.savefig(stream, format="png", bbox_inches="tight")
        if file.exists():
            shown.append(f"![{stem}]({file.name})\n\n{caption}")
    if shown:
        yield from ("## Figures", *shown)


def _grid(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *lines))


def _as_text(cell: str) -> str:
    """The CSV may come from anyone, so what it holds is never taken for markup."""
    return re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", " ".join(cell.split()))
