"""A model: an encoder, a head and a card."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from leafdx.errors import PhotoError, UsageError
from leafdx.files import StrPath
from leafdx.model import storage, teaching
from leafdx.model.answer import Answerer, Reading, crops_of
from leafdx.model.card import Card
from leafdx.model.diagnosis import Diagnosis, PlantDiagnosis
from leafdx.model.encoder import Encoder
from leafdx.model.head import Head
from leafdx.model.linear import Array
from leafdx.model.report import TeachingNotes, TeachingReport, report
from leafdx.model.teaching import Photos, Progress, Teaching, each_photo
from leafdx.parallel import ordered_map
from leafdx.photos import Photo, display_name, is_not_a_leaf, label_key, photo_name, read_photo

SHIPPED = {name: Path(__file__).parents[1] / "weights" / f"{name}.leafdx" for name in ("default", "compact")}


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """It never changes: `teach`, `forget` and `rename` return a new one. It is safe across threads."""

    card: Card
    encoder: Encoder
    head: Head
    fitted_on: Array = field(default_factory=lambda: np.zeros(0, np.uint64))  # fingerprints of the training photos
    notes: TeachingNotes = field(default_factory=TeachingNotes)

    def __repr__(self) -> str:
        return f"<leafdx model {self.card.name!r}: {len(self.labels)} classes, {len(self.head.lessons)} taught photos>"

    @property
    def labels(self) -> list[str]:
        """The classes, built-in ones first, spelled as they were taught."""
        return list(self.head.labels)

    @property
    def crops(self) -> list[str]:
        return list(crops_of(self.head.labels))

    @property
    def size(self) -> int:
        """Photos are squashed to this many pixels a side."""
        return self.encoder.size

    @property
    def fingerprints(self) -> Array:
        """Of every photo that the model was fitted or taught on."""
        return np.concatenate([self.fitted_on, self.head.lessons.fingerprints])

    @cached_property
    def identity(self) -> str:
        """A hash of all that decides the answers."""
        described, tensors = storage.describe_head(self.head)
        digest = hashlib.sha256(json.dumps([self.encoder.identity, described]).encode())
        for tensor in tensors.values():
            digest.update(tensor.tobytes())
        return digest.hexdigest()

    def diagnose(self, photo: Photo, crop: str | None = None, top: int = 3) -> Diagnosis:
        """Diagnose a path, bytes, a PIL image or an RGB array. One that cannot be read has the status "error"."""
        return self._read(Answerer(self.head, crop, top), photo).diagnosis

    def diagnose_many(self, photos: Photos, crop: str | None = None, top: int = 3) -> Iterator[Diagnosis]:
        """Diagnose photos, or a folder of them, on every core: lazily and in order."""
        read = partial(self._read, Answerer(self.head, crop, top))
        return (reading.diagnosis for reading in ordered_map(read, each_photo(photos)))

    def diagnose_plant(
        self, photos: Photos, crop: str | None = None, top: int = 3, name: str | None = None
    ) -> PlantDiagnosis:
        """One answer for several leaves of a plant. Healthy leaves do not outvote a clearly diseased one."""
        answerer = Answerer(self.head, crop, top)
        readings = list(ordered_map(partial(self._read, answerer), each_photo(photos)))
        if not readings:
            raise UsageError("There are no photos of the plant.")
        return answerer.plant(name, readings)

    def _read(self, answerer: Answerer, photo: Photo) -> Reading:
        try:
            picture = read_photo(photo, self.size)
        except PhotoError as error:
            return Reading(Diagnosis(photo_name(photo), "error", str(error)))
        return answerer.read(photo_name(photo), picture, self.encoder.run(picture.pixels))

    def embed(self, photos: Photos) -> Array:
        """The (n, d) embeddings of the photos. One that cannot be read raises `PhotoError`."""

        def embedding(photo: Photo) -> Array:
            try:
                return self.encoder.run(read_photo(photo, self.size).pixels)
            except PhotoError as error:
                raise PhotoError(f"{photo_name(photo) or 'A photo'}: {error}") from error

        return np.array(list(ordered_map(embedding, each_photo(photos))), np.float32).reshape(-1, self.head.width)

    def teach(
        self, data: Teaching, only: bool = False, crop: str | None = None, progress: Progress | None = None
    ) -> Model:
        """A model that also knows `data`: a dataset's path, or a mapping from labels to photos.

        `only` drops the built-in classes. `crop` is given to labels that name none. `report()` tells how it went.
        """
        photos = teaching.labelled_photos(data)
        head = replace(self.head, built_in=None) if only else self.head
        known = head.lessons.labels if only else head.labels
        spelled = teaching.spellings((label for label, _ in photos), crop, tuple(dict.fromkeys(known)))
        new, notes = teaching.study(self.encoder, [(spelled[label], photo) for label, photo in photos], progress)
        head = head.with_lessons(head.lessons.where(~teaching.superseded(head.lessons, new)) + new)
        if not head.labels:
            raise UsageError("That would leave no class to answer with. Teach at least one class of leaves.")
        hints = teaching.spelling_hints(spelled.values(), self.head.labels)
        return replace(self, head=head, notes=replace(notes, hints=hints))

    def report(self) -> TeachingReport:
        """For each taught class: its leave-one-out accuracy, what it is confused with, and doubtful photos."""
        return report(self.head, self.notes)

    def forget(self, labels: str | Iterable[str]) -> Model:
        """A model without these classes. A taught one goes as if it had never been taught."""
        head = self.head.without({self._known(label) for label in ([labels] if isinstance(labels, str) else labels)})
        if not head.labels:
            raise UsageError("That would leave no class to answer with.")
        return replace(self, head=head, notes=TeachingNotes())

    def rename(self, old: str, new: str) -> Model:
        """A model in which the class `old` is spelled `new`."""
        old = self._known(old)
        others = [label for label in self.labels if label != old]
        if not label_key(new) or is_not_a_leaf(new) or teaching.spellings([new], None, others)[new] in others:
            raise UsageError(f"{new!r} is taken, or is no name for a class.")
        return replace(self, head=self.head.renamed(old, new))

    def _known(self, label: str) -> str:
        known = tuple(dict.fromkeys(self.head.labels + self.head.lessons.labels))
        by_display_name = {label_key(display_name(other)): other for other in known}
        spelled = teaching.spellings([label], None, known)[label]
        if found := spelled if spelled in known else by_display_name.get(label_key(label)):
            return found
        near = get_close_matches(label_key(label), by_display_name, n=1, cutoff=0.5)
        hint = f" Did you mean {by_display_name[near[0]]!r}?" if near else ""
        raise UsageError(f"This model has no class {label!r}.{hint}")

    def save(self, path: StrPath) -> None:
        """Write the model as one file, atomically."""
        storage.write(path, self.card, self.encoder, self.head, self.fitted_on)


def load(model: StrPath = "default") -> Model:
    """Open "default", "compact" or a model file."""
    return Model(*storage.read(SHIPPED[model] if isinstance(model, str) and model in SHIPPED else Path(model)))
