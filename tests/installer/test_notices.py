"""A real daemon and a real D-Bus of the test's own, on which a stand-in plays the desktop."""

import asyncio
import shutil
import subprocess
import threading
import time

import pytest

from photoveil.runtime.gpu_fault import GpuFault
from photoveil_daemon.service import checkup
from photoveil_daemon.store.settings.file import load_settings
from photoveil_daemon.worker.gpu_record import record_gpu_fault
from tests.daemon_process import wait_for
from tests.folders.watched import FAULTS, Watched, photo

BUS = """<busconfig><type>session</type><listen>unix:dir={}</listen>
<policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""
NAME = "org.freedesktop.Notifications"


@pytest.fixture
def shown(idle, tmp_path):
    """Each notification's title and text."""
    if not shutil.which("dbus-daemon"):
        pytest.skip("D-Bus is not installed")
    from dbus_fast.aio import MessageBus
    from dbus_fast.service import ServiceInterface, method

    notifications = []

    class Desktop(ServiceInterface):
        @method()
        def GetCapabilities(self) -> "as":  # noqa: F722
            return ["body", "body-markup", "actions"]

        @method()
        def GetServerInformation(self) -> "ssss":  # noqa: F821
            return ["stand-in", "tests", "1", "1.2"]

        @method()
        def Notify(self, app: "s", replaces: "u", icon: "s", summary: "s", body: "s", actions: "as", hints: "a{sv}", expire_timeout: "i") -> "u":  # noqa: E501, F722, F821  # fmt: skip
            notifications.append((summary, body))
            return len(notifications)

    async def serve():
        bus = await MessageBus(address).connect()
        bus.export("/org/freedesktop/Notifications", Desktop(NAME))
        await bus.request_name(NAME)
        return bus

    (tmp_path / "bus.conf").write_text(BUS.format(tmp_path.parent))
    command = ["dbus-daemon", "--nofork", "--print-address", f"--config-file={tmp_path / 'bus.conf'}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as broker:
        address, loop = broker.stdout.readline().strip(), asyncio.new_event_loop()
        try:
            bus = loop.run_until_complete(serve())
            threading.Thread(target=loop.run_forever, daemon=True).start()
            idle.env |= {"DBUS_SESSION_BUS_ADDRESS": address, "PHOTOVEIL_NOTIFY": "1"}
            yield notifications
            loop.call_soon_threadsafe(bus.disconnect)
        finally:
            loop.call_soon_threadsafe(loop.stop)
            broker.terminate()


def test_trouble_with_a_folder_is_told_once_on_the_desktop_and_stays_on_the_page_and_in_doctor(idle, shown, tmp_path):
    (faults := tmp_path / "faults").mkdir()
    (faults / "no-watches").touch()
    idle.env |= {"PYTHONPATH": FAULTS, "FAULTS": str(faults)}
    hurried = "from photoveil_daemon.background import notices as n; n._SECONDS_BETWEEN_NOTIFICATIONS = 0"
    idle.command = [*idle.command[:1], "-c", f"{hurried}; from photoveil_daemon.cli import main; main()"]
    folder = Watched(idle, tmp_path)

    def kinds(**how):
        return [notice["kind"] for notice in idle.api("GET", "/status", **how).json()["notices"]]

    with idle:
        folder.watch()
        wait_for(lambda: shown)
        folder.drop("<b>&.jpg", photo() + b"partial")
        wait_for(lambda: len(shown) == 2)
        assert shown[1][1].startswith("&lt;b&gt;&amp;.jpg: not fully protected")
        assert kinds() == ["slow", "needs_a_look"] and kinds(token=idle.pair()) == []
        slow, look = checkup._folders(idle.home, load_settings(idle.home))
        assert (slow.level, "max_user_watches" in slow.mend, look.level) == ("problem", True, "note")

        folder.path.rename(tmp_path / "unplugged")
        wait_for(lambda: len(shown) == 3)
        record_gpu_fault(idle.home, GpuFault("The graphics card failed.", time.time() + 600))
        said = idle.cli("status")
        assert said.returncode == 0 and "drive is not connected" in said.stdout and "card failed" in said.stdout
    titles = ["Photoveil watches a folder slowly", "A photo needs a look", "Photoveil cannot watch a folder"]
    assert [title for title, _ in shown] == titles
