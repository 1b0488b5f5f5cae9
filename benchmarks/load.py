"""Many clients against `leafdx serve` on loopback: speed beside the command's, wrong replies, memory and health."""

import argparse
import http.client
import json
import random
import statistics
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
from serving import LEAFDX, serving

from leafdx.photos import find_photos
from leafdx.web.limits import Limits

BOUNDARY = "leafdx-benchmark-boundary"
Answers = dict[Path, dict[str, Any]]


def run_command(photos: list[Path], model: str) -> tuple[Answers, float]:
    """The command's answers, and its photos a second from the first row to the last, so without its start-up."""
    command = [*LEAFDX, "diagnose", "--model", model, "--format", "jsonl", *map(str, photos)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        rows = [(time.perf_counter(), json.loads(line)) for line in process.stdout or ()]
    answers = {photo: row for photo, (_, row) in zip(photos, rows, strict=True)}
    return answers, (len(rows) - 1) / (rows[-1][0] - rows[0][0])


def send(connection: http.client.HTTPConnection, photo: Path, name: str, expected: dict[str, Any]) -> str:
    """Send one photo, and say how it went."""
    head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="photos"; filename="{name}"\r\n\r\n'
    body = head.encode() + photo.read_bytes() + f"\r\n--{BOUNDARY}--\r\n".encode()
    try:
        connection.request("POST", "/api/diagnose", body, {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"})
        reply = connection.getresponse()
        content = reply.read()
    except OSError, http.client.HTTPException:
        connection.close()
        return "failed"
    if reply.status == 503 and reply.headers["Retry-After"]:
        time.sleep(int(reply.headers["Retry-After"]))
        return "refused"
    if reply.status != 200:
        return "failed"
    return "right" if json.loads(content) == [expected | {"photo": name}] else "mixed up"


def client(address: str, answers: Answers, seed: int, until: float) -> Counter[str]:
    connection, draw, photos = http.client.HTTPConnection(address, timeout=60), random.Random(seed), list(answers)
    outcomes: Counter[str] = Counter()
    while time.perf_counter() < until:
        photo = draw.choice(photos)
        outcomes[send(connection, photo, f"{seed}-{outcomes.total()}", answers[photo])] += 1
    connection.close()
    return outcomes


def watch(address: str, server: psutil.Process, until: float) -> tuple[list[float], list[float]]:
    """Five times a second: the milliseconds that /api/health takes, and the server's megabytes."""
    connection, waits, sizes = http.client.HTTPConnection(address, timeout=60), [], []
    while (start := time.perf_counter()) < until:
        connection.request("GET", "/api/health")
        connection.getresponse().read()
        waits.append(1000 * (time.perf_counter() - start))
        sizes.append(server.memory_info().rss / 1e6)
        time.sleep(0.2)
    return waits, sizes


def load(address: str, pid: int, answers: Answers, clients: int, seconds: float) -> dict[str, Any]:
    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client, address, answers, seed, start + seconds) for seed in range(clients)]
        waits, sizes = watch(address, psutil.Process(pid), start + seconds)
    outcomes = sum((each.result() for each in running), Counter[str]())
    return {
        "outcomes": outcomes,
        "rate": outcomes["right"] / (time.perf_counter() - start),
        "waits": waits,
        "sizes": sizes,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photos")
    parser.add_argument("--model", default="default")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--sample", type=int, default=300, help="how many of the photos to use")
    options = parser.parse_args()

    photos = find_photos(options.photos).photos
    answers, command_rate = run_command(
        random.Random(0).sample(photos, min(options.sample, len(photos))), options.model
    )
    with serving(options.model) as (link, pid):
        steady = load(urlsplit(link).netloc, pid, answers, options.clients, options.seconds)
        crowd = 2 * Limits().queue
        burst = load(urlsplit(link).netloc, pid, answers, crowd, 2)["outcomes"]
    outcomes, waits, sizes = steady["outcomes"], steady["waits"], steady["sizes"]
    quarters = ", ".join(f"{sizes[len(sizes) * quarter // 4 - 1]:.0f}" for quarter in (1, 2, 3, 4))
    rows = {
        "Photos a second, command": f"{command_rate:.1f}",
        "Photos a second, API": f"{steady['rate']:.1f} ({steady['rate'] / command_rate:.0%})",
        "Replies": f"{outcomes.total():,}",
        "Failed, mixed up, refused": f"{outcomes['failed']}, {outcomes['mixed up']}, {outcomes['refused']}",
        "Memory after each quarter": f"{quarters} MB",
        "`/api/health`: median, slowest": f"{statistics.median(waits):.0f} ms, {max(waits):.0f} ms",
        f"Then {crowd} clients: right, 503 with `Retry-After`, neither": (
            f"{burst['right']}, {burst['refused']}, {burst['failed'] + burst['mixed up']}"
        ),
    }
    print(f"| {options.clients} clients for {options.seconds:g} s | |\n|---|---|")
    for name, figure in rows.items():
        print(f"| {name} | {figure} |")


if __name__ == "__main__":
    main()
