"""How leafdx sets up ONNX Runtime."""

import os

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as native

# ONNX Runtime's exceptions share no base class of their own.
GRAPH_ERRORS = (
    RuntimeError,
    native.Fail,
    native.InvalidArgument,
    native.InvalidGraph,
    native.InvalidProtobuf,
    native.NoModel,
    native.NotImplemented,
    native.RuntimeException,
)


def session_options() -> onnxruntime.SessionOptions:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Cores are kept busy with a photo each, which scales better.
    options.log_severity_level = 4
    # A graph from a stranger must not read files by naming them as its tensors.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    return options


def open_session(graph: bytes, int8: bool = False) -> onnxruntime.InferenceSession:
    """A session on the GPU where there is one. int8 graphs stay on the CPU, which alone has their operators."""
    providers: list[str | tuple[str, dict[str, int]]] = ["CPUExecutionProvider"]
    if not int8 and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, ("CUDAExecutionProvider", {"use_tf32": 0}))
    return onnxruntime.InferenceSession(graph, session_options(), providers, enable_fallback=False)
