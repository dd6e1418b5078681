import csv
import io
import json
import time
from dataclasses import replace
from datetime import date

from playwright.sync_api import expect

from photoveil import Options
from photoveil.report import FaceReport, HashReport, ModelReport, Report, RetrievalReport
from photoveil_daemon.store.history import Entry, History
from tests import photos
from tests.browser.page.visit import MARKUP
from tests.daemon.test_history import ATTRIBUTES
from tests.folders.watched import Watched

DAY = 86400


def record_a_month(home):
    """A job a day, each a little less alike than the one before. Every tenth did not verify."""
    history = History(home)
    search = HashReport(
        name="hash",
        in_loss=True,
        threshold=6,
        hamming_distance=21,
        nearest_cluster=9,
        references=1200,
        retrieved_before=37,
        retrieved_after=2,
        expected_queries_before=32,
        expected_queries_after=600,
    )
    unfooled = replace(search, name="other", in_loss=False, hamming_distance=6)
    for day in range(30):
        face = FaceReport(
            box=(0, 0, 90, 90),
            action="anonymize" if day == 29 else "cloak",
            verdict="hidden" if day % 10 else "still_matches",
            similarity={"judge": 0.1 + day / 100},
            similarity_before={"judge": 0.98},
        )
        report = Report(
            reasons=() if day % 10 else ("face_still_matches",),
            faces=(face,),
            faces_searched=True,
            retrieval=RetrievalReport(verdict="hidden", models=(search, unfooled)),
            models=(ModelReport(name="judge", role="check", threshold=0.4),),
            attribute_privacy=ATTRIBUTES if day == 29 else None,
            ssim=0.97,
            psnr=38,
        )
        history.record(
            Entry(source="cli", name=f"day {day}.jpg", created=time.time() - (day + 0.5) * DAY), Options(), report
        )
    history.close()


def test_the_history_pages_filters_plots_exports_and_clears(visit, daemon):
    page = visit.page
    record_a_month(daemon.home)
    jobs = daemon.api("GET", "/jobs").json()["jobs"]
    visit.go("History")
    visit.sees("1\N{EN DASH}25 of 30")
    expect(page.get_by_role("img", name="Privacy: from 39% on")).to_be_visible()
    expect(page.get_by_role("img", name="Visual quality: from 97% on")).to_be_visible()
    visit.check_accessible()
    visit.press("Older")
    visit.press("day 29.jpg")
    ours, second = page.locator(".search").first, page.locator(".search").last
    expect(ours).to_contain_text("Lost the photo")
    expect(ours).to_contain_text("Of 1,200 searches with other photos, 37 found it before and 2 now")
    expect(page.get_by_role("dialog")).to_contain_text("Hidden from 1 of 2")
    expect(second).to_contain_text("Finds it less oftenA search with the original photo still finds this copy")
    visit.sees("someone who knows the person may still tell")
    expect(page.get_by_text("k-anonymity")).to_be_hidden()
    page.get_by_text("Privacy of the traits").click()
    visit.sees("k-anonymity14")
    visit.sees("population of 1,200 faces. They do not describe the pixels")
    visit.check_accessible()
    page.keyboard.press("Escape")
    expect(visit.button("day 29.jpg")).to_be_focused()

    page.get_by_label("Faces", exact=True).select_option("Replaced faces")
    visit.sees("1 of 1")
    page.get_by_label("Faces", exact=True).select_option("Any faces")
    page.get_by_label("Period").select_option("Last 7 days")
    visit.sees("7 of 7")
    assert len(json.loads(visit.downloads("Export JSON")[1])) == 7
    page.get_by_label("Period").select_option("Between dates")
    first, last = (date.fromtimestamp(job["created"]) for job in (jobs[12], jobs[10]))
    page.get_by_label("From", exact=True).fill(first.isoformat())
    page.get_by_label("To", exact=True).fill(last.isoformat())
    within = [job["name"] for job in jobs if first <= date.fromtimestamp(job["created"]) <= last]
    expect(page.get_by_role("table").get_by_role("button")).to_have_text(within)
    visit.go("Settings")
    page.go_back()
    expect(page.get_by_role("table").get_by_role("button")).to_have_text(within)
    expect(page.get_by_label("From", exact=True)).to_have_value(first.isoformat())
    page.get_by_label("Period").select_option("Any time")
    page.get_by_label("Result").select_option("Not fully protected")
    visit.sees("3 of 3")
    rows = csv.DictReader(io.StringIO(visit.downloads("Export CSV")[1].decode("utf-8-sig")))
    assert {row["name"] for row in rows} == {"day 0.jpg", "day 10.jpg", "day 20.jpg"}

    visit.press("Clear")
    visit.sees("Clear 3 records?")
    visit.press("Clear")
    visit.sees("Nothing matches")
    page.get_by_label("Result").select_option("Any result")
    page.get_by_role("searchbox").fill("day 2")
    visit.sees("10 of 10")


def test_a_job_appears_as_it_ends_and_a_name_like_a_tag_stays_text(visit, daemon):
    visit.go("History")
    visit.sees("No photos yet")
    daemon.api("POST", "/protect", data=photos.with_gps(photos.landscape().reduce(4)), name=MARKUP).raise_for_status()
    visit.button(MARKUP).focus()
    daemon.api("POST", "/protect", data=b"words", name="notes.txt")
    expect(visit.page.get_by_role("row", name="notes.txt")).to_contain_text("Failed")
    visit.page.keyboard.press("Enter")  # the update has left the focus where it was
    expect(visit.page.get_by_role("dialog").get_by_role("heading").first).to_have_text(MARKUP)
    expect(visit.page.locator("img[src=x]")).to_have_count(0)


def test_what_waits_is_found_and_a_photo_restored_after_watching_stopped_is_shown_as_restored(visit, daemon, tmp_path):
    folder, rows = Watched(daemon, tmp_path), visit.page.locator("tbody tr")
    daemon.configure(review=True)
    folder.watch()
    for name in "a.jpg", "b.jpg":
        folder.drop(name)
        waiting = folder.until(name, "review")
    visit.go("History")
    visit.page.get_by_label("Result").select_option("Waits for your look")
    expect(rows.locator(".badge")).to_have_text(["Waits for your look"] * 2)
    folder.decide(waiting, "accept")
    expect(rows.get_by_role("button")).to_have_text(["a.jpg"])

    (folder / "b.jpg").rename(folder / "beach.jpg")
    folder.until("beach.jpg")
    folder.unwatch()
    visit.page.get_by_label("Result").select_option("Any result")
    visit.page.get_by_role("searchbox").fill("beach")
    expect(rows).to_contain_text(["You accepted it. Renamed since, to beach.jpg."])
    visit.press("b.jpg")
    visit.press("Restore the original")
    visit.press("Restore")
    expect(rows.locator(".badge")).to_have_text(["Restored"])
