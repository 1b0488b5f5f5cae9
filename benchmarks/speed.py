"""Time `leafdx diagnose` against what a user could run instead: whole processes, side by side.

The plain peer runs at the faster of fp32 and bf16. The fastest peer is the quicker of ONNX Runtime and, where it is
installed, OpenVINO. The network alone is leafdx's encoder on decoded pixels, with no start-up: the limit.
"""

import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from itertools import cycle, islice, takewhile
from pathlib import Path

from speed_bench import LEAFDX, fill, heading, options, phone_photo, row, start, timed

import leafdx
from leafdx.parallel import ordered_map
from leafdx.photos import read_photo

PEER = [sys.executable, Path(__file__).with_name("speed_peer.py")]
RUNTIMES = [name for name in ("onnxruntime", "openvino") if find_spec(name)]
WITH_OPTIONS = "256 px, cold start, with an option"


def network_rate(name, files):
    """Photos a second through the encoder alone."""
    model = leafdx.load(name)
    pixels = [read_photo(file, model.size).pixels for file in files[:20]]
    model.encoder.run(pixels[0])
    began = time.perf_counter()
    feed = takewhile(lambda _: time.perf_counter() < began + 2, cycle(pixels))
    return len(list(ordered_map(model.encoder.run, feed))) / (time.perf_counter() - began)


def main():
    parser = options(__doc__)
    parser.add_argument("--compact", default="compact")
    arguments = parser.parse_args()
    files, scale = [photo.file for photo in start(arguments)], arguments.scale
    models = {"dinov2": arguments.model, "mobilenet": arguments.compact}
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        large = [phone_photo(list(islice(cycle(files), 200 * n, 200 * n + 200)), work / f"{n}.jpg") for n in range(4)]
        one = fill(work / "one", files, 1)
        jobs = [
            ("256 px", "dinov2", fill(work / "small", files, 1000 * scale)),
            ("12 megapixels", "dinov2", fill(work / "large", large, 100 * scale)),
            ("256 px, cold start", "dinov2", one),
            (WITH_OPTIONS, "dinov2", one),
            ("256 px", "mobilenet", fill(work / "many", files, 6000 * scale)),
        ]
        precision = {}
        for network, model in models.items():
            prepared = subprocess.run([*PEER, "prepare", network, work], capture_output=True, text=True, check=True)
            precision[network] = prepared.stdout.split()[-1]
            # Everyone's caches are made ready first.
            timed([*LEAFDX, "diagnose", one, "--model", model])
            for way in RUNTIMES:
                timed([*PEER, way, network, work, one])

        results = []
        for kind, network, folder in jobs:
            commands = {way: [*PEER, way, network, work, folder] for way in (precision[network], *RUNTIMES)}
            named = ["--model", models[network]] if kind == WITH_OPTIONS or models[network] != "default" else []
            commands["leafdx"] = [*LEAFDX, "diagnose", folder, *named]
            rounds = [{way: timed(commands[way]) for way in commands} for _ in range(5 if folder == one else 1)]
            best = {way: min((each[way] for each in rounds), key=lambda timing: timing.seconds) for way in commands}
            results.append((kind, network, len(list(folder.iterdir())), best))

    rates = {network: network_rate(model, files) for network, model in models.items()}
    heading("Model", "Photos", "leafdx", "Memory", "Plain peer", "Gain", "Fastest peer", "Gain", "Network alone")
    for kind, network, count, best in results:
        ours = best["leafdx"]
        cells = [
            Path(models[network]).stem,
            f"{count:,} of {kind}",
            f"{ours.seconds:.2f} s",
            f"{ours.megabytes:.0f} MB",
        ]
        for way in (precision[network], min(RUNTIMES, key=lambda runtime: best[runtime].seconds)):
            cells += [f"{best[way].seconds:.2f} s ({way})", f"{best[way].seconds / ours.seconds:.1f}x"]
        row(*cells, f"{count / rates[network]:.2f} s")


if __name__ == "__main__":
    main()
