import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from PIL import ExifTags, Image

from photoveil_daemon.access.client import connect
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.settings import Overrides
from tests.daemon.conftest import job_of, opened, photo, refusal
from tests.daemon_process import wait_for
from tests.photos import astronaut, landscape, saved


def test_a_photo_comes_back_without_its_location_and_is_recorded(daemon):
    answer = daemon.api(
        "POST", "/protect", data=photo(), name="été 🌞.jpg", site="https://me:pw@Site.example:443/a?b=c"
    )
    assert answer.headers["Content-Type"] == "image/jpeg"
    assert (answer.headers["Photoveil-Status"], answer.headers["Photoveil-Hold"]) == ("protected", "no")
    assert not opened(answer.content).getexif()
    job = job_of(daemon, answer)
    assert (job["name"], job["site"], job["source"]) == ("été 🌞.jpg", "https://site.example", "upload")
    assert "location" in job["removed_metadata"] and job["summary"].startswith("Cleaned.")


def test_the_query_wins_over_the_settings_which_apply_without_a_restart(daemon):
    daemon.configure(defaults={"format": "png"})
    assert opened(daemon.api("POST", "/protect", data=photo()).content).format == "PNG"
    answer = daemon.api("POST", "/protect", data=photo(), format="webp")
    assert (opened(answer.content).format, answer.headers["Content-Type"]) == ("WEBP", "image/webp")


def test_a_body_of_unknown_length_works_too(daemon):
    data = photo()
    assert opened(daemon.api("POST", "/protect", data=iter([data[:99], data[99:]])).content).size == (96, 64)


def test_the_high_risk_preset_covers_faces_and_drawn_boxes_shows_progress_and_asks_for_a_look(daemon):
    query = {"preset": "high-risk", "face": "380,380,60,60,cover", "job": "followed-0123456789"}
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(daemon.api, "POST", "/protect", data=saved(astronaut()), **query)
        seen = []
        wait_for(lambda: seen.append(daemon.api("GET", f"/jobs/{query['job']}").json().get("stage")) or sent.done())
    assert set(seen) - {None, "waiting", "starting", "saving"}, "the engine's own stages are shown"
    answer = sent.result()
    job = job_of(daemon, answer)
    assert answer.headers["Photoveil-Hold"] == job["hold"] == "review"
    assert job["options"]["detection"] == "eager"
    assert len(job["faces"]) >= 2 and {face["action"] for face in job["faces"]} == {"cover"}
    low, high = opened(answer.content).convert("L").crop((390, 390, 430, 430)).getextrema()
    assert high - low <= 4


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ({"faces": "blur"}, "faces cannot be 'blur'"),
        ({"strenght": "strong"}, "strenght is not a known name"),
        ({"faces": ["cloak", "keep"]}, "faces is given twice"),
        ({"face": "1,2,0,4,cover"}, "written like"),
        ({"closeness": "1.5"}, "closeness must be from 0 to 1"),
        ({"epsilon": "nan"}, "epsilon must be a number"),
        ({"pinned": "smile,hair"}, "cannot be 'hair'"),
        ({"seed": "-1"}, "seed"),
        ({"site": "example"}, "written like"),
        ({"job": "short"}, "job"),
        ({"models": "/somewhere"}, "models is not a known name"),
    ],
)
def test_a_bad_option_is_refused_by_name(daemon, query, named):
    answer = daemon.api("POST", "/protect", data=photo(), **query)
    assert refusal(answer) == (400, "bad_option") and named in answer.json()["message"]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", (400, "empty")),
        (b"Dear diary", (415, "not_an_image")),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", (415, "unsupported_format")),
        (saved(landscape())[:20_000], (422, "damaged")),
    ],
    ids=["empty", "text", "svg", "truncated"],
)
def test_a_bad_file_gets_its_error_and_is_listed_as_failed(daemon, data, expected):
    answer = daemon.api("POST", "/protect", data=data)
    assert refusal(answer) == refusal(daemon.api("POST", "/preview", data=data)) == expected
    job = job_of(daemon, answer)
    assert (job["status"], job["error"]) == ("failed", answer.json())


def test_a_file_past_the_limit_is_refused_before_it_is_sent(daemon):
    with closing(http.client.HTTPConnection("127.0.0.1", daemon.port, timeout=60)) as connection:
        headers = {"Authorization": f"Bearer {daemon.token}", "Content-Length": "200000001"}
        connection.request("POST", "/api/v1/protect", headers=headers)
        answer = connection.getresponse()
        assert answer.status == 413 and "200 MB" in json.load(answer)["message"]


def test_an_id_is_used_once(daemon):
    first, second = (daemon.api("POST", "/protect", data=photo(), job="a" * 16) for _ in "12")
    assert first.headers["Photoveil-Job"] == "a" * 16 and refusal(second) == (409, "conflict")


def test_our_own_output_is_not_protected_twice_unless_more_is_asked(daemon):
    once = daemon.api("POST", "/protect", data=photo()).content
    daemon.api("DELETE", "/jobs")
    again = daemon.api("POST", "/protect", data=once, name="renamed.jpg")
    assert again.content == once and job_of(daemon, again)["skipped"]
    assert not job_of(daemon, daemon.api("POST", "/protect", data=once, format="png"))["skipped"]


@pytest.mark.parametrize("format", ["JPEG", "HEIF"])
def test_a_preview_is_a_small_upright_jpeg_and_leaves_no_record(daemon, format):
    pytest.importorskip("pillow_heif").register_heif_opener()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    answer = daemon.api(
        "POST", "/preview", data=saved(landscape().resize((200, 100)), format, exif=exif.tobytes()), size=50
    )
    assert (opened(answer.content).format, opened(answer.content).size) == ("JPEG", (25, 50))
    assert (answer.headers["Photoveil-Width"], answer.headers["Photoveil-Height"]) == ("100", "200")
    assert daemon.api("GET", "/jobs").json()["total"] == 0


def test_the_command_line_can_use_the_running_daemon(daemon):
    client = connect(daemon.home)
    data, job = client.protect(photo(), Overrides(format="png", keep_credit=False), name="a&b=c.jpg")
    assert (opened(data).format, job["source"], job["name"]) == ("PNG", "cli", "a&b=c.jpg")
    with pytest.raises(DaemonError) as raised:
        client.protect(b"Dear diary")
    assert raised.value.code == "not_an_image"
