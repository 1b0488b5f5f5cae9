"""Keep an int8 graph as ONNX Runtime rewrites it, which nearly halves the time to open it.

The copy suits one release of ONNX Runtime on one kind of processor, and can always be made again.
"""

import mmap
import platform
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import onnxruntime
from onnxruntime import GraphOptimizationLevel, InferenceSession

from leafdx.model.runtime import GRAPH_ERRORS, open_session, session_options


def open_fused(folder: Path, name: str, graph: Callable[[], bytes]) -> InferenceSession:
    """A session on the copy in `folder`, which is made from `graph` if it is missing or damaged."""
    stem = f"{name}-{platform.machine()}-{onnxruntime.__version__}"
    for file in folder.glob(f"{stem}-*.fused"):
        with suppress(OSError, ValueError):
            if file.stem == f"{stem}-{_checksum(file)}":
                return _open(file)
    source = graph()
    with suppress(OSError, *GRAPH_ERRORS):  # The folder may be read-only or full.
        return _open(_write(source, folder, stem))
    return open_session(source, int8=True)


def _open(file: Path) -> InferenceSession:
    options = session_options()
    options.graph_optimization_level = GraphOptimizationLevel.ORT_DISABLE_ALL
    return InferenceSession(file, options, ["CPUExecutionProvider"], enable_fallback=False)


def _write(graph: bytes, folder: Path, stem: str) -> Path:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(dir=folder) as scratch:
        draft, options = Path(scratch, "fused.onnx"), session_options()
        options.graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(draft)
        InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=False)
        return draft.replace(folder / f"{stem}-{_checksum(draft)}.fused")


def _checksum(file: Path) -> str:
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return f"{zlib.crc32(content):08x}"
