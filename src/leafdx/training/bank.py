"""Photos decoded once, so that training never waits for a decoder."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from torch import Tensor

from leafdx.errors import DataError, PhotoError
from leafdx.files import atomic_write
from leafdx.parallel import ordered_map
from leafdx.photos import LabelledPhoto, read_photo

_log = logging.getLogger(__name__)
_SHARE_OF_FREE_GPU_MEMORY = 0.5


class PhotoBank:
    """Labelled photos as one uint8 array (n, size, size, 3), in a memory-mapped file that processes share.

    A photo that cannot be read is named in a warning and left out: indices refer to `photos`, not to the input.
    `targets` index `labels`, which are the photos' own, sorted, unless given.
    """

    def __init__(
        self, photos: Sequence[LabelledPhoto], size: int, folder: Path, labels: Sequence[str] | None = None
    ) -> None:
        file = folder / f"{_cache_key(photos, size)}.photos"
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                _decode(photos, size, file)
        stored = np.memmap(file, dtype=np.uint8, mode="c")
        readable = stored[-len(photos) :]
        self.size = size
        self.photos = [photo for photo, is_readable in zip(photos, readable, strict=True) if is_readable]
        self.labels = list(labels or sorted({photo.label for photo in self.photos}))
        self.pixels: NDArray[np.uint8] = stored[: -len(photos)].reshape(-1, size, size, 3)
        position = {label: index for index, label in enumerate(self.labels)}
        self.targets = np.array([position[photo.label] for photo in self.photos], dtype=np.int64)
        self._held: dict[torch.device, tuple[Tensor, Tensor]] = {}

    def __len__(self) -> int:
        return len(self.photos)

    def take(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        """uint8 pixels (n, size, size, 3) and targets (n,), on the device of `indices`.

        The whole bank moves to a GPU at the first call if it fits, and later calls never wait for the host.
        """
        device = indices.device
        if device not in self._held:
            fits = device.type == "cuda" and (
                self.pixels.nbytes < _SHARE_OF_FREE_GPU_MEMORY * torch.cuda.mem_get_info(device)[0]
            )
            everything = torch.from_numpy(self.pixels).to(device if fits else "cpu")
            self._held[device] = everything, torch.from_numpy(self.targets).to(device)
        pixels, targets = self._held[device]
        return pixels.index_select(0, indices.to(pixels.device)).to(device), targets[indices]

    def batches(self, device: torch.device, batch: int = 64) -> Iterator[Tensor]:
        """Every photo in order, as RGB 0..1 (n, 3, size, size)."""
        return (as_rgb(self.take(indices)[0]) for indices in torch.arange(len(self), device=device).split(batch))

    @torch.no_grad()
    def map(self, network: Callable[[Tensor], Tensor], device: torch.device, batch: int = 64) -> Tensor:
        """`network` on all the `batches`. The result is float32, on the CPU."""
        return torch.cat([network(rgb).float() for rgb in self.batches(device, batch)]).cpu()


def as_rgb(pixels: Tensor) -> Tensor:
    """From uint8 (n, h, w, 3) to RGB 0..1 (n, 3, h, w), channels-last in memory."""
    return pixels.float().mul_(1 / 255).permute(0, 3, 1, 2)


def as_pixels(rgb: Tensor) -> NDArray[np.uint8]:
    """The inverse of `as_rgb`, for a tensor on the CPU."""
    return (rgb * 255).round().byte().permute(0, 2, 3, 1).contiguous().numpy()


def _cache_key(photos: Sequence[LabelledPhoto], size: int) -> str:
    digest = hashlib.sha256(str(size).encode())
    for photo in photos:
        state = photo.file.stat() if photo.file.exists() else None
        digest.update(ascii((photo.file.absolute(), state and (state.st_size, state.st_mtime_ns))).encode())
    return digest.hexdigest()[:16]


def _decode(photos: Sequence[LabelledPhoto], size: int, file: Path) -> None:
    """Write the pixels of each readable photo, then one byte for each photo: whether it was read."""

    def read(photo: LabelledPhoto) -> bytes:
        try:
            return read_photo(photo.file, size).pixels.tobytes()
        except PhotoError as error:
            _log.warning("Left out %r: %s", str(photo.file), error)
            return b""

    with atomic_write(file) as stream:
        readable = bytes(stream.write(pixels) > 0 for pixels in ordered_map(read, photos))
        if not any(readable):
            raise DataError("There is no readable photo to train on.")
        stream.write(readable)
