import json
import shutil
import subprocess

import psutil
import pytest

from photoveil_daemon.errors import DaemonError
from photoveil_daemon.worker.cluster import require_privacy
from tests.daemon_process import PHOTOVEIL
from tests.folders.watched import files_in, is_clean, photo

distributed = pytest.importorskip("distributed")

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.mark.thorough
def test_a_library_is_finished_though_a_worker_is_killed_and_a_decoder_crashes(make_daemon, tmp_path):
    home, names = make_daemon(), [f"{number:02}.jpg" for number in range(40)]
    (tmp_path / "in").mkdir()
    for name in names:
        (tmp_path / "in" / name).write_bytes(photo() + (b"crash" if name == "39.jpg" else b""))
    with distributed.LocalCluster(n_workers=2, env=home.env, **LOOPBACK) as cluster:
        command = [*PHOTOVEIL, "protect", "in", "--out", "out", "--json", "--scheduler", cluster.scheduler_address]
        with subprocess.Popen(command, env=home.env, cwd=tmp_path, stdout=subprocess.PIPE) as run:
            lines = [run.stdout.readline()]
            psutil.Process(cluster.workers[0].pid).kill()
            assert len(files_in(tmp_path / "out")) < 39
            lines += run.stdout
    errors = [json.loads(line)["error"] for line in lines]
    assert errors[:39] == [None] * 39 and errors[39]["code"] == "worker_crashed"
    assert files_in(tmp_path / "out") == names[:39] and all(map(is_clean, (tmp_path / "out").iterdir()))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl for a certificate")
@pytest.mark.thorough
def test_a_cluster_on_tls_is_used_with_the_certificates_in_dasks_settings(make_daemon, tmp_path):
    home, key, cert = make_daemon(), str(tmp_path / "key.pem"), str(tmp_path / "cert.pem")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost"
    subprocess.run([*make.split(), "-keyout", key, "-out", cert], check=True, capture_output=True)
    files = {
        f"tls_{role}_{kind}": file
        for role in ("client", "scheduler", "worker")
        for kind, file in {"key": key, "cert": cert}.items()
    }
    security = distributed.Security(require_encryption=True, tls_ca_file=cert, **files)
    (tmp_path / "a.jpg").write_bytes(photo())
    with distributed.LocalCluster(n_workers=1, security=security, protocol="tls", **LOOPBACK) as cluster:
        args = "protect", tmp_path / "a.jpg", "--scheduler", cluster.scheduler_address
        assert "TLS needs" in home.cli(*args).stderr
        settings = {"CA_FILE": cert, "CLIENT__CERT": cert, "CLIENT__KEY": key}
        home.env |= {f"DASK_DISTRIBUTED__COMM__TLS__{name}": file for name, file in settings.items()}
        assert home.cli(*args).returncode == 0
    assert is_clean(tmp_path / "a.protected.jpg")


def test_beyond_loopback_only_tls_will_do():
    """The check reads the text alone, and connects to nothing."""
    for address in ("tcp://127.0.0.1:8786", "localhost:8786", "tcp://[::1]:8786", "tls://cluster.invalid:8786"):
        require_privacy(address)
    for address in ("tcp://cluster.invalid:8786", "192.0.2.1:8786", "ws://127.0.0.1.invalid", "tcp://[", ""):
        with pytest.raises(DaemonError, match="tls://"):
            require_privacy(address)
