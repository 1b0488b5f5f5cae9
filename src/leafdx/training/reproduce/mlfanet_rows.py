"""The experiments of Li et al. 2023, with the figures that it prints, and its claims."""

from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from leafdx.evaluation.imagenet_c import GROUPS, KINDS, SEVERITIES
from leafdx.training.baseline import BaselineRecipe
from leafdx.training.mlfanet import MLFANetRecipe
from leafdx.training.reproduce.paper import Claim, Exceeds, Row, Table

Scale = Literal["compared", "full", "depth"]

CUTOFFS = (28, 14, 7)
TABLE_6_CUTOFFS = (98, 84, 70, 56, 42, 28)
OTHER_P = (1, 3, 7, 9)


@dataclass(frozen=True, kw_only=True)
class Experiment(Row):
    """`scale` picks the budget's size and schedule. With no `design`, the row scores the default model."""

    design: MLFANetRecipe | BaselineRecipe | None
    scale: Scale


def _with_means(*groups: str) -> list[str]:
    return [measure for group in groups for measure in (*GROUPS[group], group)]


_TABLE_3 = ["clean", *(f"{figure} {cutoff}" for cutoff in CUTOFFS for figure in ("LFR", "HFR", "gap"))]
_TABLE_4 = ["clean", *_with_means("noise", "blur")]
_TABLE_5 = _with_means("weather", "digital")
_TABLE_6 = [f"LFR {cutoff}" for cutoff in TABLE_6_CUTOFFS]

_PRINTED_3 = {
    "ResNet-18": (98.7, 87.2, 11.1, 11.5, 66.8, 11.1, 31.9, 52.9, 11.0, 45.8),
    "ResNet-34": (98.6, 85.8, 11.4, 12.8, 64.4, 14.7, 34.2, 51.7, 14.8, 46.9),
    "ResNet-50": (99.0, 86.0, 11.6, 13.0, 63.1, 5.9, 35.9, 50.2, 9.8, 48.8),
    "ResNet-101": (99.2, 83.9, 12.2, 15.3, 61.2, 14.3, 38.0, 50.1, 11.6, 49.1),
    "ResNet-152": (99.4, 82.4, 5.2, 17.0, 60.4, 10.1, 39.0, 49.8, 12.6, 49.6),
    "VGG-11": (96.7, 82.5, 12.4, 14.2, 59.2, 11.7, 37.5, 48.1, 11.1, 48.6),
    "VGG-13": (96.4, 74.6, 11.1, 21.7, 55.6, 9.1, 40.7, 47.4, 12.9, 49.0),
    "VGG-16": (97.2, 77.4, 19.0, 19.8, 58.1, 17.8, 39.1, 47.7, 18.3, 49.5),
    "VGG-19": (97.2, 75.6, 14.0, 21.6, 56.7, 13.3, 40.5, 47.3, 14.7, 49.9),
}
_PRINTED_4 = {
    "MLFAnet": (99.4, 96.4, 93.0, 92.4, 93.9, 91.3, 98.4, 98.3, 96.2, 96.0),
    "ResNet-50": (99.0, 67.6, 56.4, 36.3, 53.4, 59.2, 82.0, 83.1, 73.1, 74.4),
    "DenseNet-121": (99.6, 84.2, 75.0, 68.1, 75.8, 84.8, 91.1, 94.9, 89.6, 90.1),
    "EfficientNet-b3": (99.9, 61.4, 50.8, 39.9, 50.7, 81.3, 94.8, 95.8, 92.1, 91.0),
    "ShuffleNet-v2": (99.0, 73.2, 65.0, 53.3, 63.8, 87.3, 94.9, 95.7, 93.2, 92.8),
    "MobileNet-v3": (99.4, 65.0, 58.8, 44.3, 56.0, 78.2, 95.2, 96.6, 89.9, 90.0),
}
_PRINTED_5 = {
    "MLFAnet": (92.9, 33.1, 56.9, 74.7, 60.7, 39.8, 98.6, 98.8, 99.0, 84.0),
    "ResNet-50": (95.6, 30.1, 49.3, 64.7, 59.9, 34.6, 94.0, 91.8, 96.4, 79.2),
    "DenseNet-121": (88.9, 17.8, 39.7, 66.7, 53.3, 27.2, 96.6, 94.4, 96.8, 78.6),
    "EfficientNet-b3": (94.8, 32.8, 60.2, 85.3, 68.3, 39.8, 97.4, 89.4, 94.7, 80.3),
    "ShuffleNet-v2": (88.9, 19.9, 44.4, 73.4, 56.7, 39.0, 95.2, 96.8, 97.5, 82.1),
    "MobileNet-v3": (95.3, 32.7, 59.3, 79.2, 66.6, 39.2, 96.9, 94.0, 97.1, 81.8),
}
_PRINTED_6 = dict(zip(_TABLE_6, (95.9, 95.9, 95.6, 94.3, 92.1, 85.9), strict=True))


def _of_tables_4_and_5(network: str, scale: Scale = "compared") -> Experiment:
    printed = dict(zip(_TABLE_4 + _TABLE_5, _PRINTED_4[network] + _PRINTED_5[network], strict=True))
    corrupted = fmean(printed[kind] for kind in KINDS)
    return Experiment(
        name=("full-" if scale == "full" else "") + network.lower(),
        title=network,
        printed=printed | {"corrupted": corrupted, "gap": printed["clean"] - corrupted},
        design=MLFANetRecipe() if network == "MLFAnet" else BaselineRecipe(network),
        scale=scale,
    )


_PLAIN = "Bottleneck for MLFA"
HEADLINE = [_of_tables_4_and_5(network) for network in _PRINTED_4]
_ABLATIONS = [
    Experiment(name="plain", title=_PLAIN, design=MLFANetRecipe("plain"), scale="compared"),
    Experiment(name="se", title="SE for MLFA", design=MLFANetRecipe("se"), scale="compared"),
    *(Experiment(name=f"p{p}", title=f"P = {p}", design=MLFANetRecipe("mlfa", p), scale="compared") for p in OTHER_P),
]
_FULL_SIZE = [
    _of_tables_4_and_5("MLFAnet", "full"),
    Experiment(name="full-plain", title=_PLAIN, printed=_PRINTED_6, design=MLFANetRecipe("plain"), scale="full"),
    _of_tables_4_and_5("ShuffleNet-v2", "full"),
]
_DEPTHS = [
    Experiment(
        name=f"depth-{network.lower()}",
        title=network,
        printed=dict(zip(_TABLE_3, figures, strict=True)),
        design=BaselineRecipe(network),
        scale="depth",
    )
    for network, figures in _PRINTED_3.items()
]
_DEFAULT = Experiment(name="default", title="leafdx's default model", design=None, scale="full")

ROWS = [*HEADLINE, *_ABLATIONS, *_FULL_SIZE, *_DEPTHS, _DEFAULT]


def _names(*rows: Row) -> list[str]:
    return [row.name for row in rows]


_OVERALL = ["clean", "corrupted", "gap"]
_BANDS = [f"{band} {cutoff}" for band in ("LFR", "HFR") for cutoff in CUTOFFS]

TABLES = [
    Table(
        "gap",
        "The corruption gap",
        _names(*HEADLINE, _DEFAULT),
        [*_OVERALL, *(f"severity {severity}" for severity in SEVERITIES)],
        "`corrupted` is the mean over 15 kinds and 5 severities, and `gap` is `clean` minus that. The paper's figure "
        "is the mean of the 15 that it prints. The default model is no like-for-like rival: it is pretrained, has seen "
        "degraded photos, and is not trained by this command. It answers within tomato, spider mite included.",
    ),
    Table("4", "Noise and blur", _names(*HEADLINE, _DEFAULT), _TABLE_4),
    Table(
        "5",
        "Weather and digital corruptions",
        _names(*HEADLINE, _DEFAULT),
        _TABLE_5,
        "The paper prints 60.7 as MLFAnet's weather mean. Its four figures average 64.4.",
    ),
    Table(
        "bands",
        "Reconstructions",
        [*_names(*HEADLINE), "plain"],
        ["clean", *_BANDS],
        "LFR K is the photo rebuilt from the lowest K x K of its DCT, and HFR K from all the rest.",
    ),
    Table("full", "At the paper's 224 px", _names(*_FULL_SIZE), [*_OVERALL, *GROUPS, *_BANDS]),
    Table("ablations", "Other attention, and other P", ["mlfanet", *_names(*_ABLATIONS)], [*_OVERALL, *GROUPS]),
    Table("6", "Low frequencies alone, without MLFA", ["full-plain"], ["clean", *_TABLE_6]),
    Table(
        "3",
        "Depth and low frequencies",
        _names(*_DEPTHS),
        _TABLE_3,
        "`gap K` is `clean` minus `LFR K`. A network that sees fewer pixels has fewer frequencies to lose: at 64 px, "
        "LFR 28 keeps 28 of 64 a side, and not 28 of 224. Read a gap beside `clean`, since a network that a "
        "short schedule leaves half trained has less to lose.",
    ),
]

CLAIMS = [
    Claim(
        "MLFA narrows the corruption gap",
        [Exceeds("plain", "mlfanet", "gap"), Exceeds("full-plain", "full-mlfanet", "gap")],
    ),
    Claim(
        "MLFAnet has a smaller gap than every compared network",
        [Exceeds(row.name, "mlfanet", "gap") for row in HEADLINE[1:]],
    ),
    Claim("P = 5 suits", [Exceeds("mlfanet", f"p{p}", "corrupted", slack=2) for p in OTHER_P]),
    Claim(
        "Deeper networks lean more on high frequencies",
        [
            Exceeds(f"depth-{deep}", f"depth-{shallow}", f"gap {cutoff}")
            for deep, shallow in (("resnet-152", "resnet-18"), ("vgg-19", "vgg-11"))
            for cutoff in CUTOFFS
        ],
    ),
]
