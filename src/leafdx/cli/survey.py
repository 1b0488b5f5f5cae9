"""`leafdx survey`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leafdx.cli.options import CropOption, ModelOption
from leafdx.cli.terminal import counted, note, progress_bar, say, say_table
from leafdx.errors import DataError, UsageError
from leafdx.files import atomic_write

if TYPE_CHECKING:
    from leafdx.jobs.survey import Survey


def survey(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder with a subfolder for each plot.")],
    model: ModelOption = "default",
    crop: CropOption = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.csv", help="Write the counts as CSV.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a report, with maps and trends.")
    ] = None,
    geojson: Annotated[Path | None, typer.Option(metavar="FILE.geojson", help="Write each photo's position.")] = None,
) -> None:
    """Count how common each disease is in each plot."""
    from leafdx.cli.destination import check_output
    from leafdx.jobs.survey import Survey, observe_folder, to_csv, to_geojson, to_html
    from leafdx.model import load
    from leafdx.photos import find_photos

    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Name one with a subfolder of photos for each plot.")
    listing = find_photos(folder)
    if not listing.photos:
        raise DataError(f"There are no photos in {folder}.")
    targets = [path for path in (output, report, geojson) if path]
    if len({path.resolve() for path in targets}) < len(targets):
        raise UsageError("--output, --report and --geojson each need a file of their own.")
    for path in targets:
        check_output(path, [model, *listing.photos])
    loaded = load(model)
    loaded.encoder.start()
    observations = []
    with progress_bar("Surveying") as progress:
        for observation in observe_folder(loaded, folder, crop, listing.photos):
            observations.append(observation)
            progress(len(observations), len(listing.photos))
    found = Survey(observations)

    title = folder.resolve().name
    for target, write in ((output, to_csv), (geojson, to_geojson), (report, lambda it: to_html(it, title, crop))):
        if target:
            with atomic_write(target) as stream:
                stream.write(write(found).encode(errors="backslashreplace"))
            note(f"Wrote {target}")
    _print_survey(found)
    if listing.others:
        note(f"Passed over {counted(listing.others, 'other file')}.")
    if found.located and not geojson:
        note(f"GPS positions were found in {counted(len(found.located), 'photo')}. --geojson FILE writes them.")
    for seen in observations:
        if seen.status == "error":
            note(f"Could not read {seen.photo}: {seen.reason}")
    if found.total.outcomes["error"]:
        raise typer.Exit(1)


def _print_survey(found: Survey) -> None:
    from leafdx.jobs.survey.formats import ANY_DISEASE, APART
    from leafdx.photos import display_name

    plots = found.plots.items()
    counts = [(name, *(str(plot.outcomes[outcome]) for outcome in ("diseased", *APART))) for name, plot in plots]
    say_table(("Plot", "Diseased", "Healthy", "Unsure", "Not a leaf", "Unreadable"), counts, numbers=(1, 2, 3, 4, 5))
    rows = [
        (
            "" if label else name,
            display_name(label) if label else ANY_DISEASE,
            f"{share.count} of {share.judged}",
            f"{share.percent:.0f}%",
            f"{share.low:.0f} to {share.high:.0f}%",
        )
        for name, plot in plots
        for label in (None, *(label for label, _ in plot.diseases.most_common()))
        if (share := plot.incidence(label))
    ]
    if rows:
        say()
        say_table(("Plot", "Disease", "Photos", "Incidence", "95% interval"), rows, numbers=(2, 3, 4))
