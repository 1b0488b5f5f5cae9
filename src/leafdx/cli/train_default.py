"""`leafdx train default` and `leafdx train compact`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from leafdx.cli import train_options as shared
from leafdx.cli.options import ModelOutput
from leafdx.errors import needs_extra
from leafdx.files import refuse_overwrite

if TYPE_CHECKING:
    from leafdx.model import Model

Steps = Annotated[int | None, Option(min=1, help="Training steps. [default: those of the shipped model]")]
Batch = Annotated[int | None, Option(min=2, help="Photos in a step. [default: those of the shipped model]")]
Credit = Annotated[list[str] | None, Option(metavar="TEXT", help="A source of photos, for the card. Can be repeated.")]
Licence = Annotated[str, Option(metavar="TEXT", help="The model's licence, for the card.")]


def train_default(
    data: shared.TrainingData,
    output: ModelOutput,
    without: shared.Without = None,
    steps: Steps = None,
    batch: Batch = None,
    seed: shared.Seed = 0,
    credit: Credit = None,
    licence: Licence = "",
    checkpoints: shared.Checkpoints = None,
    accelerator: shared.Accelerator = "auto",
    devices: shared.Devices = 1,
    nodes: shared.Nodes = 1,
    precision: shared.Precision = "auto",
) -> None:
    """Train lesion pooling on a frozen DINOv2-S, as for the shipped default model."""
    photos = shared.training_photos(data, without, output)
    run = shared.start_run(output, checkpoints, accelerator, devices, nodes, precision)
    with needs_extra("train"):
        from leafdx.training import default
    recipe = _given(default.DefaultRecipe(), steps=steps, batch=batch, seed=seed)
    shared.finish_run(_credited(default.train_default(photos, recipe, run), credit, licence), output, run)


def train_compact(
    data: shared.TrainingData,
    output: ModelOutput,
    without: shared.Without = None,
    steps: Steps = None,
    teacher: Annotated[str, Option(metavar="M", help="A default model that knows no other classes.")] = "default",
    batch: Batch = None,
    seed: shared.Seed = 0,
    credit: Credit = None,
    licence: Licence = "",
    checkpoints: shared.Checkpoints = None,
    accelerator: shared.Accelerator = "auto",
    devices: shared.Devices = 1,
    nodes: shared.Nodes = 1,
    precision: shared.Precision = "auto",
) -> None:
    """Distil a default encoder into a small CNN, as for the shipped compact model."""
    photos = shared.training_photos(data, without, output)
    run = shared.start_run(output, checkpoints, accelerator, devices, nodes, precision)
    with needs_extra("train"):
        from leafdx.model import load
        from leafdx.training import compact
    refuse_overwrite(output, [teacher])
    recipe = _given(compact.CompactRecipe(), steps=steps, batch=batch, seed=seed)
    model = compact.train_compact(photos, load(teacher), recipe, run)
    shared.finish_run(_credited(model, credit, licence), output, run)


def _given[Recipe](recipe: Recipe, **options: int | None) -> Recipe:
    return replace(recipe, **{name: value for name, value in options.items() if value is not None})  # type: ignore[type-var]


def _credited(model: Model | None, credit: list[str] | None, licence: str) -> Model | None:
    return model and replace(model, card=replace(model.card, data=(*model.card.data, *(credit or ())), licence=licence))
