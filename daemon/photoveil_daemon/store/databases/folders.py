"""`folders.sqlite`. `watching.records`, `delivery.in_place` and `delivery.copies` each own some of its tables."""

from photoveil_daemon.store.databases import Database
from photoveil_daemon.store.home import Home

# Paths are stored as bytes, since a file's name need not be valid Unicode.
_MIGRATIONS = (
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
    """
    ALTER TABLE files RENAME COLUMN wishes TO retry;
    ALTER TABLE files ADD COLUMN film_note TEXT;
    UPDATE files SET
        film_note = CAST(substr(message, instr(message, CAST('This Live Photo''s film' AS BLOB))) AS TEXT),
        message = CAST(rtrim(substr(message, 1, instr(message, CAST('This Live Photo''s film' AS BLOB)) - 1)) AS BLOB)
    WHERE state != 'left_out' AND instr(message, CAST('This Live Photo''s film' AS BLOB));
    """,
)


def open_folders(home: Home) -> Database:
    return Database(home.folders, _MIGRATIONS)
