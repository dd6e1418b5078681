"""`history.sqlite`. `History` and `Outputs` each own some of its tables."""

import json
import os
import sqlite3
from collections.abc import Mapping
from typing import Any

from photoveil_daemon.store.databases import Database, Migration
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.reports import report_from


def _add_outcomes(sql: sqlite3.Connection) -> None:
    sql.create_function("outcome_of", 1, lambda job: report_from(json.loads(job)).outcome)
    sql.execute("ALTER TABLE jobs ADD COLUMN outcome TEXT")
    sql.execute("UPDATE jobs SET outcome = (SELECT outcome_of(job) FROM details WHERE details.number = jobs.number)")


_CODES_OF_WARNINGS = {
    "This Live Photo's film": "film",
    "Its earlier copy,": "earlier_film_copy",
    "Photoveil had protected this picture before": "left_as_it_was",
    "This copy took the place of a better one": "replaced_better_copy",
    "was taken, so this copy is": "name_taken",
    "though its name does not say so": "wrong_extension",
    "are not looked for in a video": "details_not_searched",
    "A video is not hidden from image search": "not_hidden_from_search",
}
"""Up to version 4 a warning was only words. One that holds none of these gets the code `uncoded`."""


def _upgraded_report(text: str) -> str:
    """A stored report, or a job with one, as of today. What it said of itself keeps its own words."""
    stored = json.loads(text)
    if "method_version" in stored:
        return text
    notes = [
        {
            "code": next((code for words, code in _CODES_OF_WARNINGS.items() if words in each), "uncoded"),
            "message": each,
        }
        for each in stored["warnings"]
    ]
    report = report_from(stored | {"notes": notes, "method_version": 1}).to_dict()
    report["summary"] = stored["summary"]
    report["detail"] = stored.get(
        "detail", stored["summary"].partition(". ")[2] if not stored["error"] else stored["summary"]
    )
    if "summary" in (stored["retrieval"] or ()):
        report["retrieval"] = stored["retrieval"]
    return json.dumps(({"film": None} if "id" in stored else {}) | stored | report)


def _upgrade_reports(sql: sqlite3.Connection) -> None:
    sql.create_function("upgraded", 1, _upgraded_report)
    for table, column in ("details", "job"), ("announced", "job"), ("outputs", "report"):
        sql.execute(f"UPDATE {table} SET {column} = upgraded({column})")


def watched_path(job: Mapping[str, Any]) -> bytes | None:
    """The column `watched`: the path of a job's file, if that came from a watched folder."""
    return os.fsencode(job["input"]) if job["source"] == "folder" and job["input"] else None


def _add_watched_paths(sql: sqlite3.Connection) -> None:
    sql.create_function("watched_path", 1, lambda job: watched_path(json.loads(job)))
    sql.execute("ALTER TABLE jobs ADD COLUMN watched BLOB")
    sql.execute("UPDATE jobs SET watched = (SELECT watched_path(job) FROM details WHERE details.number = jobs.number)")
    sql.execute("CREATE INDEX jobs_by_watched_path ON jobs (watched, created)")
    sql.execute(
        "CREATE TABLE last_seen (job TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE, "
        "state TEXT NOT NULL, path BLOB NOT NULL, output BLOB, stamp TEXT, time REAL NOT NULL)"
    )


def _traces_of(fingerprint: bytes, report: str, signed: bool) -> bytes | None:
    from photoveil.media.image.fingerprints import traces_in

    return traces_in(fingerprint, report_from(json.loads(report)), signed=signed)


def _add_traces(sql: sqlite3.Connection) -> None:
    sql.create_function("traces_of", 3, _traces_of)
    sql.execute("CREATE TABLE traces (digest TEXT PRIMARY KEY, traces BLOB NOT NULL)")
    sql.execute(  # A photo that has none breaks the NOT NULL, and is ignored.
        "INSERT OR IGNORE INTO traces SELECT digest, traces_of(fingerprint, report, signature IS NOT NULL) "
        "FROM pictures JOIN outputs USING (digest) LEFT JOIN signatures USING (digest)"
    )


_MIGRATIONS: tuple[Migration, ...] = (
    # What filters and plots read stands apart from the bulky reports, so that a scan of 100,000 jobs reads little.
    """
    CREATE TABLE jobs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, created REAL NOT NULL, owner TEXT,
        source TEXT NOT NULL, status TEXT NOT NULL, site TEXT, search TEXT NOT NULL,
        similarity_before REAL, similarity REAL, ssim REAL, psnr REAL
    );
    CREATE INDEX jobs_by_time ON jobs (created);
    CREATE TABLE details (number INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, job TEXT NOT NULL);
    CREATE TABLE outputs (digest TEXT PRIMARY KEY, asked TEXT NOT NULL, report TEXT NOT NULL);
    """,
    # Some histories of version 1 have it already.
    "CREATE TABLE IF NOT EXISTS announced (digest TEXT PRIMARY KEY, id TEXT, created REAL, job TEXT);",
    """
    CREATE TABLE worked (source TEXT PRIMARY KEY);
    INSERT INTO worked SELECT DISTINCT source FROM jobs WHERE status != 'failed';
    ALTER TABLE outputs ADD COLUMN origin TEXT;
    ALTER TABLE outputs ADD COLUMN changed INTEGER NOT NULL DEFAULT 0;
    UPDATE outputs SET changed = json_extract(report, '$.psnr') IS NOT NULL;
    CREATE INDEX changed_outputs ON outputs (changed) WHERE changed;
    CREATE TABLE pictures (digest TEXT PRIMARY KEY, fingerprint BLOB NOT NULL);
    CREATE TABLE picture_keys (key INTEGER, digest TEXT, PRIMARY KEY (key, digest)) WITHOUT ROWID;
    """,
    _add_outcomes,
    _upgrade_reports,
    """
    ALTER TABLE outputs RENAME COLUMN asked TO options;
    ALTER TABLE outputs ADD COLUMN chosen_by_hand INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE outputs ADD COLUMN made_over INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE outputs ADD COLUMN inherited_action TEXT NOT NULL DEFAULT 'keep';
    ALTER TABLE outputs ADD COLUMN inherited_hiding INTEGER NOT NULL DEFAULT 0;
    UPDATE outputs SET
        chosen_by_hand = coalesce(json_extract(options, '$.chosen_by_hand'), 0),
        made_over = json_extract(options, '$.made_over') IS NOT NULL,
        inherited_action = coalesce(json_extract(options, '$.made_over.faces'), 'keep'),
        inherited_hiding = coalesce(json_extract(options, '$.made_over.hidden'), 0),
        options = json_remove(options, '$.chosen_by_hand', '$.made_over');
    CREATE TABLE known_options (name TEXT PRIMARY KEY);
    """,
    _add_watched_paths,
    "CREATE TABLE signatures (digest TEXT PRIMARY KEY, signature BLOB NOT NULL);",
    _add_traces,
)


def open_history(home: Home) -> Database:
    return Database(home.history, _MIGRATIONS)
