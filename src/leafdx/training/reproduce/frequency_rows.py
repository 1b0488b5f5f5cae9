"""The experiments e1 to e47 of Lin et al. 2022, our controls, and the paper's claims, as data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from leafdx.training.reproduce.paper import Claim, Exceeds, Row, Table

SHOTS = (1, 5, 10, 20, 30, 40, 50)
EVERY_SHOT = tuple(f"{count}-shot" for count in SHOTS)
FEW_SHOTS = EVERY_SHOT[:3]
EARLY_ACCURACY = "early accuracy"


@dataclass(frozen=True, kw_only=True)
class Experiment(Row):
    """`changes` are fields of the budget's recipe. `model` names a shipped model, which is scored as it is.

    `episodes` is "split" (support from train, queries from test), or draws both from all the photos: "pooled" keeps
    each leaf on one side, and "leaky" does not. A `short` row trains for a share of the budget's steps.
    """

    setting: str = "2"
    changes: Mapping[str, Any] = field(default_factory=dict)
    model: str | None = None
    episodes: str = "split"
    short: bool = False


def _row(
    name: str, title: str, printed: Sequence[float], setting: str = "2", short: bool = False, **changes: Any
) -> Experiment:
    figures = dict(zip(EVERY_SHOT, printed, strict=False))
    return Experiment(name=name, title=title, printed=figures, setting=setting, short=short, changes=changes)


def _variants(first: int, setting: str, *printed: Sequence[float], short: bool = False) -> list[Experiment]:
    where = f"setting {setting}" if setting.isdigit() else setting.replace("-", " ")
    return [
        _row(f"e{first + number}", f"{variant}, {where}", figures, setting, short, variant=variant)
        for number, (variant, figures) in enumerate(zip(("s", "s+GC", "f", "f+GC"), printed, strict=True))
    ]


def _f(number: int | str, title: str, *printed: float, **changes: Any) -> Experiment:
    return _row(f"e{number}", f"f, {title}", printed, short=True, variant="f", **changes)


def _gc(number: int, title: str, *printed: float, **changes: Any) -> Experiment:
    return _row(f"e{number}", f"f+GC, {title}", printed, variant="f+GC", **changes)


ROWS = (
    *_variants(
        1,
        "1",
        (79.32, 91.19, 92.53, 93.55, 93.84, 93.97, 93.86),
        (83.08, 93.15, 94.71, 95.75, 95.90, 96.01, 95.84),
        (84.99, 94.92, 96.71, 95.91, 97.15, 97.31, 97.62),
        (86.34, 95.30, 96.93, 97.48, 97.62, 97.83, 98.01),
    ),
    *_variants(
        5,
        "2",
        (78.27, 90.96, 92.69, 93.60, 93.76, 94.02, 94.03),
        (79.81, 92.11, 93.58, 94.26, 94.51, 94.50, 94.74),
        (82.85, 94.48, 95.58, 96.35, 96.59, 96.78, 96.77),
        (85.41, 95.21, 96.17, 96.66, 96.90, 97.04, 97.15),
    ),
    *_variants(
        9,
        "3",
        (57.46, 75.12, 79.32, 81.41, 82.48, 83.32, 83.50),
        (60.69, 79.38, 82.78, 85.19, 86.18, 86.87, 86.86),
        (62.32, 80.37, 83.57, 85.75, 86.51, 87.11, 87.22),
        (64.54, 80.89, 84.06, 85.91, 86.67, 87.01, 87.33),
    ),
    _f("7-short", "8 x 8, top 24 of all 192", 82.85, 94.48, 95.58),
    _f(13, "ImageNet's 24 channels", 79.66, 93.56, 95.24, channels="imagenet"),
    _f(14, "top 8", 80.53, 93.08, 94.39, top=8),
    _f(15, "top 16", 81.34, 93.73, 95.05, top=16),
    _f(16, "top 32", 82.25, 94.10, 95.36, top=32),
    _f(17, "top 48", 81.84, 93.71, 94.94, top=48),
    _f(18, "top 64", 82.84, 94.49, 95.77, top=64),
    _f(19, "the 64 channels of Y", 71.01, 86.61, 88.71, channels="luma"),
    _f(20, "top 24 of the upper 108", 80.20, 92.50, 94.24, among="upper"),
    _f(21, "top 24 of the upper 84", 81.23, 93.79, 95.19, among="strict-upper"),
    _f(22, "4 x 4, top 6", 81.15, 93.42, 94.87, block_size=4, top=6),
    _f(23, "4 x 4, top 12", 80.65, 92.67, 94.26, block_size=4, top=12),
    _f(24, "4 x 4, all 48", 80.84, 92.59, 94.12, block_size=4, channels="all"),
    _f(25, "8 x 8, top 48", 81.84, 93.71, 94.94, top=48),
    _f(26, "8 x 8, all 192", 81.62, 93.55, 95.04, channels="all"),
    _f(27, "16 x 16, top 96", 80.93, 92.84, 94.42, block_size=16, top=96),
    _f(28, "16 x 16, top 192", 81.73, 93.63, 95.05, block_size=16, top=192),
    _f(29, "16 x 16, all 768", 81.47, 93.41, 94.87, block_size=16, channels="all"),
    _gc(30, "power alone", 81.82, 93.27, 94.91, normalise=False, centre=False),
    _gc(31, "power, normalise", 82.60, 94.55, 95.95, centre=False),
    _gc(32, "power, centre", 85.36, 94.94, 96.08, normalise=False),
    _gc(33, "normalise, power, centre", 85.04, 94.76, 95.92, normalise_first=True),
    _gc(34, "beta 1.5", 83.13, 93.57, 94.77, beta=1.5),
    _gc(35, "beta 1", 84.74, 94.82, 95.88, beta=1.0),
    _gc(36, "beta 0", 84.75, 95.08, 96.37, beta=0.0),
    _gc(37, "beta -0.5", 69.44, 78.84, 79.73, beta=-0.5),
    _gc(38, "beta -1", 68.10, 77.19, 78.22, beta=-1.0),
    _row("e39", "s+f+GC, setting 2", (84.08, 94.35, 95.92), variant="s+f+GC"),
    *_variants(
        40, "six-targets", (76.4, 91.0, 93.2), (78.7, 91.0, 92.3), (79.8, 92.5, 94.3), (81.6, 93.1, 94.3), short=True
    ),
    *(
        Experiment(name=row.name, title=row.title, printed=row.printed, impossible="The paper lists no classes for it.")
        for row in _variants(
            44, "a third split", (76.6, 88.6, 90.7), (81.2, 90.0, 91.5), (79.9, 90.8, 92.7), (82.7, 92.1, 93.7)
        )
    ),
    _row("s-full", "s, given every pixel that f sees", (), variant="s", full_resolution=True),
    Experiment(name="twins-apart", title="e8, pooled photos, each leaf on one side", episodes="pooled"),
    Experiment(name="twins-across", title="e8, pooled photos, a leaf on either side", episodes="leaky"),
    *(
        Experiment(
            name=f"default-{setting}", title=f"the default model, setting {setting}", setting=setting, model="default"
        )
        for setting in "123"
    ),
)


_E7 = "7-short"
_SHORT = "These rows have the short schedule, so `e7-short` stands in for e7."


def _e(*numbers: int | str) -> list[str]:
    return [f"e{number}" for number in numbers]


TABLES = (
    Table(
        "1",
        "spatial against frequency, with and without calibration",
        [*_e(*range(1, 13)), "default-1", "default-2", "default-3"],
        EVERY_SHOT,
        "Setting 1's targets are ten crops; setting 2's apple, cherry and grape; setting 3's tomato. The default model "
        "was trained on these very classes, so its rows are an upper mark and not a few-shot result.",
    ),
    Table("2", "learned channels against ImageNet's", _e(13, _E7), FEW_SHOTS, _SHORT),
    Table("3", "how many channels", _e(14, 15, _E7, 16, 17, 18, 19), FEW_SHOTS, _SHORT),
    Table(
        "4",
        "the range that channels are chosen from",
        _e(_E7, 20, 21),
        FEW_SHOTS,
        f"{_SHORT} Ranges that give the same 24 channels share one network, and so have the same figures.",
    ),
    Table(
        "5",
        "the block size",
        _e(22, 23, 24, _E7, 25, 26, 27, 28, 29),
        FEW_SHOTS,
        f"{_SHORT} The view grows with the block, so blocks of 16 see PlantVillage's 256 px enlarged. Many of their "
        "channels then hold little but rounding, and e29 is given all of them at equal variance.",
    ),
    Table(
        "6",
        "the steps of the calibrator",
        _e(30, 31, 32, 8, 33),
        FEW_SHOTS,
        "A cosine ignores length, so normalising cannot change an answer. Only rounding and the epsilon set e30 apart "
        "from e31, and e8 from e32 and e33.",
    ),
    Table("7", "beta", _e(34, 35, 8, 36, 37, 38), FEW_SHOTS),
    Table("8", "joining the domains", _e(6, 8, 39), FEW_SHOTS, "The bracketed figures of e8 are those of Table 1."),
    Table(
        "9",
        "the splits of related work",
        _e(*range(40, 48)),
        FEW_SHOTS,
        "These rows have the short schedule. The paper's other rows here repeat e5 to e12, or quote other papers.",
    ),
    Table(
        "controls",
        "Controls that the paper lacks",
        ["e5", "s-full", "e7", "twins-apart", "twins-across"],
        FEW_SHOTS,
        "In the paper, f sees eight times the side that s sees. `s-full` gets those pixels too, as 192 channels a "
        "block. The `twins-` rows draw support and queries from train and test alike, as the paper does.",
    ),
    Table(
        "convergence",
        "How fast pre-training converges",
        _e(1, 3, 5, 7, 9, 11),
        [EARLY_ACCURACY],
        "The accuracy on the training batches over the first quarter of pre-training.",
    ),
)


def _above(pairs: Sequence[tuple[int | str, int]], measure: str = "1-shot", slack: float = 0.0) -> list[Exceeds]:
    return [Exceeds(f"e{high}", f"e{low}", measure, slack) for high, low in pairs]


_DOMAINS = ((3, 1), (7, 5), (11, 9))
CLAIMS = (
    Claim("Frequency beats spatial", _above(_DOMAINS)),
    Claim("Calibration helps in both domains", _above([(number + 1, number) for number in range(1, 12, 2)])),
    Claim("Learned channels beat ImageNet's", _above([(_E7, 13)])),
    Claim("24 channels are enough", _above([(_E7, other) for other in (16, 17, 18, 26)], slack=1.0)),
    Claim("Chroma matters", _above([(_E7, 19)])),
    Claim("8 x 8 is best", _above([(_E7, other) for other in (22, 23, 24, 27, 28, 29)])),
    Claim("Beta 0.5 is best", _above([(8, other) for other in range(34, 39)])),
    Claim("Joining the domains does not help", _above([(8, 39)], slack=1.0)),
    Claim("Frequency converges faster", _above(_DOMAINS, EARLY_ACCURACY)),
    Claim("Control: frequency beats spatial at the same resolution", [Exceeds("e7", "s-full", "1-shot")]),
    Claim("Control: twins across an episode flatter it", [Exceeds("twins-across", "twins-apart", "5-shot")]),
)
