"""Whatever goes wrong, the upload waits for the user."""

from playwright.sync_api import expect

RAW = b"FUJIFILMCCD-RAW 0201FF383501" + bytes(200)


def test_with_the_daemon_down_the_upload_waits_and_goes_on_when_it_is_back(user, daemon, photo):
    daemon.stop()
    visit = user.open("input")
    user.pick(photo)
    user.sees("Photoveil is not running")
    assert visit.got_nothing()
    daemon.start()
    assert visit.got_only_protected()


def test_a_daemon_restarted_in_mid_upload_finishes_the_batch(user, daemon, save):
    def finished():
        return daemon.api("GET", "/jobs", search="restart-").json()["total"]

    paths = [save(f"restart-{number}.jpg") for number in range(12)]
    visit = user.open("input")
    user.pick(*paths)
    user.until(finished)
    daemon.kill()
    user.sees("Upload held")
    assert visit.got_nothing()
    daemon.start()
    assert visit.got_only_protected(len(paths))
    assert [file.name for file in visit.uploaded] == [path.name for path in paths]


def test_an_unpaired_browser_holds_the_upload_and_cancel_sends_nothing(user, extension, photo):
    extension.store(token="")
    visit = user.open("form")
    user.pick(photo)
    user.sees("not connected")
    user.page.click("#send")
    user.choose("Cancel")
    visit.wait("cancelled")
    assert visit.got_nothing()
    assert user.page.url == visit.url


def test_a_stranger_on_the_port_gets_neither_photo_nor_token(user, relay, daemon, photo):
    relay.knows_token = False  # it passes on the real daemon's proof, which is for another port
    visit = user.open("input")
    user.pick(photo)
    user.sees("is not the Photoveil")
    assert {path for path, _, _ in relay.requests} == {"/api/v1/health"}
    assert not any(daemon.token in str(headers) for _, headers, _ in relay.requests)
    assert visit.got_nothing()


def test_unreadable_images_hold_the_whole_batch_until_one_click_sends_them(user, save, photo):
    cut = save("cut.jpg", b"\x00\x01" + photo.read_bytes())
    visit = user.open("input")
    user.pick(photo, save("<b>raw.raf", RAW), cut)
    user.sees("1 photo of 3: <b>raw.raf")
    assert visit.got_nothing()
    user.choose("Send as it is")
    good, raw, damaged = visit.wait("uploaded", 3)
    assert good.protected
    assert (raw.data, damaged.data) == (RAW, cut.read_bytes())
    user.sees("1 photo cleaned, 2 photos sent unprotected")


def test_a_partial_verdict_can_be_retried_and_covered(user, relay, daemon, photo):
    relay.cloaks_fail = True
    visit = user.open("input")
    user.pick(photo)
    user.sees("A face can still be recognised")
    user.choose("Retry")
    user.until(lambda: len(relay.photos) == 2)
    assert visit.got_nothing()
    user.choose("Cover the faces")
    assert visit.got_only_protected()
    assert daemon.api("GET", "/jobs", limit=1).json()["jobs"][0]["options"]["faces"] == "cover"


def test_a_reason_can_be_accepted_for_good_and_the_original_still_stays(user, relay, daemon, photo):
    relay.cloaks_fail = True
    visit = user.open("input")
    user.pick(photo)
    user.card.get_by_role("checkbox").check()
    user.choose("Send as it is")
    assert visit.got_only_protected()
    user.sees("Not fully protected")
    user.until(lambda: daemon.api("GET", "/settings").json()["accepted_reasons"] == ["face_still_matches"])


def test_the_question_takes_the_keyboard_and_escape_cancels(user, save):
    visit = user.open("input")
    user.pick(save("a.raf", RAW))
    expect(user.card.get_by_role("alertdialog")).to_be_focused()
    user.page.keyboard.press("Enter")
    user.page.keyboard.press("Escape")
    visit.wait("cancelled")
    assert visit.got_nothing()


def test_the_question_can_be_answered_over_a_modal_dialog(user, save):
    visit = user.open("modal-dialog")
    user.pick(save("a.raf", RAW))
    user.choose("Send as it is")
    assert visit.wait("uploaded")[0].data == RAW


def test_the_card_is_shown_in_full_for_an_upload_in_a_tiny_frame(user, relay, photo):
    relay.jobs_may_end.clear()
    visit = user.open("tiny-frame")
    user.pick(photo)
    user.sees("Your first upload to this site")
    assert user.card.parent_frame is user.page.main_frame
    user.choose("Cancel the upload")
    visit.wait("cancelled")
    assert visit.got_nothing()


def test_a_stopped_worker_loses_no_upload(user, relay, photo):
    relay.jobs_may_end.clear()
    visit = user.open("input")
    user.pick(photo)
    user.until(lambda: relay.photos)
    session = user.page.context.new_cdp_session(user.page)
    session.send("ServiceWorker.enable")
    session.send("ServiceWorker.stopAllWorkers")
    user.until(lambda: len(relay.photos) == 2)
    relay.jobs_may_end.set()
    assert visit.got_only_protected()
