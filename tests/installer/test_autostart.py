import configparser
import os
import plistlib
import shlex
import shutil
import socket
import subprocess

import pytest

from photoveil_daemon.access.client import connect
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.autostart import start_at_login
from photoveil_installer.autostart import LaunchAgent, SystemdUnit
from tests.daemon_process import wait_for

needs_systemd = pytest.mark.skipif(not shutil.which("systemctl"), reason="systemd is not installed")


@needs_systemd
def test_the_unit_starts_this_homes_daemon_and_off_removes_it(idle, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for _ in range(2):
        assert idle.cli("autostart", "on", "--port", port).returncode == 0
    assert (idle.unit.parent / "default.target.wants" / idle.unit.name).resolve() == idle.unit

    unit = configparser.ConfigParser()
    unit.read(idle.unit)
    program, *arguments = shlex.split(unit["Service"]["ExecStart"])
    variables = dict(word.split("=", 1) for word in shlex.split(unit["Service"]["Environment"]))
    with subprocess.Popen([program.removeprefix(":"), *arguments], env=variables, cwd=tmp_path) as daemon:
        try:
            assert wait_for(lambda: connect(idle.home)).port == port
        finally:
            daemon.terminate()

    assert idle.cli("autostart", "off").returncode == 0
    assert list(idle.unit.parent.rglob("photoveil*")) == []


@needs_systemd
def test_systemd_reads_a_path_with_spaces_and_signs_as_it_is(tmp_path):
    program = tmp_path / "my 100% $HOME é" / "python"
    program.parent.mkdir()
    program.touch(0o755)
    item = SystemdUnit(tmp_path / "units")
    item.turn_on([str(program), "serve"], {"PHOTOVEIL_HOME": 'a "b" \\ %h'})
    # This reads the file, and talks to no running service manager.
    verify = ["systemd-analyze", "verify", "--man=no", item.unit]
    checked = subprocess.run(verify, capture_output=True, text=True)
    assert (checked.returncode, "photoveil.service" in checked.stderr) == (0, False), checked.stderr
    program.unlink()
    assert str(program) in subprocess.run(verify, capture_output=True, text=True).stderr


def test_a_launch_agent_holds_the_command_and_the_home(tmp_path):
    agent = LaunchAgent(tmp_path / "LaunchAgents")
    agent.turn_on(["/a <b>/python", "serve"], {"PHOTOVEIL_HOME": "/c & d"})
    written = plistlib.loads(agent.plist.read_bytes())
    assert written["ProgramArguments"] == ["/a <b>/python", "serve"]
    assert written["EnvironmentVariables"] == {"PHOTOVEIL_HOME": "/c & d"}
    assert written["RunAtLoad"] and agent.is_on()
    agent.turn_off()
    assert not agent.is_on()


@pytest.mark.parametrize(
    ("variable", "value", "words"), [("SUDO_USER", "me", "without sudo"), ("PATH", "", "no systemd")]
)
def test_under_sudo_or_without_systemd_it_says_so_and_writes_nothing(idle, monkeypatch, variable, value, words):
    monkeypatch.setattr(os, "environ", idle.env | {variable: value})
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(DaemonError, match=words):
        start_at_login(idle.home, 7345)
    assert not idle.unit.exists()
