"""A watched folder as its user sees it."""

import io
import itertools
import os
from pathlib import Path
from urllib.parse import quote

from PIL import Image

from tests.daemon_process import wait_for
from tests.photos import astronaut, landscape, with_gps

FAULTS = os.pathsep.join(filter(None, [str(Path(__file__).with_name("faults")), os.environ.get("PYTHONPATH")]))
_numbers = itertools.count()


def photo(format="JPEG"):
    """Another one each time, with a camera and a place in its metadata."""
    top, left = divmod(next(_numbers), 200)
    return with_gps(landscape().crop((3 * left, 150 + top, 3 * left + 40, 190 + top)), format)


def portrait():
    return with_gps(astronaut().crop((120, 20, 330, 230)))


def is_clean(path):
    data = path.read_bytes()
    Image.open(io.BytesIO(data)).load()
    return b"SecretCamera" not in data


def files_in(folder):
    """Hidden ones too."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


class Watched:
    def __init__(self, daemon, root):
        self.daemon, self.path, self.out = daemon, root / "in", root / "out"
        self.path.mkdir()

    def __truediv__(self, name):
        return self.path / name

    def watch(self, out=False, settle=0.05, **more):
        asked = {"path": str(self.path), "out": str(self.out) if out else None, "settle": settle}
        answer = self.daemon.api("POST", "/folders", json=asked | more)
        assert answer.ok, answer.text

    def unwatch(self):
        self.daemon.api("DELETE", f"/folders?path={quote(str(self.path))}")

    def drop(self, name, data=None):
        data = photo() if data is None else data
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(data)
        return data

    def listed(self, state):
        files = self.daemon.api("GET", "/folders/files", state=state, folder=self.path, limit=500).json()["files"]
        return {Path(file["path"]).relative_to(self.path).as_posix(): file for file in files}

    def until(self, name, state="done"):
        """A file is listed a moment before its job reaches the history, so this waits for both."""
        file = wait_for(lambda: self.listed(state).get(name))
        wait_for(lambda: all(job["id"] != file["job"] for job in self.daemon.api("GET", "/queue").json()["jobs"]))
        return file

    def described(self):
        return next(f for f in self.daemon.api("GET", "/folders").json()["folders"] if f["path"] == str(self.path))

    def catch_up(self):
        """Returns once a later file has gone through and nothing is left to do."""
        self.drop("marker.xmp", b"")
        self.until("marker.xmp", "unprotected")
        (self.path / "marker.xmp").unlink()
        wait_for(lambda: "marker.xmp" not in self.listed("unprotected") and not self.described()["waiting"])

    def jobs(self):
        return self.daemon.api("GET", "/jobs", search=self.path, limit=500).json()["jobs"]

    def decide(self, file, decision):
        answer = self.daemon.api("POST", f"/folders/files/{file['id']}/{decision}")
        assert answer.ok, answer.text

    def restore(self, name=""):
        answer = self.daemon.api("POST", "/restore", json={"path": str(self.path / name)})
        assert answer.ok, answer.text
        return {Path(file["path"]).name: file["outcome"] for file in answer.json()["files"]}

    def in_vault(self, data):
        vault = Path(self.daemon.api("GET", "/vault").json()["path"])
        return sum(path.is_file() and path.read_bytes() == data for path in vault.rglob("*"))
