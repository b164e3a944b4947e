"""A new SQLite database, made in one step. Migrating to the same tables takes Prefect or MLflow seconds."""

from __future__ import annotations

import importlib.metadata
import sqlite3
from contextlib import closing
from pathlib import Path

SCHEMAS = Path(__file__).with_name("schemas")


def schema_of(library: str) -> Path:
    """What the installed version's own migrations make. We have it only for the version that our tests pin."""
    return SCHEMAS / f"{library}-{importlib.metadata.version(library)}.sql"


def create_if_known(library: str, database: Path) -> bool:
    """Whether it made the database. The caller holds a lock."""
    if database.exists() or not (schema := schema_of(library)).exists():
        return False
    draft = database.with_name(f".{database.name}.new")
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as connection:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.executescript(schema.read_text(encoding="utf-8"))
    draft.replace(database)
    return True
