"""Our own outputs, known by their hash and by their picture, with what was verified on them."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from photoveil_daemon.database import Database
from photoveil_daemon.jobs.asked import Output
from photoveil_daemon.jobs.reports import report_from

if TYPE_CHECKING:
    from photoveil.media.image.fingerprints import Fingerprint


class Outputs:
    """Owns the tables `outputs`, `pictures` and `picture_keys`.

    They hold no paths or times, and outlive the history: forgetting would protect a folder's photos again.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def remember(self, output: Output, picture: "Fingerprint | None" = None) -> None:
        """Cleaning a cloaked photo can give the very same file. What is known of its cloak then stays."""
        report = output.report.to_dict()
        for face in report["faces"]:
            face["person"] = None
        changed = output.report.psnr is not None or bool(output.report.video and output.report.video.reencoded)
        with self._database.transaction() as sql:
            sql.execute(
                "INSERT INTO outputs VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET asked = excluded.asked, "
                "report = excluded.report, origin = excluded.origin, changed = excluded.changed "
                "WHERE excluded.changed >= changed",
                (output.digest, json.dumps(output.asked), json.dumps(report), output.origin, changed),
            )
            if picture:
                sql.execute("INSERT OR REPLACE INTO pictures VALUES (?, ?)", (output.digest, picture.data))
                keys = [(key, output.digest) for key in picture.keys]
                sql.executemany("INSERT OR IGNORE INTO picture_keys VALUES (?, ?)", keys)

    def find(self, digest: str | None, changed: bool = False) -> Output | None:
        """With `changed`, only one whose picture was changed."""
        rows = self._database.query("SELECT * FROM outputs WHERE digest = ? AND changed >= ?", digest, changed)
        for row in rows:
            report = report_from(json.loads(row["report"]))
            return Output(row["digest"], json.loads(row["asked"]), report, row["origin"])
        return None

    def any_changed(self) -> bool:
        return bool(self._database.query("SELECT 1 FROM outputs WHERE changed LIMIT 1"))

    def pictures(self, keys: Sequence[int]) -> dict[str, bytes]:
        """The fingerprints that have one of these keys, by their output's digest, newest first."""
        having = f"SELECT digest FROM picture_keys WHERE key IN ({', '.join('?' * len(keys))})"
        query = f"SELECT digest, fingerprint FROM pictures WHERE digest IN ({having}) ORDER BY rowid DESC"
        return {row["digest"]: row["fingerprint"] for row in self._database.query(query, *keys)}
