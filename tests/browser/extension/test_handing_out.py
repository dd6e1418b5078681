import json
from zipfile import ZipFile

from photoveil_daemon import VERSION


def test_the_command_writes_both_builds_and_says_how_to_load_them(shared_daemon, tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    said = shared_daemon.cli("extension", "--out", tmp_path).stdout
    assert all(words in said for words in [str(tmp_path / "photoveil-chromium"), "signed", "Safari is not supported"])
    steps = shared_daemon.api("POST", "/extension").text
    assert all(text.count(f"enter {shared_daemon.port} and choose Connect") == 2 for text in (said, steps))
    assert (tmp_path / "mine.txt").read_text() == "kept"
    for browser, background in [("chromium", "service_worker"), ("firefox", "scripts")]:
        with ZipFile(tmp_path / f"photoveil-{browser}.zip") as packed:
            files = {name: packed.read(name) for name in packed.namelist()}
        assert all((tmp_path / f"photoveil-{browser}" / name).read_bytes() == data for name, data in files.items())
        manifest = json.loads(files["manifest.json"])
        assert manifest["version"] == VERSION
        assert set(manifest["background"]) == {background, "type"}
        scripts = [name for entry in manifest["content_scripts"] for name in entry["js"]]
        assert {*scripts, *manifest["icons"].values()} <= set(files)
