"""The encoder: an ONNX graph from pixels to an embedding."""

import hashlib
import shutil
import threading
import zipfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from leafdx.errors import ModelError
from leafdx.files import StrPath, atomic_write
from leafdx.model.fused import open_fused
from leafdx.model.hub import CACHE_VARIABLE, HubTensors, cache_folder
from leafdx.model.linear import Array
from leafdx.model.runtime import GRAPH_ERRORS, open_session


class Encoder:
    """Runs a graph whose input `pixels` is uint8 RGB (n, size, size, 3).

    Its outputs are `embedding` (n, d) and perhaps `patches` (n, rows, columns, d), each patch's share of the embedding.
    Photos run one at a time, so that an embedding never depends on its neighbours. It is safe across threads.
    """

    def __init__(self, graph: bytes, size: int, hub: HubTensors | None = None, int8: bool = False) -> None:
        self.graph, self.size, self.hub, self.int8 = graph, size, hub, int8
        self._lock = threading.Lock()
        self._session: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.graph, self.size, self.hub, self.int8)

    @cached_property
    def identity(self) -> str:
        """A hash of all that decides the embeddings."""
        digest = hashlib.sha256(self.graph)
        digest.update(repr((self.size, self.int8, self.hub and (self.hub.sha256, self.hub.inputs))).encode())
        return digest.hexdigest()

    @property
    def width(self) -> int:
        return len(self.run(np.zeros((self.size, self.size, 3), np.uint8)))

    def run(self, pixels: Array) -> Array:
        """Maps one photo (size, size, 3) to its embedding (d,)."""
        return self._outputs(["embedding"], pixels)[0]

    def patches(self, pixels: Array) -> Array | None:
        """Maps one photo to (rows, columns, d), or to None if this graph has no patches."""
        return self.run_with_patches(pixels)[1]

    def run_with_patches(self, pixels: Array) -> tuple[Array, Array | None]:
        """The results of `run` and `patches`, from one pass."""
        if not any(output.name == "patches" for output in self.start().get_outputs()):
            return self.run(pixels), None
        embedding, patches = self._outputs(["embedding", "patches"], pixels)
        return embedding, patches

    def _outputs(self, names: list[str], pixels: Array) -> list[Array]:
        try:
            return [batch[0] for batch in self.start().run(names, {"pixels": pixels[None]})]
        except GRAPH_ERRORS as error:
            raise ModelError(f"The model's encoder does not run: {str(error).splitlines()[0]}") from error

    def start(self) -> Any:
        """Get ready now rather than at the first photo; return the session."""
        with self._lock:
            if self._session is None:
                try:
                    self._session = self._open()
                except GRAPH_ERRORS as error:
                    raise ModelError(f"The model's encoder does not load: {str(error).splitlines()[0]}") from error
            return self._session

    def _open(self) -> Any:
        if self.int8:
            return open_fused(cache_folder(), self._cache_key, self.runnable_graph)
        return open_session(self.runnable_graph())

    @property
    def needs_preparing(self) -> bool:
        return self.hub is not None or self.int8

    def runnable_graph(self) -> bytes:
        """The self-contained graph that runs. It is prepared once and cached, by one process at a time."""
        if not self.needs_preparing:
            return self.graph
        path = cache_folder() / self._prepared_name
        return _read_prepared(path) or self._prepare(path)

    def download(self, folder: StrPath | None = None) -> Path:
        """Make this encoder work without a network: here, or wherever LEAFDX_CACHE names a copy of `folder`."""
        target = cache_folder() if folder is None else Path(folder)
        target.mkdir(parents=True, exist_ok=True)
        if self.needs_preparing and not _read_prepared(target / self._prepared_name):
            _write_prepared(target / self._prepared_name, self.runnable_graph())
        if self.hub and folder is not None:
            with atomic_write(target / self.hub.local_name) as copy, self.hub.fetch().open("rb") as source:
                shutil.copyfileobj(source, copy)
        return target

    @property
    def _cache_key(self) -> str:
        return self.identity[:32]

    @property
    def _prepared_name(self) -> str:
        return f"{self._cache_key}.prepared"

    def _prepare(self, path: Path) -> bytes:
        from filelock import FileLock

        from leafdx.model.prepare import prepare

        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not (graph := _read_prepared(path)):
                    graph = prepare(self.graph, self.hub, self.int8)
                    _write_prepared(path, graph)
        except OSError as error:
            raise ModelError(
                f"Cannot prepare the model in {path.parent}: {error.strerror}. Set {CACHE_VARIABLE} to another folder."
            ) from error
        return graph


def _write_prepared(path: Path, graph: bytes) -> None:
    # A zip, for its checksum: a damaged cache is rebuilt rather than believed.
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("encoder.onnx", graph)


def _read_prepared(path: Path) -> bytes | None:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.read("encoder.onnx")
    except OSError, EOFError, KeyError, RuntimeError, ValueError, zipfile.BadZipFile:
        return None
