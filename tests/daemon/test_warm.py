import psutil

from tests.daemon.conftest import refusal
from tests.daemon_process import wait_for


def test_warming_starts_a_worker_that_has_ended_and_leaves_no_job(start_daemon):
    daemon = start_daemon()

    def worker():
        return daemon.api("GET", "/status").json()["worker"]

    wait_for(lambda: worker() == "ready")
    for process in psutil.Process(daemon.pid).children():
        process.kill()
    wait_for(lambda: worker() == "stopped")
    assert daemon.api("POST", "/warm", token=daemon.pair(), faces="keep").json() == {}
    assert worker() == "ready"
    assert daemon.api("GET", "/jobs").json()["total"] == 0
    assert refusal(daemon.api("POST", "/warm", faces="melt"))[1] == "bad_option"
