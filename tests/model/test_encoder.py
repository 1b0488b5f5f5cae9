import hashlib
import os
import pickle
import subprocess
import sys
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import onnx
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from onnx import numpy_helper
from safetensors.numpy import save

import leafdx
from leafdx.model import Encoder
from leafdx.model.hub import HubTensors

PIXELS = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)


@pytest.fixture
def hub(tiny_model, tmp_path, monkeypatch):
    """The tiny encoder with one tensor moved to a mock hub: a maker of such encoders, and the downloads so far."""
    graph = onnx.load_from_string(tiny_model.encoder.graph)
    waves = graph.graph.initializer.pop(0)
    graph.graph.input.append(onnx.helper.make_tensor_value_info("waves", waves.data_type, waves.dims))
    content = save({"stem.weight": numpy_helper.to_array(waves)})
    tensors = HubTensors(
        "a/b", "c0ffee", "w.safetensors", hashlib.sha256(content).hexdigest(), {"waves": "stem.weight"}
    )
    downloads = []

    def download(repository, file, revision, **options):
        downloads.append((repository, file, revision))
        (tmp_path / file).write_bytes(content)
        return tmp_path / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setenv("LEAFDX_CACHE", str(tmp_path / "cache"))
    return lambda: Encoder(graph.SerializeToString(), 32, tensors), downloads


def unplug(monkeypatch):
    def refuse(*args, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)


def test_the_hub_is_asked_once(hub, tiny_model):
    encoder, downloads = hub
    for _ in range(2):
        np.testing.assert_allclose(encoder().run(PIXELS), tiny_model.encoder.run(PIXELS), atol=1e-6)
    assert downloads == [("a/b", "w.safetensors", "c0ffee")]


def test_no_network_and_no_cache_says_just_that(hub, monkeypatch):
    unplug(monkeypatch)
    with pytest.raises(leafdx.ModelError, match="No network, and no cached copy of a/b"):
        hub[0]().run(PIXELS)


@pytest.mark.parametrize(("status", "timeout"), [(401, 10), (403, 10), (404, 2 * 10**9)])
def test_the_hubs_refusal_is_named_however_long_the_timeout(status, timeout, tmp_path, monkeypatch):
    class Refusing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(status)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", timeout)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        download = partial(hf_hub_download, endpoint=f"http://127.0.0.1:{server.server_port}", cache_dir=tmp_path)
        monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
        with pytest.raises(leafdx.ModelError, match=f"^HTTP {status} from the hub, and no cached copy of a/b"):
            HubTensors("a/b", "c0ffee", "w.safetensors", "0" * 64).fetch()
        server.shutdown()


def test_a_downloaded_folder_works_offline_and_mends_itself(hub, tmp_path, monkeypatch):
    expected = hub[0]().run(PIXELS)
    stick = hub[0]().download(tmp_path / "stick")
    unplug(monkeypatch)
    monkeypatch.setenv("LEAFDX_CACHE", str(stick))
    np.testing.assert_array_equal(hub[0]().run(PIXELS), expected)
    content = bytearray((prepared := next(stick.glob("*.prepared"))).read_bytes())
    content[len(content) // 2] ^= 1
    prepared.write_bytes(content)
    np.testing.assert_array_equal(hub[0]().run(PIXELS), expected)


def test_other_tensors_than_the_named_ones_are_refused(hub, tmp_path, monkeypatch):
    (other := tmp_path / "other").write_bytes(b"other tensors")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *args, **options: other)
    with pytest.raises(leafdx.ModelError, match="not the one"):
        hub[0]().run(PIXELS)


def test_processes_that_start_together_after_a_killed_one_all_succeed(hub, tmp_path):
    folder = hub[0]().download(tmp_path / "stick")
    prepared = next(folder.glob("*.prepared"))
    prepared.write_bytes(prepared.read_bytes()[:100])
    prepared.with_suffix(".lock").touch()
    (tmp_path / "job").write_bytes(pickle.dumps((hub[0](), PIXELS)))
    code = "import pickle, sys; encoder, pixels = pickle.load(open(sys.argv[1], 'rb')); print(encoder.run(pixels))"
    command, environment = [sys.executable, "-c", code, tmp_path / "job"], os.environ | {"LEAFDX_CACHE": str(folder)}
    children = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert {child.communicate()[0] for child in children} == {f"{hub[0]().run(PIXELS)}\n"}


@pytest.fixture
def int8(tiny_model, tmp_path, monkeypatch):
    """Gives a fresh int8 encoder's embedding, beside what the prepared graph gives in plain ONNX Runtime."""
    monkeypatch.setenv("LEAFDX_CACHE", str(tmp_path))
    encoder = partial(Encoder, tiny_model.encoder.graph, 32, int8=True)
    plain = onnxruntime.InferenceSession(encoder().runnable_graph())
    return lambda: encoder().run(PIXELS), plain.run(["embedding"], {"pixels": PIXELS[None]})[0][0]


@pytest.mark.parametrize("damage", [bytes, lambda b: b"", lambda b: b[:99], lambda b: b[:-400] + bytes(8) + b[-392:]])
def test_the_fused_copy_gives_the_same_answer_even_if_damaged(int8, tmp_path, damage):
    embed, expected = int8
    embed()
    (fused,) = tmp_path.glob("*.fused")
    fused.write_bytes(damage(fused.read_bytes()))
    np.testing.assert_allclose(embed(), expected, atol=1e-5)


def test_a_cache_that_cannot_be_written_needs_no_fused_copy(int8, tmp_path, monkeypatch):
    def refuse(*args, **options):
        raise PermissionError

    embed, expected = int8
    monkeypatch.setattr("os.mkdir", refuse)
    np.testing.assert_allclose(embed(), expected, atol=1e-5)
    assert not list(tmp_path.glob("*.fused"))
