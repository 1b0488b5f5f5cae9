"""Count observations by plot and by date."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from leafdx.errors import UsageError
from leafdx.jobs.intervals import wilson
from leafdx.jobs.survey.observe import Observation, Outcome
from leafdx.photos import split_label

MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class Incidence:
    """`count` of the `judged` photos, as a percentage with its 95% interval."""

    count: int
    judged: int
    percent: float
    low: float
    high: float


class Tally:
    """The counts of some observations. Only photos with the status `ok` are judged; the rest are counted apart."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self.observations = observations
        self.outcomes: Counter[Outcome] = Counter(seen.outcome for seen in observations)
        self.labels = Counter(seen.label or "" for seen in observations if seen.status == "ok")
        self.diseases = Counter(seen.label or "" for seen in observations if seen.outcome == "diseased")
        self.judged = self.labels.total()
        self.dates = sorted({seen.date for seen in observations if seen.date})

    def incidence(self, label: str | None = None) -> Incidence | None:
        """Of one label, or of any disease. None if no photo was judged."""
        if not self.judged:
            return None
        count = self.diseases.total() if label is None else self.labels[label]
        low, high = wilson(count / self.judged, self.judged)
        return Incidence(count, self.judged, 100 * count / self.judged, 100 * low, 100 * high)

    def by_date(self, most: int = 24) -> list[tuple[datetime.date, Tally]]:
        """A tally for each day, or for each week or month (by its first day) if that makes more than `most`."""
        starts = {date: date for date in self.dates}
        if len(starts) > most:
            starts = {date: date - datetime.timedelta(date.weekday()) for date in self.dates}
        if len(set(starts.values())) > most:
            starts = {date: date.replace(day=1) for date in self.dates}
        periods = defaultdict(list)
        for seen in self.observations:
            if seen.date:
                periods[starts[seen.date]].append(seen)
        return [(start, Tally(periods[start])) for start in sorted(periods)]


class Survey:
    """A whole survey: `total`, and a tally for each of its `plots`, in the order in which they came."""

    def __init__(self, observations: Iterable[Observation]) -> None:
        self.total = Tally(list(observations))
        plots = defaultdict(list)
        for seen in self.total.observations:
            plots[seen.plot].append(seen)
        if len(plots) * len(self.total.diseases) > MOST_ROWS:
            raise UsageError(f"A survey may have {MOST_ROWS:,} pairs of a plot and a disease. Survey it in parts.")
        self.plots = {name: Tally(members) for name, members in plots.items()}

    @cached_property
    def located(self) -> list[Observation]:
        return [seen for seen in self.total.observations if seen.latitude is not None and seen.longitude is not None]

    def diseases_of(self, plot: Tally) -> list[str]:
        """The plot's diseases, commonest first, then those that its crops show only in other plots."""
        crops = {split_label(label)[0] for label in plot.labels}
        relevant = [label for label in self.total.diseases if split_label(label)[0] in crops]
        return sorted(relevant, key=lambda label: (-plot.diseases[label], label))
