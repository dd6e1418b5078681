from playwright.sync_api import expect

from photoveil.runtime.gpu_fault import GpuFault
from photoveil_daemon.worker.gpu_record import record_gpu_fault
from tests.browser.conftest import private_daemon
from tests.browser.page.visit import Visit
from tests.folders.watched import Watched
from tests.stand_in_hub import stand_in_hub


def test_what_needs_the_user_shows_on_every_screen(page, tmp_path, monkeypatch):
    with stand_in_hub(monkeypatch, tmp_path / "hub") as hub, private_daemon(tmp_path) as daemon:
        record_gpu_fault(daemon.home, GpuFault.of("cuda", "ran out of memory", memory=True))
        folder = Watched(daemon, tmp_path)
        folder.watch()
        folder.drop("cut.jpg", b"\xff\xd8\xff\xe0 no more")
        daemon.api("POST", "/models/search-download")
        with Visit(page, daemon) as visit:
            page.get_by_text("Why, and how to install by hand").click()
            for words in "(cuda) ran out of memory", "A photo needs a look in", f"save {hub.url}/timm/resnet18":
                visit.sees(words)
            visit.check_accessible()
            page.get_by_role("link", name="Show me").click()
            expect(page.get_by_text("A photo needs a look in")).to_have_count(0)
            visit.sees("cut.jpg")
