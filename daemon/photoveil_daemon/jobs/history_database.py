"""`history.sqlite`. `history` and `outputs` each own some of its tables."""

import json
import sqlite3

from photoveil_daemon.database import Database, Migration
from photoveil_daemon.jobs.reports import report_from
from photoveil_daemon.store.home import Home


def _add_outcomes(sql: sqlite3.Connection) -> None:
    sql.create_function("outcome_of", 1, lambda job: report_from(json.loads(job)).outcome)
    sql.execute("ALTER TABLE jobs ADD COLUMN outcome TEXT")
    sql.execute("UPDATE jobs SET outcome = (SELECT outcome_of(job) FROM details WHERE details.number = jobs.number)")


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
)


def open_history(home: Home) -> Database:
    return Database(home.history, _MIGRATIONS)
