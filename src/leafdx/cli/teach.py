"""`leafdx teach` and `leafdx forget`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leafdx.cli.options import DataArgument, ModelOption, ModelOutput
from leafdx.cli.terminal import counted, note, progress_bar, say, say_sections, say_table
from leafdx.errors import ModelError, UsageError
from leafdx.files import refuse_overwrite

if TYPE_CHECKING:
    from leafdx.model import Model, TeachingReport


def teach(
    data: DataArgument,
    output: ModelOutput,
    model: ModelOption = "default",
    crop: Annotated[str | None, typer.Option(metavar="NAME", help="The crop of the labels that name none.")] = None,
    only: Annotated[bool, typer.Option("--only", help="Keep the taught classes alone.")] = False,
) -> None:
    """Learn new diseases or crops from a few photos of each."""
    from leafdx.model import load
    from leafdx.photos import load_dataset

    dataset = load_dataset(data)
    refuse_overwrite(output, [data, *filter(None, [dataset.table]), *(photo.file for photo in dataset.photos)])
    _check_output(output)
    classes: dict[str, list[Path]] = {}
    for photo in dataset.for_fitting():
        classes.setdefault(photo.label, []).append(photo.file)
    for line in dataset.notes:
        if not (crop and "--crop" in line):
            note(line)
    if held_back := len(dataset.photos) - sum(map(len, classes.values())):
        note(f"Left out {counted(held_back, 'photo')} of the test and validation splits.")
    base = load(model)
    base.encoder.start()
    with progress_bar("Teaching") as progress:
        taught = base.teach(classes, only=only, crop=crop, progress=progress)
    _save(taught, output, model)
    report = taught.report()
    _print_report(report)
    note(f"Wrote {output}, with {counted(len(taught.labels), 'class', 'classes')}. Use it with --model {output}")
    if report.unreadable:
        raise typer.Exit(1)


def forget(
    labels: Annotated[list[str], typer.Argument(metavar="LABEL...", help='Such as "Tomato: early blight".')],
    output: ModelOutput,
    model: ModelOption = "default",
) -> None:
    """Remove classes from a model."""
    from leafdx.model import load
    from leafdx.photos import display_name

    _check_output(output)
    base = load(model)
    rest = base.forget(labels)
    _save(rest, output, model)
    for label in dict.fromkeys([*base.labels, *base.head.lessons.labels]):
        if label not in (*rest.labels, *rest.head.lessons.labels):
            say(f"Forgot {display_name(label)}")
    note(f"Wrote {output}, with {counted(len(rest.labels), 'class', 'classes')}.")


def _check_output(output: Path) -> None:
    """Fail before the work."""
    from leafdx.model.model import SHIPPED

    if output.is_dir():
        raise UsageError(f"{output} is a folder. Name a file to write, such as my-crop.leafdx.")
    refuse_overwrite(output, SHIPPED.values())


def _save(new: Model, output: Path, base: str) -> None:
    """Keep a copy of any teaching that would be lost. One file as both --model and --output is no accident."""
    from leafdx.model import load

    if output.is_file() and not (Path(base).is_file() and output.samefile(base)):
        with suppress(ModelError):
            earlier = load(output)
            if not set(earlier.fingerprints.tolist()) <= set(new.fingerprints.tolist()):
                copy = output.with_name(f"{output.stem}-earlier-{earlier.identity[:6]}.leafdx")
                earlier.save(copy)
                note(f"{output} knew other photos, and is kept as {copy}. To add to a model, name it with --model.")
    new.save(output)


def _print_report(report: TeachingReport) -> None:
    from leafdx.photos import display_name

    rows = [
        (
            display_name(each.label),
            str(each.photos),
            "-" if each.accuracy is None else f"{each.accuracy:.0%}",
            display_name(each.confused_with) if each.confused_with else "-",
            each.advice or "Enough photos.",
        )
        for each in report.classes
    ]
    say_table(("Class", "Photos", "Accuracy", "Confused with", "Advice"), rows, numbers=(1, 2))
    say()
    say("Accuracy is leave-one-out: each photo is named by a model taught on the others. Photos of one leaf,")
    say("or from one sitting, flatter it. A class needs two photos, and a class to be told from, to have one.")
    doubled = (pair for each in report.classes for pair in each.doubled)
    findings = {
        "These look mislabelled:": [
            f"{photo} looks like {display_name(label)}" for each in report.classes for photo, label in each.mislabelled
        ],
        "These look doubled:": [f"{photo} and {twin}" for photo, twin in dict.fromkeys(doubled)],
        "These are unreadable, and were not taught:": [f"{photo}: {reason}" for photo, reason in report.unreadable],
        "Note:": list(report.hints),
    }
    say_sections(findings)
