"""What every `leafdx train` command shares: its options, how it reads DATA, and how it starts and ends."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leafdx.cli.terminal import counted, note
from leafdx.errors import DataError, UsageError, needs_extra
from leafdx.files import refuse_overwrite
from leafdx.photos import LabelledPhoto, label_key, load_dataset, matches

if TYPE_CHECKING:
    from leafdx.model import Model
    from leafdx.training.run import Run

TrainingData = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Folders of class folders, or CSVs with file and label columns.")
]
Without = Annotated[
    list[str] | None,
    typer.Option("--without", metavar="PATTERN", help="Leave these labels out, such as 'Tomato*'. Can be repeated."),
]
Seed = Annotated[int, typer.Option(min=0, help="Decides the starting weights, batches and augmentation.")]
Checkpoints = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where a run keeps its state, and resumes from. [default: FILE.checkpoints]"),
]
Accelerator = Annotated[str, typer.Option(metavar="auto|cpu|cuda|mps", help="auto takes a CUDA GPU if there is one.")]
Devices = Annotated[int, typer.Option(min=1, help="Processes on each node: one for each GPU, or any number on a CPU.")]
Nodes = Annotated[int, typer.Option(min=1, help="Machines. They must share the checkpoints folder.")]
Precision = Annotated[str, typer.Option(metavar="auto|fp32|bf16|fp16", help="auto mixes in bf16 where it is fast.")]


def training_photos(data: Sequence[Path], without: Sequence[str] | None, output: Path) -> list[LabelledPhoto]:
    """The `train` photos of every DATA, with one spelling for each label, less those that `--without` names."""
    photos: list[LabelledPhoto] = []
    spelling: dict[str, str] = {}
    for dataset in map(load_dataset, data):
        for line in dataset.notes:
            note(line)
        refuse_overwrite(output, [*filter(None, [dataset.table]), *(photo.file for photo in dataset.photos)])
        for photo in dataset.for_fitting():
            photos.append(replace(photo, label=spelling.setdefault(label_key(photo.label), photo.label)))
    for pattern in without or ():
        if not any(matches(label, [pattern]) for label in spelling.values()):
            raise UsageError(f"--without {pattern!r} matches no label. To name a whole crop, end it with *.")
    kept = {label for label in spelling.values() if not matches(label, without or ())}
    if not kept:
        raise DataError("--without leaves no class to train on.")
    return [photo for photo in photos if photo.label in kept]


def start_run(
    output: Path, checkpoints: Path | None, accelerator: str, devices: int, nodes: int, precision: str
) -> Run:
    """The run for these options. An output that cannot be written is refused now, and not after the training."""
    with needs_extra("train"):
        from leafdx.training.run import Run
    if output.is_dir():
        raise UsageError(f"{output} is a folder. Name a file to write.")
    output.parent.mkdir(parents=True, exist_ok=True)
    folder = checkpoints or output.with_name(f"{output.name}.checkpoints")
    return Run(folder, accelerator, devices, nodes, precision)


def finish_run(model: Model | None, output: Path, run: Run) -> None:
    """Save the model. Only the main process has one."""
    if model is not None:
        model.save(output)
        run.drop_photo_cache()
        note(f"Saved {output}, with {counted(len(model.labels), 'class', 'classes')}. Checkpoints: {run.folder}")
