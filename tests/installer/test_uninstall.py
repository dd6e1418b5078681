from photoveil import Person
from photoveil_daemon.store import people
from photoveil_installer.autostart import SystemdUnit
from photoveil_models.downloads import backbone_files
from tests import photos
from tests.daemon_process import wait_for


def test_uninstall_asks_first_and_takes_the_vault_only_when_told_to(idle, tmp_path):
    folder, original = tmp_path / "photos", photos.with_gps(photos.landscape().reduce(4))
    folder.mkdir()
    (folder / "a.jpg").write_bytes(original)
    (idle.home.root / "not ours.txt").write_text("mine")
    people.add(idle.home, Person("Me", {}, crops=(b"a face",)), 1)
    for model in backbone_files():  # as the hub's own client leaves them
        repo = tmp_path / "hub" / model.path.parents[2].name
        link, blob = (
            repo / "snapshots" / model.card.revision / model.card.file,
            repo / "blobs" / model.card.sha256,
        )
        for path in link, blob:
            path.parent.mkdir(parents=True)
        blob.touch()
        link.symlink_to(blob)
    (theirs := blob.with_name("another program's")).touch()
    with idle:
        idle.pair()
        idle.api("PUT", "/autostart", json={"on": True})
        idle.api("POST", "/extension").raise_for_status()
        idle.api("POST", "/folders", json={"path": str(folder), "existing": True, "settle": 0.05}).raise_for_status()
        wait_for(lambda: (folder / "a.jpg").read_bytes() != original)

        assert idle.cli("uninstall", "--delete-vault", input="n\n").returncode == 1
        assert idle.api("GET", "/vault").json()["originals"] == 1

        done = idle.cli("uninstall", "--yes")
        assert done.returncode == 0, done.stderr
        idle.process.wait(60)
    assert f"The vault stays, with your originals: {idle.home.vault}" in done.stdout
    assert [path for path in (tmp_path / "hub").rglob("*") if not path.is_dir()] == [theirs]
    assert not SystemdUnit(idle.unit.parent).is_on()
    assert {path.name for path in idle.home.root.iterdir()} == {"vault", "not ours.txt"}
    assert [path.read_bytes() for path in idle.home.vault.rglob("*.jpg")] == [original]

    assert idle.cli("uninstall", "--delete-vault", input="y\n").returncode == 0
    assert list(idle.home.vault.rglob("*.jpg")) == []
    assert (folder / "a.jpg").exists()


def test_with_settings_that_cannot_say_where_the_vault_is_nothing_is_removed(idle):
    idle.home.settings.write_text('{"vault": ')
    done = idle.cli("uninstall", "--yes")
    assert (done.returncode, "line 1" in done.stderr) == (1, True)
    assert idle.home.settings.exists()
