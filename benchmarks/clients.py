"""Many clients at once, with good and bad requests: does each get its own right answer, and does /health stay quick?"""

import argparse
import io
import random
import statistics
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import requests
from PIL import ExifTags, Image
from skimage import data

from benchmarks.running_daemon import running_daemon, temporary_home, wait_until_warm
from photoveil_daemon.access.client import Client

CLEAN = {"faces": "keep", "retrieval": "keep"}


@dataclass(frozen=True)
class Request:
    kind: str
    body: bytes
    expected: str | tuple[int, int]
    """An error's code, or the size of the photo. No two photos have the same, so a mix-up would show."""
    query: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


def make_request(number: int, chance: random.Random) -> Request:
    size = (400 + number % 100, 400 + number // 100)
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Camera"
    image = Image.fromarray(data.astronaut()).resize(size)
    image.save(file := io.BytesIO(), chance.choice(["JPEG", "JPEG", "PNG", "WEBP"]), exif=exif)
    photo = file.getvalue()
    weights = {
        1: [
            Request("default settings", photo, size),
            Request("empty", b"", "empty", CLEAN),
            Request("not an image", chance.randbytes(5000).rjust(5010), "not_an_image", CLEAN),
            Request("truncated", photo[: len(photo) // 2], "damaged", CLEAN),
            Request("bad option", photo, "bad_option", {"strength": "extreme"}),
            Request("wrong token", photo, "unauthorized", headers={"Authorization": "Bearer wrong"}),
            Request("foreign origin", photo, "bad_origin", headers={"Origin": "https://site.example"}),
        ],
        3: [Request("cover", photo, size, CLEAN | {"faces": "cover"})],
        6: [Request("metadata only", photo, size, CLEAN)],
    }
    return chance.choice([request for weight, kinds in weights.items() for request in kinds * weight])


def answered_rightly(client: Client, request: Request) -> bool:
    headers = {"Authorization": f"Bearer {client.token}"} | request.headers
    url = f"http://127.0.0.1:{client.port}/api/v1/protect"
    answer = requests.post(url, request.body, params=request.query, headers=headers, timeout=900)
    if not answer.ok:
        return answer.json()["code"] == request.expected
    photo = Image.open(io.BytesIO(answer.content))
    return photo.size == request.expected and not photo.getexif()


def send_all(client: Client, batch: list[Request], clients: int) -> list[bool]:
    with ThreadPoolExecutor(clients) as pool:
        return list(pool.map(partial(answered_rightly, client), batch))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--requests", type=int, default=500)
    asked, chance = parser.parse_args(), random.Random(0)
    batch = [make_request(number, chance) for number in range(asked.requests)]
    # The clients have a process of their own, or the timing of /health would include their hold on the interpreter.
    with temporary_home() as home, running_daemon(home) as client, ProcessPoolExecutor(1) as elsewhere:
        wait_until_warm(client)
        started, waits = time.perf_counter(), []
        sending = elsewhere.submit(send_all, client, batch, asked.clients)
        while not sending.done():
            before = time.perf_counter()
            requests.get(f"http://127.0.0.1:{client.port}/api/v1/health", timeout=60).raise_for_status()
            waits.append((time.perf_counter() - before) * 1000)
            time.sleep(0.02)
        seconds = time.perf_counter() - started
    right = Counter(request.kind for request, correct in zip(batch, sending.result(), strict=True) if correct)
    for kind, sent in Counter(request.kind for request in batch).most_common():
        print(f"{kind:20}{right[kind]:4} of {sent} right")
    print(f"{right.total()} of {len(batch)} right, from {asked.clients} clients in {seconds:.0f} s")
    print(f"/health, {len(waits)} times: median {statistics.median(waits):.0f} ms, slowest {max(waits):.0f} ms")
    raise SystemExit(right.total() != len(batch))


if __name__ == "__main__":
    main()
