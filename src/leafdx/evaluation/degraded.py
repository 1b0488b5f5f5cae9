"""Score models on degraded versions of photos. Each version is made once, however many models there are."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leafdx.errors import PhotoError, UsageError
from leafdx.evaluation.answers import Mistake, cautions, is_right, seen_by, unknown_labels, worst
from leafdx.evaluation.estimates import Estimate, Indices, Mask, Trials, difference, share
from leafdx.evaluation.leaves import scan
from leafdx.evaluation.progress import Progress
from leafdx.evaluation.selection import Data, LabelMap, Patterns, as_dataset, no_label_in_common, select
from leafdx.model import Model
from leafdx.photos import LabelledPhoto, is_not_a_leaf, read_photo

SIZE = 224
_CHUNK = 190
Pixels = NDArray[np.uint8]
Change = tuple[str, int]
CLEAN = ("clean", 0)


@dataclass(frozen=True)
class Version:
    """A photo of the panel, and how it is degraded: a kind and a degree."""

    photo: int
    change: Change


@dataclass
class Sheet:
    """One model's answers to every version."""

    versions: Sequence[Version]
    files: Sequence[Path]
    leaves: Indices
    hits: Mask
    seen: int
    notes: tuple[str, ...]
    mistakes: tuple[Mistake, ...] = ()
    _places: dict[Change, list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for place, version in enumerate(self.versions):
            self._places.setdefault(version.change, []).append(place)

    def trials(self, changes: Iterable[Change]) -> Trials:
        places = [place for change in changes for place in self._places[change]]
        versions = [self.versions[place] for place in places]
        keys: list[Hashable] = [(self.files[version.photo], version.change) for version in versions]
        return Trials(keys, self.hits[places], self.leaves[[version.photo for version in versions]])

    def accuracy(self, changes: Iterable[Change]) -> Estimate:
        trials = self.trials(changes)
        return share(trials.hits, trials.leaves)

    def gap(self, changes: Iterable[Change]) -> Estimate:
        """Clean minus degraded accuracy: equation 1 of Li et al. 2023."""
        return difference(self.trials([CLEAN]), self.trials(changes))


class Panel:
    """A stratified sample of the photos whose label all the models know. Any run of it is stratified too."""

    def __init__(
        self,
        models: Sequence[Model],
        data: Data,
        most: int | None,
        seed: int,
        crop: str | None,
        classes: Patterns,
        without: Patterns,
        labels: LabelMap | None,
    ) -> None:
        if not models:
            raise UsageError("Name at least one model.")
        self._models, self._crop = models, crop
        dataset = as_dataset(data)
        photos = select(dataset.for_scoring(), models[0].labels, classes, without, crop, labels)
        self.unknown = {name: n for model in models for name, n in unknown_labels(photos, model.labels).items()}
        scored = [photo for photo in photos if photo.label not in self.unknown and not is_not_a_leaf(photo.label)]
        if not scored:
            raise no_label_in_common((photo.label for photo in photos), models[0].labels)
        self.photos = interleaved(scored, seed)[:most]
        self.unreadable: dict[str, str] = {}
        self._notes = dataset.notes

    def score(
        self,
        versions: Sequence[Version],
        degrade: Callable[[list[tuple[Pixels, Version]]], Iterable[Pixels]],
        name: Callable[[str, int], str],
        progress: Progress | None,
    ) -> list[Sheet]:
        """Every model's sheet. `degrade` makes a list of versions from their clean pixels; `name` describes one."""
        found, files = scan(self.photos, progress), [photo.file for photo in self.photos]
        # Photo by photo, the clean one first: each is then decoded once, and few are in memory.
        versions = sorted([*(Version(index, CLEAN) for index in range(len(files))), *versions], key=lambda v: v.photo)
        labels, sheets = [photo.label for photo in self.photos], []
        for model in self._models:
            seen = int(seen_by(model, self.photos, found).sum())
            notes = (*self._notes, *cautions(labels, self.unknown, seen))
            sheets.append(Sheet(versions, files, found.leaves, np.zeros(len(versions), bool), seen, notes))
        clean_place = {version.photo: place for place, version in enumerate(versions) if version.change == CLEAN}
        places = iter(range(len(versions)))
        while chunk := list(islice(places, _CHUNK)):
            clean = self._read({versions[place].photo for place in chunk})
            read = [place for place in chunk if versions[place].photo in clean]
            changed = [versions[place] for place in read if versions[place].change != CLEAN]
            made = iter(degrade([(clean[version.photo], version) for version in changed]))
            images = [clean[versions[at].photo] if versions[at].change == CLEAN else next(made) for at in read]
            for model, sheet in zip(self._models, sheets, strict=True):
                mistakes = list(sheet.mistakes)
                for place, image, answer in zip(read, images, model.diagnose_many(images, self._crop, 1), strict=True):
                    photo, change = versions[place].photo, versions[place].change
                    sheet.hits[place] = is_right(answer, labels[photo])
                    if sheet.hits[clean_place[photo]] and not sheet.hits[place] and answer.candidates:
                        first = answer.candidates[0]
                        mistakes.append(
                            Mistake(
                                str(files[photo]), labels[photo], first.label, first.probability, name(*change), image
                            )
                        )
                sheet.mistakes = worst(mistakes)
            if progress:
                progress("Degrading and diagnosing", chunk[-1] + 1, len(versions))
        return sheets

    def _read(self, indices: set[int]) -> dict[int, Pixels]:
        clean = {}
        for index in sorted(indices):
            try:
                clean[index] = read_photo(self.photos[index].file, SIZE).pixels
            except PhotoError as error:
                self.unreadable[str(self.photos[index].file)] = str(error)
        return clean


def interleaved(photos: Sequence[LabelledPhoto], seed: int) -> list[LabelledPhoto]:
    """Shuffled, with each class spread evenly along the list."""
    rng = np.random.default_rng(seed)
    classes = np.unique([photo.label for photo in photos], return_inverse=True)[1]
    position = np.empty(len(photos))
    for index, count in enumerate(np.bincount(classes)):
        position[classes == index] = (rng.permutation(count) + rng.random()) / count
    return [photos[index] for index in np.argsort(position, kind="stable").tolist()]
