"""Choose the rows that are still to run, say how long they will take, and run them."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import cast

import torch
from filelock import FileLock, Timeout

from leafdx.errors import UsageError
from leafdx.parallel import cores
from leafdx.training.reproduce.bench import Bench
from leafdx.training.reproduce.paper import Budget, Outcome, Paper, PaperName, Row
from leafdx.training.reproduce.results import Results


@dataclass(frozen=True)
class Job:
    row: Row
    seed: int


def load_paper(name: PaperName) -> Paper:
    return cast(Paper, import_module(f"leafdx.training.reproduce.{name}"))


def plan(paper: Paper, tables: Sequence[str] = (), rows: Sequence[str] = (), seeds: int = 1) -> list[Job]:
    """The named rows, then those of the named tables; with neither, all. No second seed runs before every first."""
    row_named = {row.name: row for row in paper.ROWS}
    table_numbered = {table.number: table for table in paper.TABLES}
    for kind, asked, known in (("table", tables, table_numbered), ("row", rows, row_named)):
        if unknown := [name for name in asked if name not in known]:
            raise UsageError(f"This paper has no {kind} {unknown[0]}. Choose among: {', '.join(known)}.")
    chosen = [table_numbered[number] for number in tables] if tables or rows else paper.TABLES
    names = dict.fromkeys([*rows, *(name for table in chosen for name in table.rows)])
    return [Job(row_named[name], seed) for seed in range(seeds) for name in names if not row_named[name].impossible]


def still_to_run(jobs: Iterable[Job], results: Results) -> list[Job]:
    return [job for job in jobs if job.seed not in results.seeds(job.row.name)]


def minutes_on_two_cores(paper: Paper, jobs: Iterable[Job], budget: Budget) -> float:
    pieces = {(name, job.seed): cost for job in jobs for name, cost in paper.minutes(job.row, budget).items()}
    return sum(pieces.values())


def run(
    paper: Paper,
    jobs: Iterable[Job],
    bench: Bench,
    results: Results,
    starting: Callable[[Job], object] = lambda job: None,
) -> Iterator[tuple[Job, Outcome]]:
    """Run each job that no other process has taken or finished, and record it at once."""
    for job in jobs:
        seeded = replace(bench, seed=job.seed)
        claim = seeded.path(f"{results.file.stem}-rows") / f"{job.row.name}.lock"
        claim.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(claim).acquire(blocking=False)
        except Timeout:
            continue
        with held:
            results.refresh()
            if not still_to_run([job], results):
                continue
            starting(job)
            start = time.monotonic()
            outcome = paper.measure(job.row, seeded)
            results.add(job.row.name, job.seed, outcome, (time.monotonic() - start) / 60, hardware(), bench.data)
        yield job, outcome


def hardware() -> str:
    processor = "1 CPU core" if cores() == 1 else f"{cores()} CPU cores"
    return f"{torch.cuda.get_device_name()} and {processor}" if torch.cuda.is_available() else processor
