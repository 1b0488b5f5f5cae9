"""What a paper is to the runner: rows to measure, the tables that show them, and the claims that they test."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from leafdx.training.reproduce.bench import Bench
    from leafdx.training.reproduce.results import Results

Budget = Literal["smoke", "cpu", "paper"]
PaperName = Literal["frequency", "mlfanet"]


@dataclass(frozen=True)
class Score:
    """A measured figure, and half the width of its 95% interval."""

    value: float
    ci95: float = 0.0


@dataclass(frozen=True)
class Outcome:
    """What one row gave with one seed. `details` is JSON that only plots need, such as a loss curve."""

    scores: Mapping[str, Score]
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Row:
    """One experiment. Each paper adds its own settings as fields of a subclass."""

    name: str
    title: str
    printed: Mapping[str, float] = field(default_factory=dict)  # the paper's figure for each measure
    impossible: str | None = None  # why it cannot be rerun


@dataclass(frozen=True)
class Table:
    """Rows by name, against measures. `number` is what `--table` takes: the paper's, or a word for one of our own."""

    number: str
    title: str
    rows: Sequence[str]
    measures: Sequence[str]
    note: str = ""


@dataclass(frozen=True)
class Exceeds:
    """The row `high` scores more than the row `low` on `measure`, or falls short by less than `slack`."""

    high: str
    low: str
    measure: str
    slack: float = 0.0


@dataclass(frozen=True)
class Claim:
    """A claim of the paper, as comparisons that must all be true."""

    text: str
    comparisons: Sequence[Exceeds]


class Paper(Protocol):
    """A module, or any object, that describes one paper. The tables run in their order, so the headline is first."""

    TITLE: str

    @property
    def ROWS(self) -> Sequence[Row]: ...

    @property
    def TABLES(self) -> Sequence[Table]: ...

    @property
    def CLAIMS(self) -> Sequence[Claim]: ...

    def protocol(self, budget: Budget) -> Sequence[str]:
        """What the budget is, and each way in which it differs from the paper: one sentence or two each."""

    def minutes(self, row: Any, budget: Budget) -> Mapping[str, float]:
        """The pieces of work that a row needs, each with its minutes on two cores. A shared name is counted once."""

    def measure(self, row: Any, bench: Bench) -> Outcome:
        """Train what the row needs, through `bench.once`, and score it."""

    def plots(self, results: Results, bench: Bench) -> Iterator[tuple[str, str, Figure | None]]:
        """The file stem, caption and plot of each figure of what has been run so far.

        The plot is None where it needs a checkpoint that is gone. The report then keeps the one that it had.
        """
