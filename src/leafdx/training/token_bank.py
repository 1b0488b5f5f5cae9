"""What a frozen backbone makes of photos, computed once, so that training its pooling takes minutes."""

import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor, nn

from leafdx.errors import DataError
from leafdx.files import atomic_write
from leafdx.model import Encoder
from leafdx.model.lessons import Lessons
from leafdx.model.linear import Array
from leafdx.model.prepare import prepare
from leafdx.nn.lesion import LesionEncoder
from leafdx.parallel import ordered_map
from leafdx.photos import LabelledPhoto
from leafdx.photos.twins import fingerprint
from leafdx.training.bank import PhotoBank, as_pixels
from leafdx.training.export import export_encoder
from leafdx.training.lesion_views import Viewer, Views
from leafdx.training.run import stage_name


@dataclass(frozen=True)
class Lot:
    """Photos of one source: as they are, or each in a view of its own, perhaps before one of `scenery`."""

    photos: Sequence[LabelledPhoto]
    views: Views | None = None
    scenery: Sequence[LabelledPhoto] = ()


class Reader:
    """Runs a backbone in int8, as users will, and keeps each lot's tokens in a file under `folder`.

    `backbone` maps RGB 0..1 to `Tokens`, and `name` changes whenever it does.
    """

    def __init__(self, backbone: nn.Module, name: str, size: int, folder: Path) -> None:
        self.backbone, self.name, self.size, self.folder = backbone, name, size, folder
        with torch.no_grad():
            tokens = backbone(torch.zeros(1, 3, size, size))
        shapes = {"summary": tokens.summary.shape, "groups": tokens.groups.shape, "areas": tokens.groups.shape[:2]}
        self.values = np.dtype([(field, np.float16, shape[1:]) for field, shape in shapes.items()])
        self.row = np.dtype([("tokens", self.values), ("fingerprint", np.uint64)])

    def __call__(self, lot: Lot) -> Array:
        """A `row` for each readable photo, mapped from the disk."""
        name = stage_name("tokens", (self.name, self.size, lot.views, stage_name("", None, lot.scenery)), lot.photos)
        file = self.folder / f"{name}.npy"
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                torch.manual_seed(zlib.crc32(name.encode()))
                rows = np.array(list(ordered_map(self._read, self._pictures(lot))), self.row)
                with atomic_write(file) as stream:
                    np.save(stream, rows)
        stored: Array = np.load(file, mmap_mode="r")
        return stored

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(prepare(export_encoder(_Flat(self.backbone), self.size).graph, None, int8=True), self.size)

    def _read(self, pair: tuple[Array, Array]) -> tuple[Array, int]:
        photo, view = pair
        return self.encoder.run(view).astype(np.float16).view(self.values)[0], fingerprint(photo)

    def _pictures(self, lot: Lot) -> Iterator[tuple[Array, Array]]:
        """Each photo, and its view."""
        self.encoder.start()
        with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as folder:
            side = lot.views.reading_size if lot.views else self.size
            try:
                bank = PhotoBank([*lot.scenery, *lot.photos], side, Path(folder))
            except DataError:  # None is readable, and each has been named in a warning.
                return
            if not lot.views:
                yield from zip(bank.pixels, bank.pixels, strict=True)
                return
            viewer, own = Viewer(bank, lot.views), set(lot.photos)
            count = sum(photo in own for photo in bank.photos[-len(lot.photos) :])
            for batch in torch.arange(len(bank) - count, len(bank)).split(16):
                yield from zip(bank.pixels[batch.numpy()], as_pixels(viewer(batch)[0]), strict=True)


class _Flat(nn.Module):
    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.backbone(x)
        return torch.cat([tokens.summary, tokens.groups.flatten(1), tokens.areas], dim=1)


class TokenBank:
    """The tokens of many lots, under one run of indices. `photos` has a photo of each row's source."""

    def __init__(self, lots: Iterable[Lot], read: Reader) -> None:
        self.rows: list[Array] = []
        self.photos: list[LabelledPhoto] = []
        for lot in lots:
            rows = read(lot)
            self.rows += list(rows)
            self.photos += [lot.photos[0]] * len(rows)

    def __len__(self) -> int:
        return len(self.rows)

    @torch.no_grad()
    def lessons(self, network: LesionEncoder) -> Lessons:
        """Every row as `network`, of which this is the backbone's work, embeds it."""
        parts = [torch.cat(network.vectors(*self.take(part)), dim=1) for part in torch.arange(len(self)).split(64)]
        fingerprints = np.array([row["fingerprint"] for row in self.rows], np.uint64)
        return Lessons(tuple(photo.label for photo in self.photos), torch.cat(parts).numpy(), fingerprints)

    def take(self, indices: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The summaries (n, d), groups (n, g, taps x d) and their areas (n, g), on the device of `indices`."""
        rows = [self.rows[index]["tokens"] for index in indices.tolist()]
        summary, groups, areas = (
            torch.from_numpy(np.stack([row[field] for row in rows])).to(indices.device).float()
            for field in ("summary", "groups", "areas")
        )
        return summary, groups, areas
