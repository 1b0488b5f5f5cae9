"""The options of `leafdx diagnose`."""

from pathlib import Path
from typing import Annotated

import typer

from leafdx.cli.diagnosing import Format, diagnose_paths
from leafdx.cli.options import CropOption, ModelOption


def diagnose(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.", readable=False)],
    model: ModelOption = "default",
    crop: CropOption = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many guesses to give.")] = 3,
    plant: Annotated[bool, typer.Option("--plant", help="The photos are of one plant: give one answer.")] = False,
    explain: Annotated[Path | None, typer.Option(metavar="DIR", help="Save a heat map of each leaf here.")] = None,
    form: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="By default, what FILE's extension says, or a table."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the rows here.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the rows in FILE, and do the other photos.")] = False,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help='Run on this Ray cluster, or "local".')] = None,
) -> None:
    """Name the disease on each leaf photo."""
    diagnose_paths(paths, model, crop, top, plant, explain, form, output, resume, ray)
