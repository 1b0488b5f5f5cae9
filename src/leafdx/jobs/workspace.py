"""A model that is saved as it is taught, with undo, and small copies of its taught photos."""

import hashlib
import secrets
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image
from platformdirs import user_data_path

from leafdx.errors import ModelError, PhotoError, UsageError
from leafdx.files import StrPath, atomic_write
from leafdx.jobs.workspace_store import Change, Store
from leafdx.model import Model, TeachingReport, load
from leafdx.model.explain import preview
from leafdx.model.linear import Array, unit
from leafdx.model.model import SHIPPED
from leafdx.model.report import TeachingNotes, report
from leafdx.parallel import ordered_map
from leafdx.photos import Photo, display_name

UNDO_STEPS = 10


class StaleUndoError(UsageError):
    """The change to undo is no longer the last one."""


@dataclass(frozen=True)
class Taught:
    """What one call of `teach` has to say beyond the report."""

    label: str  # as the model spells it
    unreadable: tuple[tuple[str, str], ...]  # a photo, and why
    hints: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class State:
    """A workspace at one moment. It never changes, so a request may use it while another teaches."""

    model: Model
    history: tuple[Change, ...]

    @property
    def names(self) -> dict[str, str]:
        """The name of each taught photo that is at hand, by its key."""
        return self.history[-1].photos

    @cached_property
    def keys(self) -> list[str]:
        return photo_keys(self.model)

    @cached_property
    def report(self) -> TeachingReport:
        """It calls each photo by its key, since a phone gives many photos one name."""
        return report(self.model.head, TeachingNotes(tuple(self.keys)))

    def photos_of(self, label: str, like: Array | None = None) -> list[str]:
        """The keys of a class's photos that are at hand: newest first, or the most like an embedding first."""
        lessons, features = self.model.head.lessons, self.model.head.recipe.features
        rows = [row for row, own in enumerate(lessons.labels) if own == label and self.keys[row] in self.names][::-1]
        if rows and like is not None:
            likeness = unit(features(lessons.embeddings[rows])) @ features(like[None])[0]
            rows = [rows[place] for place in np.argsort(-likeness)]
        return list(dict.fromkeys(self.keys[row] for row in rows))


def photo_keys(model: Model) -> list[str]:
    """A key for each lesson. It comes from the embedding, so it follows the photo through renames and model files."""
    return [hashlib.sha256(embedding.tobytes()).hexdigest()[:32] for embedding in model.head.lessons.embeddings]


class Workspace:
    """Each change applies to the latest state under a lock, so no tab, phone or second server loses another's work."""

    def __init__(self, start: Model, folder: StrPath) -> None:
        self.start, self.store = start, Store(Path(folder))
        self.store.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._changing = FileLock(self.store.folder / "lock")
        self._reading = threading.Lock()
        self._stamp: tuple[int, ...] | None = None
        self._state = State(start, ())
        self.state().model.encoder.start()

    @classmethod
    def open(cls, model: str = "default", root: StrPath | None = None) -> Workspace:
        """The workspace of a model's name or file. Each starting model has its own folder under `root`."""
        start = load(model)
        root = user_data_path("leafdx", appauthor=False) / "workspaces" if root is None else root
        # The file's bytes, since a later release may work out `identity` otherwise and would not find the folder.
        name = model if model in SHIPPED else hashlib.sha256(Path(model).read_bytes()).hexdigest()[:16]
        return cls(start, Path(root, name))

    def state(self) -> State:
        with self._reading:
            if (stamp := self.store.stamp()) != self._stamp:
                history = self.store.read()
                model = load(self.store.model_file(history[-1].id)) if history[-1].saved else self.start
                self._stamp, self._state = stamp, State(self._with_running_encoder(model), history)
            return self._state

    def teach(self, label: str, photos: Iterable[tuple[str, Photo]], crop: str | None = None) -> Taught:
        """Teach named photos. Of each, only a small copy is kept, without its date or position."""
        with self._change() as state:
            copies = list(ordered_map(lambda named: (*named, _small_copy(named[1])), photos))
            unreadable = tuple((name, str(copy)) for name, _, copy in copies if isinstance(copy, PhotoError))
            readable = [(name, photo, copy) for name, photo, copy in copies if isinstance(copy, bytes)]
            if not readable:
                raise UsageError(" ".join(["No photo could be read.", *(": ".join(why) for why in unreadable[:1])]))
            model = state.model.teach({label: [photo for _, photo, _ in readable]}, crop=crop)
            if model.notes.unreadable:  # Its lessons would no longer line up with the photos.
                raise UsageError(f"A photo could not be read: {model.notes.unreadable[0][2]}")
            names = {}
            for key, (name, _, copy) in zip(photo_keys(model)[-len(readable) :], readable, strict=True):
                with atomic_write(self.store.photo_file(key)) as stream:
                    stream.write(copy)
                names[key] = name
            count = "1 photo" if len(readable) == 1 else f"{len(readable)} photos"
            spelled = model.head.lessons.labels[-1]
            self._commit(state, model, f"Taught {count} as {display_name(spelled)}", names)
        return Taught(spelled, unreadable, model.notes.hints)

    def rename(self, old: str, new: str) -> None:
        with self._change() as state:
            self._commit(state, state.model.rename(old, new), f"Renamed {display_name(old)} to {display_name(new)}")

    def remove(self, label: str) -> None:
        with self._change() as state:
            self._commit(state, state.model.forget(label), f"Removed {display_name(label)}")

    def remove_photo(self, key: str) -> None:
        """Forget one taught photo, as if it had never been taught."""
        with self._change() as state:
            if key not in state.keys:
                raise UsageError("That photo is not among the taught ones.")
            head = state.model.head.with_lessons(state.model.head.lessons.where([own != key for own in state.keys]))
            if not head.labels:
                raise UsageError("That would leave no class to answer with.")
            self._commit(state, replace(state.model, head=head), f"Removed {state.names.get(key, 'a photo')}")

    def adopt(self, model: Model) -> None:
        """Go on from another model. Like any change, it can be undone."""
        model = self._with_running_encoder(model)
        if not model.labels or model.encoder.width != model.head.width:
            raise ModelError("That model cannot answer: it has no classes, or its head does not fit its encoder.")
        with self._change() as state:
            self._commit(state, model, "Opened a model file")

    def reset(self) -> None:
        with self._change() as state:
            self._commit(state, self.start, "Went back to the starting model")

    def undo(self, change: str) -> None:
        """Undo the last change, which the caller must name: otherwise it might undo someone else's."""
        with self._change() as state:
            if len(state.history) < 2 or state.history[-1].id != change:
                raise StaleUndoError("That is no longer the last change, so it was not undone.")
            self.store.write(state.history[:-1])

    @contextmanager
    def _change(self) -> Iterator[State]:
        with self._changing:
            yield self.state()

    def _commit(self, state: State, model: Model, description: str, names: Mapping[str, str] | None = None) -> None:
        at_hand = {key: name for change in state.history for key, name in change.photos.items()} | dict(names or {})
        photos = {key: at_hand[key] for key in photo_keys(model) if key in at_hand}
        change = Change(secrets.token_hex(16), description, model is not self.start, photos)
        if change.saved:
            model.save(self.store.model_file(change.id))
        history = (*state.history[-UNDO_STEPS:], change)
        with self._reading:
            self.store.write(history)
            self._stamp, self._state = self.store.stamp(), State(model, history)

    def _with_running_encoder(self, model: Model) -> Model:
        running = self._state.model.encoder
        is_twin = model.encoder is not running and model.encoder.identity == running.identity
        return replace(model, encoder=running) if is_twin else model


def _small_copy(photo: Photo) -> bytes | PhotoError:
    try:
        return as_jpeg(preview(photo))
    except PhotoError as error:
        return error


def as_jpeg(image: Image.Image) -> bytes:
    stream = BytesIO()
    image.save(stream, "JPEG", quality=85)
    return stream.getvalue()
