"""Rerun Lin et al. 2022: the budgets, and how one row is trained and scored."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from leafdx.evaluation.few_shot import EmbeddingCache, fewshot
from leafdx.jobs.intervals import Z95
from leafdx.model import Model, load
from leafdx.photos import LabelledPhoto, read_photo
from leafdx.training import frequency_figures as figures
from leafdx.training.bank import PhotoBank
from leafdx.training.frequency_recipe import FrequencyRecipe
from leafdx.training.frequency_settings import source_photos
from leafdx.training.frequency_stages import head_recipe, train_stages
from leafdx.training.reproduce.bench import Bench
from leafdx.training.reproduce.frequency_rows import CLAIMS, EARLY_ACCURACY, ROWS, SHOTS, TABLES, Experiment
from leafdx.training.reproduce.frequency_scoring import embedded
from leafdx.training.reproduce.paper import Budget, Outcome, Score
from leafdx.training.reproduce.results import Results
from leafdx.training.run import Run
from leafdx.training.sampling import at_most

__all__ = ["CLAIMS", "ROWS", "TABLES", "TITLE", "measure", "minutes", "plots", "protocol"]

TITLE = "Few-shot learning in the frequency domain (Lin et al. 2022), rerun"

_PLANTVILLAGE_SIDE = 256
_CURVES_OF = ("e5", "e7")
_FEATURES_OF = ("e6", "e8")


@dataclass(frozen=True)
class Allowance:
    """The recipe for blocks of 8, the most photos of a class on each side, and the episodes that are scored."""

    recipe: FrequencyRecipe
    most_photos: int | None
    episodes: int
    short_share: float = 1.0  # of the steps and episodes, for the rows that are short


BUDGETS: dict[Budget, Allowance] = {
    "smoke": Allowance(
        FrequencyRecipe(size=128, width=4, selection_steps=2, steps=2, batch=8, episodes=1, ways=2, shots=1, queries=2),
        most_photos=10,
        episodes=4,
    ),
    "cpu": Allowance(
        FrequencyRecipe(width=32, batch=64, selection_steps=300, steps=1500, episodes=50), None, 600, short_share=0.4
    ),
    # 100 passes over 28 classes of 1,000 photos, then meta-baseline's 20 epochs of 200 batches.
    "paper": Allowance(
        FrequencyRecipe(size=640, augmentation="paper", selection_steps=21_875, steps=21_875, episodes=4000), None, 2000
    ),
}

# On two cores with bf16: seconds a photo for ResNet12 at width 64 on 32 x 32 maps, and more for each input channel.
_SECONDS_A_PHOTO, _SECONDS_A_CHANNEL = 0.0055, 0.00002
_SECONDS_A_PIXEL = 2e-8  # to cut a view and take its DCT


def protocol(budget: Budget) -> Sequence[str]:
    allowed = BUDGETS[budget]
    recipe, side = allowed.recipe, allowed.recipe.size // 8
    augmentation = {
        "full": "Both domains get the same random crops, flips and quarter turns. The paper crops and flips s alone.",
        "paper": "As in the paper, s gets random crops and flips, and f a centre crop. Its photos were also augmented "
        "beforehand, and ours are not.",
    }
    return [
        f"ResNet12, {recipe.width} channels wide at first, starts from scratch on maps of {side} x {side}: f sees "
        f"{recipe.size} px in blocks of 8, and s the same view at {side} px. The paper gives no size or schedule; "
        "meta-baseline, which it builds on, has 80 x 80.",
        f"Selection takes {recipe.selection_steps:,} steps and pre-training {recipe.steps:,}, of {recipe.batch} photos "
        f"with the classes drawn equally often. Then come {recipe.episodes:,} episodes ({recipe.ways}-way, "
        f"{recipe.shots}-shot), with the statistics of batch norm held still. The last weights are scored.",
        f"The short schedule has {allowed.short_share:.0%} of those pre-training steps and episodes.",
        augmentation[recipe.augmentation],
        f"Each figure is the mean of {allowed.episodes:,} 5-way episodes with 15 queries a class. Support comes from "
        "train and queries from test, so no leaf is on both sides. The paper lets a leaf, and augmented copies of one "
        "photo, stand on both, which is easier.",
        "The source classes are those of the paper's 28 that DATA has.",
        "Channels are numbered in zig-zag order and learned afresh, so they are not the paper's printed sets.",
        "Centralisation subtracts each vector's own mean, so that no answer depends on the other queries.",
    ]


def recipe_of(row: Experiment, budget: Budget, seed: int = 0) -> FrequencyRecipe:
    """As in the paper, a larger block gets a larger view, so that the maps keep their size."""
    usual = BUDGETS[budget].recipe
    size = usual.size // usual.block_size * row.changes.get("block_size", usual.block_size)
    share = BUDGETS[budget].short_share if row.short else 1
    return replace(
        usual,
        size=size,
        photo_size=min(size, _PLANTVILLAGE_SIDE),
        steps=round(share * usual.steps),
        episodes=round(share * usual.episodes),
        validation=0.0,
        seed=seed,
        **row.changes,
    )


def minutes(row: Experiment, budget: Budget) -> dict[str, float]:
    scoring = {f"scoring {row.name}": 0.05 if budget == "smoke" else 3.0 if row.model else 0.7}
    if row.model:
        return scoring
    recipe = recipe_of(row, budget)
    every = 3 * recipe.block_size**2
    scale = (recipe.size / recipe.block_size / 32) ** 2 * (recipe.width / 64) ** 2

    def cost(photos: int, channels: int) -> float:
        network = (_SECONDS_A_PHOTO + channels * _SECONDS_A_CHANNEL) * scale
        return photos * (network + recipe.size**2 * _SECONDS_A_PIXEL) / 60

    episode = recipe.ways * (recipe.shots + recipe.queries) * len(recipe.domains)
    pieces = {f"episodes {row.setting} {recipe}": cost(recipe.episodes * episode, recipe.top)}
    photos, inputs = recipe.steps * recipe.batch, (row.setting, recipe.block_size)
    if "s" in recipe.domains:
        pieces[f"s {inputs} {photos} {recipe.full_resolution}"] = cost(photos, every if recipe.full_resolution else 3)
    if "f" in recipe.domains:
        channels = {"all": every, "luma": every // 3}.get(str(recipe.channels), recipe.top)
        pieces[f"f {inputs} {photos} {recipe.channels} {recipe.top} {recipe.among}"] = cost(photos, channels)
        if recipe.channels == "learned":
            pieces[f"selection {inputs}"] = cost(recipe.selection_steps * recipe.batch, every)
    return pieces | scoring


def measure(row: Experiment, bench: Bench) -> Outcome:
    most, run = BUDGETS[bench.budget].most_photos, Run(bench.folder)
    fitting = [replace(photo, split="train") for photo in at_most(bench.fitting, most)]
    scoring = [replace(photo, split="test") for photo in at_most(bench.scoring, most)]
    source = source_photos(fitting, row.setting)
    known = {photo.label for photo in source}
    targets = [photo for photo in (*fitting, *scoring) if photo.label not in known]
    if row.model:
        return Outcome(_few_shot_scores(load(row.model), {}, targets, row, bench))

    recipe = recipe_of(row, bench.budget, bench.seed)
    trained = train_stages(_bank(tuple(source), recipe.reading_size, run.photo_cache), recipe, run)
    bank = _bank(tuple(targets), recipe.reading_size, run.photo_cache)
    model, cache = embedded(trained.encoder, head_recipe(recipe), bank, run.device)
    pretraining = trained.curves[f"pretraining-{recipe.domains[-1]}"]
    scores = _few_shot_scores(model, cache, targets, row, bench) | {EARLY_ACCURACY: _early(pretraining, recipe.batch)}
    details: dict[str, object] = {"channels": trained.channels} if trained.importance else {}
    if row.name in _CURVES_OF:
        details["curve"] = {"step": pretraining["step"], "loss": [round(loss, 5) for loss in pretraining["loss"]]}
    if row.name in _FEATURES_OF:
        details["embedding"] = [round(float(value), 4) for value in next(iter(cache.values()))]
    return Outcome(scores, details)


def plots(results: Results, bench: Bench) -> Iterator[tuple[str, str, Figure]]:
    def found(names: Sequence[str], key: str) -> dict[str, Any]:
        details = {row.title: results.details(row.name) or {} for row in ROWS if row.name in names}
        return {title: each[key] for title, each in details.items() if key in each}

    if channels := found(("e4", "e8", "e12"), "channels"):
        grids = {title: figures.Channels(8, chosen) for title, chosen in channels.items()}
        yield "channels", "The learned channels, by their zig-zag numbers.", figures.channel_grids(grids)
    if embeddings := found(_FEATURES_OF, "embedding"):
        yield "calibration", "One target leaf's features after each step.", figures.calibration_steps(embeddings)
        title, embedding = list(embeddings.items())[-1]
        yield "beta", f"The same features of {title}, for each beta.", figures.betas(embedding)
    if curves := found(_CURVES_OF, "curve"):
        yield "loss", "The loss of pre-training.", figures.loss_curves(curves)
    if chosen := (results.details("e8") or {}).get("channels"):
        leaf = read_photo(bench.leaf or bench.scoring[0].file, _PLANTVILLAGE_SIDE).pixels
        views = figures.channel_views(leaf, figures.Channels(8, chosen), BUDGETS[bench.budget].recipe.size)
        yield "views", "What each of e8's channels sees in one leaf.", views


# The next row mostly needs the same source and target photos, and moving them to a GPU takes seconds.
@lru_cache(maxsize=2)
def _bank(photos: tuple[LabelledPhoto, ...], size: int, folder: Path) -> PhotoBank:
    return PhotoBank(photos, size, folder)


def _few_shot_scores(
    model: Model, cache: EmbeddingCache, photos: Sequence[LabelledPhoto], row: Experiment, bench: Bench
) -> dict[str, Score]:
    columns = max(len(table.measures) for table in TABLES if row.name in table.rows)
    if row.episodes != "split":
        photos = [replace(photo, split=None) for photo in photos]
    episodes, leaky = BUDGETS[bench.budget].episodes, row.episodes == "leaky"
    found = fewshot(model, photos, shots=SHOTS[:columns], episodes=episodes, seed=bench.seed, leaky=leaky, cache=cache)
    return {f"{shots}-shot": Score(score.mean, score.ci95) for shots, score in found.shots.items()}


def _early(curve: dict[str, list[float]], batch: int) -> Score:
    points = math.ceil(len(curve["step"]) / 4)
    mean = fmean(curve["accuracy"][:points])
    return Score(mean, Z95 * math.sqrt(mean * (100 - mean) / (curve["step"][points - 1] * batch)))
