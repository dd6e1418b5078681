import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from photoveil_daemon.store.history import Filter, History
from tests.daemon_process import PHOTOVEIL, wait_for
from tests.folders.watched import files_in, is_clean, photo, portrait
from tests.photos import saved

posix = pytest.mark.skipif(os.name != "posix", reason="links, signals and terminals as POSIX has them")


@pytest.fixture
def home(make_daemon, tmp_path, monkeypatch):
    """No daemon runs."""
    monkeypatch.chdir(tmp_path)
    return make_daemon()


def put(files):
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)
    return files


def unchanged(files):
    return {name: Path(name).read_bytes() for name in files} == files


def protect(home, *args, code=0, apart=False):
    done = (home.cli if apart else home.cli_here)("protect", *args, "--json")
    assert done.returncode == code, done.stdout + done.stderr
    return {Path(line["input"]).as_posix(): line for line in map(json.loads, done.stdout.splitlines())}


def outputs(lines):
    return {name: line["output"] and Path(line["output"]).as_posix() for name, line in lines.items()}


def test_copies_go_beside_their_inputs_and_a_second_run_does_nothing_again(home):
    files = put({"in/a.jpg": photo(), "in/día/é 🙂 [b].PNG": photo("PNG"), "in/no extension": photo()})
    put({"in/notes.txt": b"text", "in/._a.jpg": b"a resource fork"})
    lines = protect(home, "in", apart=True)
    assert outputs(lines) == {
        "in/a.jpg": "in/a.protected.jpg",
        "in/día/é 🙂 [b].PNG": "in/día/é 🙂 [b].protected.PNG",
        "in/no extension": "in/no extension.protected",
    }
    contract = "schema input output status reasons faces retrieval removed_metadata ssim psnr seconds warnings error"
    assert set(contract.split()) <= set(lines["in/a.jpg"])
    assert unchanged(files) and all(is_clean(Path(output)) for output in outputs(lines).values())
    again = protect(home, "in")
    assert outputs(again) == outputs(lines) and all(line["resumed"] for line in again.values())
    with closing(History(home.home)) as history:
        assert sorted(Path(job["output"]).name for job in history.all(Filter(source="cli"))) == sorted(
            Path(output).name for output in outputs(lines).values()
        )


def test_a_rerun_redoes_a_changed_input_a_lost_copy_and_other_options(home):
    put({f"in/{name}.png": photo("PNG") for name in ("same", "touched", "changed", "lost", "edited")})
    protect(home, "in", "--out", "out")
    os.utime("in/touched.png", (1, 1))
    Path("out/lost.png").unlink()
    edits = put({"in/changed.png": photo("PNG"), "out/edited.png": photo("PNG")})
    lines = protect(home, "in", "--out", "out")
    assert {name for name, line in lines.items() if line["resumed"]} == {"in/same.png", "in/touched.png"}
    assert Image.open("out/changed.png").tobytes() == Image.open("in/changed.png").tobytes()
    assert unchanged(edits) and outputs(lines)["in/edited.png"] == "out/edited-2.png"
    assert not any(line["resumed"] for line in protect(home, "in", "--out", "out", "--seed", 1).values())
    assert len(files_in(Path("out"))) == 6


def test_two_inputs_never_share_a_copy_and_no_file_of_the_users_is_overwritten(home):
    twin = photo()
    files = put({"x/a.jpg": twin, "x/a.png": photo("PNG"), "y/a.jpg": twin, "y/b.jpg": photo(), "out/b.jpg": photo()})
    lines = protect(home, "x", "y", "x/a.jpg", "./x", "--out", "out", "--format", "jpeg")
    assert sorted(outputs(lines).values()) == ["out/a-2.jpg", "out/a-3.jpg", "out/a.jpg", "out/b-2.jpg"]
    assert unchanged(files) and len(files_in(Path("out"))) == 5


@pytest.mark.parametrize("out", [["--out", "out"], []])
def test_two_runs_at_once_both_succeed_and_leave_one_copy_of_each_photo(home, out):
    files = put({f"in/{number}.jpg": photo() for number in range(40)})
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: outputs(protect(home, "in", *out, apart=True)), "12")
    assert first == second and sorted(first) == sorted(files)
    assert len(files_in(Path("in")) + files_in(Path("out"))) == 80


@pytest.mark.parametrize("args", [["a.jpg", "--out", "."], [".", "--out", "sub/.."], ["a.jpg", "a.protected.jpg"]])
def test_a_copy_that_would_land_on_an_input_is_refused(home, args):
    files = put({"a.jpg": photo(), "a.protected.jpg": photo()})
    assert "would overwrite the input" in protect(home, *args, code=1)["a.jpg"]["error"]["message"]
    assert unchanged(files)


def test_bad_files_and_a_decoders_crash_do_not_stop_the_rest(home):
    good = photo()
    bad = {"crash.jpg": good + b"crash", "cut.jpg": good[:300], "empty.jpg": b"", "raw.nef": photo("TIFF")}
    put({f"in/{name}": data for name, data in (bad | {"text.jpg": b"hello", "z.jpg": good, "z.xmp": b""}).items()})
    with Path("in/huge.jpg").open("wb") as file:
        file.write(good)
        file.truncate(200_000_001)
    lines = protect(home, "missing.jpg", "in", "--out", "out", code=1)
    assert {Path(name).stem: line["error"] and line["error"]["code"] for name, line in lines.items()} == {
        "missing": "file_error",
        "crash": "worker_crashed",
        "cut": "damaged",
        "empty": "empty",
        "huge": "too_large",
        "raw": "unsupported_format",
        "text": "not_an_image",
        "z": None,
    }
    assert files_in(Path("out")) == ["z.jpg"]


def test_the_table_says_what_was_done_and_a_partial_result_exits_with_3(home):
    put({"in/[red]a.jpg": photo("PNG"), "in/b.jpg": photo() + b"partial", "in/b.xmp": b""})
    for _ in range(2):  # a resumed result is as partial as it was
        done = home.cli_here("protect", "in", "--out", "in/out")
        assert done.returncode == 3 and "2 photos: 1 cleaned, 1 partial." in done.stdout
        assert "[red]a.jpg" in done.stdout and "Sidecar files" in done.stderr
    assert files_in(Path("in/out")) == ["[red]a.jpg", "b.jpg"]


def test_a_copy_that_was_saved_just_before_a_kill_gets_its_own_record(home, faults):
    put(dict.fromkeys(("in/a.jpg", "in/twin.jpg"), photo()))
    (faults / "kill").write_text("5")
    assert home.cli("protect", "in", "--out", "out").returncode not in (0, 1, 3)
    assert all(line["resumed"] for line in protect(home, "in", "--out", "out").values())
    with closing(History(home.home)) as history:
        assert [(job["name"], Path(job["output"]).name) for job in history.all(Filter())] == [
            ("twin.jpg", "twin.jpg"),
            ("a.jpg", "a.jpg"),
        ]


def test_a_full_disk_and_a_kill_leave_nothing_half_written_and_the_next_run_goes_on(home, faults):
    put({f"in/{number}.jpg": photo() for number in range(4)})
    (faults / "full").write_text("0")
    (faults / "kill").write_text("5")
    killed = home.cli("protect", "in", "--out", "out")
    assert killed.returncode not in (0, 1, 3) and "No space left" in killed.stdout
    lines = protect(home, "in", "--out", "out", apart=True)  # only a later process takes a draft for a stray
    assert [line["resumed"] for line in lines.values()] == [False, True, False, False]
    assert files_in(Path("out")) == ["0.jpg", "1.jpg", "2.jpg", "3.jpg"]


@posix
def test_unreadable_and_unwritable_places_are_named(home, bound_by_modes):
    put({"in/a.jpg": photo(), "in/closed/b.jpg": photo(), "in/c.jpg": photo()})
    for name, mode in {"in/closed": 0, "in/c.jpg": 0, "in": 0o500}.items():
        Path(name).chmod(mode)
    lines = protect(home, "in", code=1)
    for name in ("in", "in/closed"):
        Path(name).chmod(0o700)
    assert len(lines) == 3 and all("Permission denied" in line["error"]["message"] for line in lines.values())


@posix
def test_a_terminal_shows_the_time_left_and_ctrl_c_says_how_to_go_on(home):
    import pty

    data = photo()
    put({f"in/{number}.jpg": data for number in range(3000)})
    screen, terminal = pty.openpty()
    command, env = [*PHOTOVEIL, "protect", "in"], home.env | {"TERM": "xterm", "NO_COLOR": "1"}

    def heed_ctrl_c():  # a shell that starts the tests in the background has them ignore it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, env=env, stdout=terminal, stderr=terminal, preexec_fn=heed_ctrl_c) as run:
        os.close(terminal)  # so that reading fails once the command has ended
        shown = b""
        while not re.search(rb"/3000 \d+:\d\d:\d\d left", shown):
            shown += os.read(screen, 65536)
        run.send_signal(signal.SIGINT)
        while b"Run the same command to go on" not in shown:
            shown += os.read(screen, 65536)
    assert run.returncode == 130 and not list(Path("in").glob(".*"))


def test_a_running_daemon_does_the_work_and_logs_each_photo_once(shared_daemon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put({"for-the-daemon.jpg": photo(), "for-the-daemon-cut.jpg": photo()[:300]})
    shared_daemon.env, env = shared_daemon.env | {"PYTHONPATH": ""}, shared_daemon.env
    try:  # only the daemon's worker has the fault that makes this one partial
        put({"for-the-daemon-2.jpg": photo() + b"partial"})
        lines = protect(shared_daemon, ".", code=1)
    finally:
        shared_daemon.env = env
    assert [line["status"] for line in lines.values()] == ["partial", "failed", "protected"]
    jobs = shared_daemon.api("GET", "/jobs", search="for-the-daemon").json()["jobs"]
    assert len(jobs) == 3 and jobs[0]["output"] == str(tmp_path / "for-the-daemon.protected.jpg")


@pytest.mark.parametrize(("typed", "pinned"), [("smile, age", ["age", "smile"]), ("none", [])])
def test_the_options_of_a_replaced_face_reach_the_daemon_from_a_run_and_a_folder(folder, tmp_path, typed, pinned):
    daemon, flags = folder.daemon, ("--closeness", 0.5, "--epsilon", 0, "--pinned", typed)
    assert daemon.cli_here("folders", "add", folder.path, "--settle", 0.05, *flags).returncode == 0
    folder.drop("a.jpg")
    put({tmp_path / "b.jpg": photo()})
    protect(daemon, tmp_path / "b.jpg", *flags)
    wait_for(folder.jobs)
    jobs = daemon.api("GET", "/jobs", search=tmp_path).json()["jobs"]
    assert [[job["options"][key] for key in ("closeness", "epsilon", "pinned")] for job in jobs] == [
        [0.5, 0, pinned]
    ] * 2


def test_a_real_cloak_is_not_cloaked_again_after_tagging_or_shrinking(shared_daemon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put({"me.jpg": portrait()})
    cloak = ("--faces", "cloak", "--strength", "strong")
    assert shared_daemon.cli_here("protect", "me.jpg", *cloak, "--seed", "0").returncode == 0
    cloaked = Path("me.protected.jpg").read_bytes()
    comment = b"\xff\xfe\x00\x0eSecretCamera"
    small = saved(Image.open("me.protected.jpg").resize((160, 160), Image.Resampling.LANCZOS), quality=85)
    put({"in/tagged.jpg": cloaked[:2] + comment + cloaked[2:], "in/small.jpg": small})
    lines = protect(shared_daemon, "in", "--out", "out", *cloak, "--retrieval", "hide", code=3)
    assert all("protected_before" in line["reasons"] for line in lines.values())
    assert Path("out/tagged.jpg").read_bytes() == cloaked
    assert Image.open("out/small.jpg").tobytes() == Image.open("in/small.jpg").tobytes()


def test_an_unknown_value_is_refused_before_any_photo(home):
    done = home.cli_here("protect", "a.jpg", "--strength", "max")
    assert done.returncode == 2 and "'light', 'balanced' or 'strong'" in done.stderr
