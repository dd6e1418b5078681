"""`folders.sqlite`. `watching.records`, `delivery.in_place` and `delivery.copies` each own some of its tables."""

import sqlite3

from photoveil_daemon.files.walk import is_video
from photoveil_daemon.store.databases import Database, Migration, path_from
from photoveil_daemon.store.home import Home

BY_NAME = "named:"
"""How the `live_id` of a Live Photo begins that was paired by its files' names."""


def _know_files_by_content(sql: sqlite3.Connection) -> None:
    for statement in (
        "ALTER TABLE files RENAME COLUMN wishes TO retry",
        *(f"ALTER TABLE files ADD COLUMN {name} TEXT" for name in ("film_note", "picture", "live_id", "follows")),
        *(f"CREATE INDEX files_by_{name} ON files ({name})" for name in ("picture", "live_id")),
        "UPDATE files SET code = 'left_out' WHERE state = 'left_out'",
        # Each is read once more, which fills the new columns. None is protected again for that.
        "UPDATE files SET stamp = NULL WHERE state NOT IN ('failed', 'dismissed', 'unprotected', 'other')",
    ):
        sql.execute(statement)
    files = sql.execute("SELECT * FROM files").fetchall()
    paths = {file["id"]: path_from(file["path"]) for file in files}
    videos = {path.with_suffix(""): id for id, path in paths.items() if path.suffix.lower() in (".mov", ".mp4")}
    for file in files:
        id, path = file["id"], paths[file["id"]]
        # What became of a film was the end of its photo's message.
        message, start, rest = (file["message"] or b"").partition(b"This Live Photo's film")
        if start and file["state"] != "left_out":
            values = (message.rstrip(), (start + rest).decode(), BY_NAME + id, id)
            sql.execute("UPDATE files SET message = ?, film_note = ?, live_id = ? WHERE id = ?", values)
            fate = file["state"] if file["state"] in ("failed", "dismissed") else file["job"] or file["result"] or ""
            film = videos.get(path.with_suffix(""))
            sql.execute("UPDATE files SET live_id = ?, follows = ? WHERE id = ?", (BY_NAME + id, fate, film))
        # The first release knew a video only by its name.
        passed_over = file["state"] == "other" or (file["state"], file["code"]) == ("unprotected", "unsupported_format")
        if passed_over and not file["job"] and is_video(path):
            sql.execute("UPDATE files SET state = 'unprotected', code = 'companion', stamp = NULL WHERE id = ?", [id])


# Paths are stored as bytes, since a file's name need not be valid Unicode.
_MIGRATIONS: tuple[Migration, ...] = (
    """
    CREATE TABLE folders (path BLOB PRIMARY KEY);
    CREATE TABLE files (
        path BLOB PRIMARY KEY, folder BLOB NOT NULL, state TEXT NOT NULL, stamp TEXT, size INTEGER, modified_ns TEXT,
        digest TEXT, code TEXT, message BLOB, job TEXT, output BLOB, held TEXT, id TEXT NOT NULL UNIQUE,
        noted REAL NOT NULL
    );
    CREATE INDEX files_by_state ON files (folder, state);
    CREATE INDEX files_by_digest ON files (digest);
    CREATE INDEX files_by_date ON files (modified_ns, size);
    CREATE TABLE restored (path BLOB, digest TEXT, PRIMARY KEY (path, digest));
    CREATE TABLE replacements (
        digest TEXT, path BLOB, size INTEGER, head TEXT, original BLOB, PRIMARY KEY (digest, path)
    );
    CREATE INDEX replacements_by_path ON replacements (path);
    CREATE INDEX replacements_by_head ON replacements (head);
    CREATE TABLE copies (
        target BLOB, digest TEXT, stamp TEXT, source BLOB, source_digest TEXT, source_stamp TEXT, recipe TEXT,
        PRIMARY KEY (target, digest)
    );
    CREATE INDEX copies_by_source ON copies (source);
    CREATE INDEX copies_by_content ON copies (source_digest);
    """,
    """
    ALTER TABLE copies DROP COLUMN recipe;
    ALTER TABLE files ADD COLUMN result TEXT;
    ALTER TABLE files ADD COLUMN wishes TEXT;
    ALTER TABLE files ADD COLUMN away INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX files_by_job ON files (job);
    UPDATE files SET result = iif(output = path, digest, (SELECT digest FROM copies WHERE target = output))
    WHERE held IS NULL AND state != 'restored';
    UPDATE files SET wishes = '{}' WHERE state = 'again';
    """,
    _know_files_by_content,
    "ALTER TABLE files ADD COLUMN doubt TEXT;",
)


def open_folders(home: Home) -> Database:
    return Database(home.folders, _MIGRATIONS)
