import sqlite3
from contextlib import closing

import pytest

from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.databases import Database, set_aside_copies, verify

FIRST = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('first');"


@pytest.fixture
def path(tmp_path):
    Database(tmp_path / "notes.sqlite", [FIRST]).close()
    return tmp_path / "notes.sqlite"


def notes(database):
    with database.transaction() as sql:
        return [tuple(row) for row in sql.execute("SELECT * FROM notes")]


def note(database, text):
    with database.transaction() as sql:
        sql.execute("INSERT INTO notes VALUES (?)", [text])


def scribble(path, start):
    """Over the header, or over the page of the table's rows."""
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"scribble" * 99)


def test_each_migration_runs_once_and_in_order(path):
    migrations = [
        FIRST,
        "ALTER TABLE notes ADD size DEFAULT 1;",
        lambda sql: sql.execute("UPDATE notes SET size = size + 1"),
    ]
    for _ in range(2):
        with closing(Database(path, migrations)) as database:
            assert notes(database) == [("first", 2)]


@pytest.mark.parametrize(
    "failing",
    ["DELETE FROM notes; SELECT nonsense;", lambda sql: sql.execute("DELETE FROM notes").execute("SELECT nonsense")],
)
def test_a_migration_that_fails_changes_nothing(path, failing):
    with pytest.raises(DaemonError, match="nonsense"):
        Database(path, [FIRST, failing])
    with closing(Database(path, [FIRST])) as database:
        assert notes(database) == [("first",)]


def test_a_newer_database_is_refused_and_left_alone(path):
    with closing(sqlite3.connect(path)) as sql:
        sql.execute("PRAGMA user_version = 2")
    content = path.read_bytes()
    with pytest.raises(DaemonError, match="newer Photoveil"):
        Database(path, [FIRST])
    assert path.read_bytes() == content and not set_aside_copies(path)


def test_a_file_that_is_no_database_is_kept_and_a_new_one_starts(path):
    scribble(path, 0)
    content = path.read_bytes()
    with closing(Database(path, [FIRST])) as database:
        assert notes(database) == [("first",)]
    assert [copy.read_bytes() for copy in set_aside_copies(path)] == [content]


def test_damage_that_is_met_later_costs_one_call_and_everyone_goes_on_in_the_new_file(path):
    scribble(path, 4096)
    with closing(Database(path, [FIRST])) as one, closing(Database(path, [FIRST])) as other:
        with pytest.raises(DaemonError, match="set aside"):
            notes(one)
        note(one, "one")
        note(other, "other")
        assert notes(one) == notes(other) == [("first",), ("one",), ("other",)]
    assert len(set_aside_copies(path)) == 1


def test_verifying_finds_damage_that_no_call_has_met(path):
    verify(path)
    assert not set_aside_copies(path)
    scribble(path, 4096)
    verify(path)
    assert len(set_aside_copies(path)) == 1
