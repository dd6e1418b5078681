"""Where Photoveil keeps its own files."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from photoveil_daemon import damaged

DEFAULT_PORT = 7345


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def find(cls) -> "Home":
        """This user's home, created if need be, and closed to other users."""
        chosen = os.environ.get("PHOTOVEIL_HOME")
        root = Path(chosen).expanduser().resolve() if chosen else user_data_path("photoveil", appauthor=False)
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        return cls(root)

    @property
    def settings(self) -> Path:
        return self.root / "settings.json"

    @property
    def history(self) -> Path:
        return self.root / "history.sqlite"

    @property
    def folders(self) -> Path:
        """What is known of the files in watched folders."""
        return self.root / "folders.sqlite"

    @property
    def held(self) -> Path:
        """Results that wait for the user's decision."""
        return self.root / "held"

    @property
    def left_alone(self) -> Path:
        """For each watched folder, the photos that were there before."""
        return self.root / "left-alone"

    @property
    def extension(self) -> Path:
        """The browser extension, as it is handed out."""
        return self.root / "extension"

    @property
    def damaged(self) -> Path:
        """Stored files that could not be read, and were set aside."""
        return self.root / damaged.FOLDER

    @property
    def vault(self) -> Path:
        """Where the vault is unless the settings move it."""
        return self.root / "vault"

    @property
    def vault_places(self) -> Path:
        return self.root / "vault-places.json"

    @property
    def token(self) -> Path:
        return self.root / "token"

    @property
    def pairings(self) -> Path:
        return self.root / "pairings.json"

    @property
    def people(self) -> Path:
        return self.root / "people.json"

    @property
    def index(self) -> Path:
        """The user's own reference set for image search."""
        return self.root / "index.safetensors"

    @property
    def pack(self) -> Path:
        """The recommended models, as a models folder."""
        return self.root / "pack"

    @property
    def split(self) -> Path:
        """Exists while another machine makes this one's cloaks."""
        return self.root / "split.json"

    @property
    def split_token(self) -> Path:
        """What other machines show to this one's split server."""
        return self.root / "split-token"

    @property
    def port(self) -> Path:
        """The port of the daemon that was started last."""
        return self.root / "port"

    @property
    def paused(self) -> Path:
        """Exists while folder work is paused."""
        return self.root / "paused"

    @property
    def gpu_fault(self) -> Path:
        """Why the GPU was last left alone, and until when."""
        return self.root / "gpu-fault.json"

    @property
    def daemon_lock(self) -> Path:
        return self.root / "daemon.lock"

    @property
    def log(self) -> Path:
        return self.root / "daemon.log"
