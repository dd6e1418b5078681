"""Our own outputs, known by their hash, their picture and their faces, with what was verified on them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

from photoveil.options import FaceAction, Options
from photoveil.report import Report
from photoveil_daemon.store.databases import Database
from photoveil_daemon.store.databases.history import open_history
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.reports import comparable, report_from


@dataclass(frozen=True)
class Output:
    """A file that Photoveil made. Its report says with which version of the method."""

    digest: str
    options: dict[str, Any]
    """As `comparable` gives them."""
    report: Report
    origin: str | None = None
    """The digest of what it was made from, if that is known."""
    chosen_by_hand: bool = False
    made_over: bool = False
    """It was made from the picture of an earlier output. The next two say what that held."""
    inherited_action: FaceAction = "keep"
    inherited_hiding: bool = False

    @property
    def hidden(self) -> bool:
        """Whether it holds a change against image search, by its own run or by one before it."""
        return bool(self.report.retrieval and self.report.retrieval.tried) or self.inherited_hiding


class Outputs:
    """Owns the tables `outputs`, `known_options`, `pictures`, `picture_keys`, `signatures` and `traces`.

    They hold no paths or times, and outlive the history: forgetting would protect a folder's photos again.
    """

    def __init__(self, database: Database, home: Home) -> None:
        self._database, self.home = database, home
        self._add_new_options()

    def _add_new_options(self) -> None:
        """The migration for an option that is newer than the stored outputs: they get its default, once."""
        defaults = comparable(Options())
        with self._database.transaction() as sql:
            for name in defaults.keys() - {name for (name,) in sql.execute("SELECT name FROM known_options")}:
                values = (f"$.{name}", json.dumps(defaults[name]))
                sql.execute("UPDATE outputs SET options = json_insert(options, ?, json(?))", values)
                sql.execute("INSERT OR IGNORE INTO known_options VALUES (?)", (name,))

    def remember(self, output: Output, signature: bytes | None = None) -> None:
        """Cleaning a cloaked photo can give the very same file. What is known of its cloak then stays."""
        nameless = tuple(replace(face, person=None, maybe=None, if_confirmed=None) for face in output.report.faces)
        report = replace(output.report, faces=nameless).to_dict()
        changed = output.report.psnr is not None or bool(output.report.video and output.report.video.reencoded)
        row = vars(output) | {"options": json.dumps(output.options), "report": json.dumps(report), "changed": changed}
        with self._database.transaction() as sql:
            sql.execute(
                f"INSERT OR REPLACE INTO outputs ({', '.join(row)}) SELECT :{', :'.join(row)} "
                "WHERE NOT EXISTS (SELECT 1 FROM outputs WHERE digest = :digest AND changed > :changed)",
                row,
            )
            if signature:
                sql.execute("INSERT OR REPLACE INTO signatures VALUES (?, ?)", (output.digest, signature))

    def remember_picture(self, digest: str, fingerprint: bytes, keys: Sequence[int], traces: bytes | None) -> None:
        with self._database.transaction() as sql:
            if traces:
                sql.execute("INSERT OR REPLACE INTO traces VALUES (?, ?)", (digest, traces))
            sql.execute("INSERT OR REPLACE INTO pictures VALUES (?, ?)", (digest, fingerprint))
            sql.executemany("INSERT OR IGNORE INTO picture_keys VALUES (?, ?)", [(key, digest) for key in keys])

    def find(self, digest: str | None, changed: bool = False) -> Output | None:
        """With `changed`, only one whose picture was changed."""
        rows = self._database.query("SELECT * FROM outputs WHERE digest = ? AND changed >= ?", digest, changed)
        for row in rows:
            fields: dict[str, Any] = dict(row) | {
                "options": json.loads(row["options"]),
                "report": report_from(json.loads(row["report"])),
            }
            del fields["changed"]
            return Output(**fields)
        return None

    def any_changed(self) -> bool:
        return bool(self._database.query("SELECT 1 FROM outputs WHERE changed LIMIT 1"))

    def any_faces(self) -> bool:
        return bool(self._database.query("SELECT 1 FROM signatures UNION ALL SELECT 1 FROM traces LIMIT 1"))

    def pictures(self, keys: Sequence[int]) -> dict[str, bytes]:
        """The fingerprints that have one of these keys, by their output's digest, newest first."""
        having = f"SELECT digest FROM picture_keys WHERE key IN ({', '.join('?' * len(keys))})"
        query = f"SELECT digest, fingerprint FROM pictures WHERE digest IN ({having}) ORDER BY rowid DESC"
        return {row["digest"]: row["fingerprint"] for row in self._database.query(query, *keys)}


@contextmanager
def stored(home: Home, table: Literal["signatures", "traces"]) -> Iterator[Iterator[bytes]]:
    """Those of all outputs. They are too many to send, so the worker reads them for itself."""
    with closing(open_history(home)) as database, database.transaction() as sql:
        yield (data for _, data in sql.execute(f"SELECT * FROM {table}"))
