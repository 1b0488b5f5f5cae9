"""Rerun Li et al. 2023: the budgets, and how one row is trained and scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from matplotlib.figure import Figure

from leafdx.evaluation.corruption import corruptions
from leafdx.evaluation.degraded import SIZE, interleaved
from leafdx.evaluation.estimates import Estimate
from leafdx.model import load
from leafdx.photos import LabelledPhoto, read_photo
from leafdx.training import mlfanet_figures
from leafdx.training.baseline import BaselineRecipe
from leafdx.training.mlfanet import MLFANetRecipe, nine_tomato_classes
from leafdx.training.reproduce import mlfanet_plots
from leafdx.training.reproduce.bench import Bench
from leafdx.training.reproduce.mlfanet_rows import CLAIMS, CUTOFFS, ROWS, TABLE_6_CUTOFFS, TABLES, Experiment, Scale
from leafdx.training.reproduce.mlfanet_scoring import Examination
from leafdx.training.reproduce.paper import Budget, Outcome, Score
from leafdx.training.reproduce.results import Results
from leafdx.training.run import Run
from leafdx.training.sampling import at_most
from leafdx.training.supervised import Schedule, fit_classifier, trained_classifier

__all__ = ["CLAIMS", "ROWS", "TABLES", "TITLE", "measure", "minutes", "plots", "protocol"]

TITLE = "MLFAnet (Li et al. 2023), rerun"


@dataclass(frozen=True)
class Allowance:
    """A schedule for each scale of row, the most photos of a class, and the photos under each kind and severity."""

    schedules: dict[Scale, Schedule]
    train_photos: int | None
    test_photos: int
    corrupted_photos: int


_SMOKE = Schedule(size=32, epochs=2, epoch_steps=1, batch=4)
_CPU = Schedule(epoch_steps=100, validation=0.1)
BUDGETS: dict[Budget, Allowance] = {
    "smoke": Allowance({"compared": _SMOKE, "full": replace(_SMOKE, size=64), "depth": _SMOKE}, 8, 2, 1),
    "cpu": Allowance(
        {
            "compared": replace(_CPU, size=128, epochs=24),
            "full": replace(_CPU, epochs=12),
            "depth": replace(_CPU, size=64, epochs=4, epoch_steps=200),
        },
        None,
        100,
        60,
    ),
    "paper": Allowance({"compared": Schedule(), "full": Schedule(), "depth": Schedule()}, None, 100, 900),
}

# Seconds for a step of 32 photos on two cores with bf16: a fixed part, and a part at 224 px that scales with area.
_STEP_SECONDS = {
    "MLFAnet": (0.05, 0.27),
    "ResNet-18": (0.05, 0.8),
    "ResNet-34": (0.1, 1.3),
    "ResNet-50": (0.15, 2.4),
    "ResNet-101": (0.3, 3.7),
    "ResNet-152": (0.45, 5.2),
    "VGG-11": (0.25, 4.0),
    "VGG-13": (0.25, 5.5),
    "VGG-16": (0.25, 6.5),
    "VGG-19": (0.25, 7.5),
    "DenseNet-121": (0.05, 2.9),
    "EfficientNet-b3": (0.05, 3.8),
    "ShuffleNet-v2": (0.02, 0.45),
    "MobileNet-v3": (0.02, 1.1),
}
_PAPER_EPOCH_STEPS = 300


def protocol(budget: Budget) -> Sequence[str]:
    allowed = BUDGETS[budget]
    places = {
        "compared": "Tables 4 and 5, the gap, the reconstructions and the ablations",
        "full": "The `full-` rows",
        "depth": "Table 3",
    }
    return [
        *(f"{places[scale]}: {_described(schedule)}." for scale, schedule in allowed.schedules.items()),
        "The paper trains every network at 224 px for 100 passes over 12,468 photos, in batches of 32.",
        "The paper splits PlantVillage at random, so most test leaves are also training leaves. Here no leaf is on "
        f"both sides, which is harder. At most {allowed.test_photos} photos a class are scored.",
        "The paper names no optimiser, rate or augmentation. Every network here starts from scratch with AdamW at "
        f"{_CPU.learning_rate:g}, a short warm-up and an exponential decay to {_CPU.decay:.0%} of that. Classes are "
        "drawn equally often, with random crops, flips and quarter turns, and never corrupted. The epoch that is best "
        "on leaves held out of `train` is kept.",
        "MLFA's first dense layer gets a lower rate, scaled by its inputs. The full one shuts most hidden units.",
        f"The paper gives no severity. Each of the 15 kinds is tried at all 5, on up to {allowed.corrupted_photos} "
        "photos a severity, the same for every network.",
        "Photos are corrupted and rebuilt at 224 px. A smaller network then gets them resized, which softens noise and "
        "blur, so its figures compare with its own table and not with the paper's.",
        "The VGGs have batch norm, and a first dense layer that fits their last map. ShuffleNet-v2 is the 1.0x, and "
        "MobileNet-v3 the large one.",
    ]


def _described(schedule: Schedule) -> str:
    length = f"{schedule.epoch_steps} steps" if schedule.epoch_steps else "one pass"
    return f"{schedule.size} px, {schedule.epochs} epochs of {length}, in batches of {schedule.batch}"


def minutes(row: Experiment, budget: Budget) -> dict[str, float]:
    allowed = BUDGETS[budget]
    if row.design is None:
        return {"default": 0.2 + allowed.corrupted_photos / 25}
    schedule = allowed.schedules[row.scale]
    fixed, at_224 = _STEP_SECONDS[row.design.network if isinstance(row.design, BaselineRecipe) else "MLFAnet"]
    step = fixed + at_224 * (schedule.size / SIZE) ** 2 * schedule.batch / 32
    training = step * schedule.epochs * (schedule.epoch_steps or _PAPER_EPOCH_STEPS) / 60
    return {"test sets": 0.2 + allowed.corrupted_photos / 60, repr((row.design, schedule)): 0.05 + 1.1 * training}


def measure(row: Experiment, bench: Bench) -> Outcome:
    allowed = BUDGETS[bench.budget]
    scoring = interleaved(at_most(nine_tomato_classes(bench.scoring), allowed.test_photos), seed=0)
    if row.design is None:
        return _outcome(_default_model(scoring, allowed.corrupted_photos, bench.seed))
    classifier = fit_classifier(row.design, *_training(row.scale, bench))
    examination = Examination(classifier, scoring, bench, Run(bench.folder))
    figures = {"clean": examination.clean()}
    if row.scale != "depth":
        figures |= examination.corrupted(allowed.corrupted_photos)
    lows = sorted({*CUTOFFS, *TABLE_6_CUTOFFS}) if row.scale == "full" else CUTOFFS
    for band, cutoffs in (("low", lows), ("high", CUTOFFS)):
        for cutoff in cutoffs:
            figures |= examination.rebuilt(band, cutoff)
    curves = {name: [round(value, 3) for value in values] for name, values in classifier.curves.items()}
    details = {"curves": curves, "labels": classifier.labels, "confusion": examination.confusion()}
    return replace(_outcome(figures), details=details if bench.seed == 0 else {})


def plots(results: Results, bench: Bench) -> Iterator[tuple[str, str, Figure | None]]:
    yield from mlfanet_plots.of_results(results)
    leaf = read_photo(bench.leaf or nine_tomato_classes(bench.scoring)[0].file, SIZE).pixels
    yield "corruptions", "The 15 corruptions, at severity 3.", mlfanet_figures.corruptions(leaf)
    yield "reconstructions", "A leaf from its low and its high frequencies.", mlfanet_figures.reconstructions(leaf)
    yield (
        "spectra",
        "The DCT gathers the low frequencies in one corner, the DFT in four.",
        mlfanet_figures.spectra(leaf),
    )
    for row in ROWS:
        if row.design == MLFANetRecipe() and results.seeds(row.name):
            found = trained_classifier(MLFANetRecipe(), *_training(row.scale, bench))
            caption = f"The weight that the MLFA of `{row.name}` gives each patch, averaged over the channels."
            plot = mlfanet_figures.patch_weights(found.backbone, leaf) if found else None
            yield f"weights-{row.scale}", caption, plot


def _training(scale: Scale, bench: Bench) -> tuple[list[LabelledPhoto], Schedule, Run]:
    allowed = BUDGETS[bench.budget]
    schedule = replace(allowed.schedules[scale], seed=bench.seed)
    return at_most(nine_tomato_classes(bench.fitting), allowed.train_photos), schedule, Run(bench.folder)


def _default_model(photos: Sequence[LabelledPhoto], sample: int, seed: int) -> dict[str, Estimate]:
    found = corruptions(load(), photos, sample=sample, extra=False, seed=seed, crop="tomato")
    return {
        "clean": found.clean,
        "corrupted": found.corrupted,
        "gap": found.gap,
        **found.groups,
        **{f"severity {severity}": figure for severity, figure in found.severities.items()},
        **{kind: score.mean for kind, score in found.kinds.items()},
    }


def _outcome(figures: dict[str, Estimate]) -> Outcome:
    return Outcome({name: Score(float(figure), (figure.high - figure.low) / 2) for name, figure in figures.items()})
