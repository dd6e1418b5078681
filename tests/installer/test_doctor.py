import json
import re
import socket

import pytest

from photoveil.report import Note, Report, Result
from photoveil.runtime.gpu_fault import GpuFault
from photoveil_daemon.service import checkup
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Settings
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.gpu_record import gpu_fault, record_gpu_fault
from photoveil_daemon.worker.supervisor import Worker


def findings(done):
    """(level, subject) to what is said of it, advice included."""
    found = re.findall(r"^(\w+) +(\w+) +(.*(?:\n +.*)?)", done.stdout, re.MULTILINE)
    return {(level, subject): words for level, subject, words in found}


@pytest.mark.thorough
def test_a_sound_installation_has_no_problem(idle):
    with idle:
        idle.pair()
        done = idle.cli("doctor")
    said = findings(done)
    assert done.returncode == 0, done.stdout
    assert str(idle.port) in said["ok", "Port"]
    assert "Test" in said["ok", "Extension"]
    assert "(check)" in said["ok", "Models"]
    assert ("ok", "Device") in said or "NVIDIA" in said["note", "Device"]


def test_each_fault_is_named_with_how_to_mend_it(idle, tmp_path):
    settings = {"device": "cuda:99", "vault": tmp_path / "unplugged", "folders": [{"path": tmp_path / "gone"}]}
    idle.home.settings.write_text(json.dumps(settings | {"sites": {"https://my bank": "off"}}, default=str))
    idle.home.folders.write_bytes(b"scribble" * 99)
    idle.home.split.write_bytes(b"")
    with socket.create_server(("127.0.0.1", 0)) as other:
        done = idle.cli("doctor", "--port", other.getsockname()[1])
    said = findings(done)
    assert done.returncode == 1
    assert "photoveil serve --port N" in said["problem", "Port"]
    assert "photoveil extension" in said["note", "Extension"]
    assert "gone is not a folder" in said["problem", "Folders"]
    assert "folders.sqlite was damaged" in done.stdout and "split off" in said["problem", "Split"]
    assert "my bank can never match" in said["problem", "Sites"]
    assert "Connect its drive" in said["problem", "Vault"]
    assert "photoveil models get" in said["note", "Models"]
    assert "Set the device to auto" in said["problem", "Device"]


def test_broken_settings_are_named_by_their_line(idle):
    idle.home.settings.write_text('{\n"review": maybe}')
    with socket.create_server(("127.0.0.1", 0)) as other:
        done = idle.cli("doctor", "--port", other.getsockname()[1])
    assert "line 2" in findings(done)["problem", "Settings"]


def test_a_graphics_card_is_tried_again_and_its_fault_is_named(tmp_path, monkeypatch):
    home, fault = Home(tmp_path), GpuFault.of("cuda", "ran out of memory", memory=True)
    failing = True

    def on_a_gpu(_, function, *args):
        if function is engine_calls.warm:
            return "cuda", ()
        assert gpu_fault(home) is None and [choice.action for choice in args[2]] == ["cloak"]
        if failing:
            record_gpu_fault(home, fault)
        return Result(b"", Report(notes=(Note("gpu_set_aside", fault.message),) * failing))

    monkeypatch.setattr(Worker, "call", on_a_gpu)
    for failing, level in (True, "problem"), (False, "note"):  # noqa: B007
        _, device = checkup._engine(home, Settings(pack=False))
        assert (device.subject, device.level) == ("Device", level) and fault.message in device.words
    assert gpu_fault(home) is None
