"""What a row has at hand while it runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from leafdx.photos import Dataset, LabelledPhoto
from leafdx.training.reproduce.paper import Budget
from leafdx.training.reproduce.plantvillage import leak_free_sides
from leafdx.training.run import stage_name


@dataclass(frozen=True)
class Bench:
    """The photos, split so that no leaf is on both sides, and a work folder for these photos at this budget.

    `leaf` is the photo that the user chose for the figures that show one.
    """

    fitting: Sequence[LabelledPhoto]
    scoring: Sequence[LabelledPhoto]
    budget: Budget
    seed: int
    folder: Path
    leaf: Path | None = None

    @classmethod
    def set_up(cls, dataset: Dataset, budget: Budget, work: Path, leaf: Path | None = None) -> Bench:
        fitting, scoring = leak_free_sides(dataset)
        folder = work / stage_name(budget, stage_name("test", None, scoring), fitting)
        return cls(fitting, scoring, budget, 0, folder, leaf)

    @property
    def data(self) -> str:
        """How the results name these photos."""
        return f"{len(self.fitting)} train and {len(self.scoring)} test photos"

    def path(self, name: str, *, seeded: bool = True) -> Path:
        """Where `once` keeps the file `name`. A file that is not `seeded` serves every seed."""
        return self.folder / (f"seed-{self.seed}" if seeded else "shared") / name

    def once(self, name: str, make: Callable[[Path], object], *, seeded: bool = True) -> Path:
        """The file `name`, which `make` writes atomically unless some row, run or process already has."""
        path = self.path(name, seeded=seeded)
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                make(path)
        return path
