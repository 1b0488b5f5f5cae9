"""The work of `leafdx diagnose`. It must not import Typer, so that one photo is answered quickly."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import partial
from itertools import chain, islice
from pathlib import Path

from leafdx.cli.terminal import counted, note, progress_bar
from leafdx.errors import UsageError, needs_extra


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


def diagnose_paths(
    paths: list[Path],
    model: str = "default",
    crop: str | None = None,
    top: int = 3,
    plant: bool = False,
    explain: Path | None = None,
    form: Format | None = None,
    output: Path | None = None,
    resume: bool = False,
    ray: str | None = None,
) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from PIL import Image

    from leafdx.cli.destination import check_output, open_destination
    from leafdx.model import Diagnosis, load
    from leafdx.model.answer import Answerer
    from leafdx.photos import PhotoWalk

    suffix = output.suffix.lower() if output else ""
    form = form or {".csv": Format.csv, ".jsonl": Format.jsonl}.get(suffix, Format.table)
    if resume and (plant or not output or form is Format.table):
        raise UsageError("--resume needs --output FILE in the csv or jsonl format, and does not go with --plant.")
    if ray and (plant or explain):
        raise UsageError("--ray does not go with --plant or --explain.")
    if output:
        check_output(output, [*paths, model])
    loaded = load(model)
    answerer = Answerer(loaded.head, crop, top)
    crop, top = answerer.crop, min(top, len(loaded.labels))

    walk = PhotoWalk(paths)
    photos: Iterator[Path] = iter(walk)
    first = list(islice(photos, 200))
    if not first:
        raise UsageError(f"There are no photos in {', '.join(map(str, paths))} ({counted(walk.others, 'other file')}).")
    photos = chain(first, photos)
    with ThreadPoolExecutor(1) as pool:  # Pillow imports its decoders while the encoder opens.
        pool.submit(Image.preinit)
        loaded.encoder.start()
    run = partial(loaded.diagnose_many)
    if explain:
        from leafdx.jobs.heat_maps import HeatMaps

        heat_maps = HeatMaps(explain, paths)
        photos, run = (photo for photo in photos if not heat_maps.holds(photo)), partial(heat_maps.diagnose, loaded)
    if ray:
        with needs_extra("ray"):
            from leafdx.jobs.cluster import diagnose_on_ray
        run = partial(diagnose_on_ray, ray, loaded, warn=note)

    settings = {"model": loaded.identity, "crop": crop, "format": form, "top": top, "--plant": plant} if output else {}
    watched = len(first) > 1 and sys.stderr.isatty() and (bool(output) or not sys.stdout.isatty())
    total = sum(1 for _ in PhotoWalk(paths)) if watched else None
    with (
        open_destination(output, form, top, settings, resume, first) as destination,
        progress_bar("Diagnosing", watched) as progress,
    ):
        statuses = destination.earlier.copy()
        answers: Iterable[Diagnosis]
        if plant:
            leaves = list(photos)
            whole = loaded.diagnose_plant(leaves, crop, top, name=", ".join(map(str, paths)))
            destination.add(whole)
            answers = run(leaves, crop, top) if explain else whole.leaves
        else:
            answers = run((photo for photo in photos if not destination.claim(photo)), crop, top)
        for answer in answers:
            if not plant:
                destination.add(answer)
            elif answer.status == "error" and (output or form is not Format.table):
                note(f"{answer.photo}: {answer.reason}")
            statuses[answer.status] += 1
            progress(statuses.total(), total)
    _sum_up(statuses, destination.earlier.total(), walk.others, output)
    if statuses["error"]:
        raise SystemExit(1)


def _sum_up(statuses: Counter[str], earlier: int, others: int, output: Path | None) -> None:
    if statuses.total() > 1 or output:
        names = {"ok": "ok", "unsure": "unsure", "not_a_leaf": "not a leaf", "error": "not read"}
        parts = ", ".join(f"{statuses[status]:,} {name}" for status, name in names.items() if statuses[status])
        kept = f" ({earlier:,} from the earlier run)" if earlier else ""
        note(f"{counted(statuses.total(), 'photo')}{kept}: {parts}." + (f" Wrote {output}." if output else ""))
    if others:
        note(f"Passed over {counted(others, 'file that is not a photo', 'files that are not photos')}.")
