"""How fast the daemon answers the page's questions about a long history."""

import argparse
import random
import statistics
import time
import timeit
from contextlib import closing
from functools import partial

from benchmarks.running_daemon import running_daemon, temporary_home, wait_until_warm
from photoveil.options import Options
from photoveil.report import FaceReport, ModelReport, Report, RetrievalReport
from photoveil_daemon.store.history import Entry, History
from photoveil_daemon.store.home import Home

MODELS = (
    ModelReport(name="maker", role="cloak", threshold=0.3),
    ModelReport(name="judge", role="check", threshold=0.3),
)


def fill(home: Home, jobs: int) -> None:
    """Made-up jobs with two faces each, over the last 300 days."""
    chance, now = random.Random(0), time.time()
    with closing(History(home)) as history:
        for number in range(jobs):
            scores = {model.name: chance.random() / 3 for model in MODELS}
            before = dict.fromkeys(scores, 0.98)
            face = FaceReport(
                box=(9, 9, 99, 99), action="cloak", verdict="hidden", similarity=scores, similarity_before=before
            )
            report = Report(
                faces=(face, face),
                faces_searched=True,
                retrieval=RetrievalReport(verdict="hidden"),
                models=MODELS,
                removed_metadata=("location", "camera", "time"),
                ssim=chance.uniform(0.95, 1),
                psnr=chance.uniform(35, 45),
            )
            name = f"IMG_{number:06}.jpg"
            created = now - 300 * 86400 * (1 - number / jobs)
            entry = Entry(
                source="folder",
                name=name,
                input=f"/photos/holidays/{name}",
                output=f"/photos/protected/{name}",
                created=created,
            )
            history.record(entry, Options(), report)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000)
    jobs = parser.parse_args().jobs
    questions: dict[str, tuple[str, dict[str, object]]] = {
        "first page": ("/jobs", {}),
        "last page": ("/jobs", {"offset": max(0, jobs - 50)}),
        "partial only": ("/jobs", {"status": "partial"}),
        "search": ("/jobs", {"search": "img_000007"}),
        "covered only": ("/jobs", {"faces": "cover"}),
        "plots": ("/jobs/series", {}),
    }
    with temporary_home(defaults={"faces": "keep", "retrieval": "keep"}) as home:
        fill(home, jobs)
        print(f"{jobs:,} jobs in {home.history.stat().st_size / 1e6:.0f} MB; median of 5")
        with running_daemon(home) as client:
            wait_until_warm(client)
            assert client.request("GET", "/jobs")["total"] == jobs
            for name, (path, query) in questions.items():
                seconds = timeit.repeat(partial(client.request, "GET", path, None, **query), number=1, repeat=5)
                print(f"{name:20}{statistics.median(seconds) * 1000:6.0f} ms")


if __name__ == "__main__":
    main()
