"""Diagnoses as a table for a person, printed as they come."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from leafdx.cli.terminal import cells, plain
from leafdx.model import Candidate, Diagnosis, PlantDiagnosis
from leafdx.photos import display_name

_WIDEST_NAME = 36
_BOLD, _DIM, _RED, _GREEN, _YELLOW, _BLUE = 1, 2, 31, 32, 33, 34
_COLOURS = {"ok": _GREEN, "unsure": _YELLOW, "not_a_leaf": _BLUE, "error": _RED}


def percent(share: float) -> str:
    """Never 100% or 0%, which no model can promise."""
    return ">99%" if share >= 0.995 else "<1%" if share < 0.005 else f"{share:.0%}"


@dataclass(frozen=True)
class Table:
    """A name too long for its column has a line of its own. With a `screen` width, lines are coloured and wrapped."""

    name_width: int
    screen: int | None = None

    @classmethod
    def fitting(cls, names: Iterable[object], screen: int | None) -> Table:
        widths = (cells(plain(name)) for name in names)
        return cls(max([len("Photo"), *(width for width in widths if width <= _WIDEST_NAME)]), screen)

    def header(self) -> str:
        return self._styled(f"{'Photo':{self.name_width}}  {'Status':10}  Sure  Diagnosis", _BOLD) + "\n"

    def row(self, diagnosis: Diagnosis) -> str:
        if isinstance(diagnosis, PlantDiagnosis):
            whole = Diagnosis("Plant", diagnosis.status, diagnosis.reason, diagnosis.candidates)
            leaves = (Diagnosis(leaf.photo, leaf.status, leaf.reason, leaf.candidates[:1]) for leaf in diagnosis.leaves)
            return "".join(map(self.row, leaves)) + "\n" + self.row(whole)
        lines = [self._guess(guess, rank) for rank, guess in enumerate(diagnosis.candidates)]
        if diagnosis.reason:
            room = max(self.screen - self.name_width - 21, 30) if self.screen else 10_000
            lines += [f"      {line}" for line in textwrap.wrap(plain(diagnosis.reason), room)]
        name, indent = plain(diagnosis.photo), " " * self.name_width
        name += indent[cells(name) :] if cells(name) <= self.name_width else f"\n{indent}"
        status = self._styled(f"{diagnosis.status.replace('_', ' '):10}", _COLOURS[diagnosis.status])
        return f"{name}  {status}  " + f"\n{indent}{'':14}".join(lines) + "\n"

    def _guess(self, guess: Candidate, rank: int) -> str:
        text = f"{percent(guess.probability):>4}  {'or ' if rank else ''}{plain(display_name(guess.label))}"
        return self._styled(text, _DIM if rank else _BOLD)

    def _styled(self, text: str, style: int) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.screen else text
