"""The daemon goes away, and comes back. These run first, while it has no models to load again."""

import pytest


def test_with_the_daemon_down_the_upload_waits_and_goes_on_when_it_is_back(user, daemon, photo):
    daemon.stop()
    visit = user.open("input")
    user.pick(photo)
    user.sees("Photoveil is not running")
    assert visit.got_nothing()
    daemon.start()
    assert visit.got_only_protected()


@pytest.mark.thorough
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
