"""Answers that were slow to find, kept on disk under a key of all that went into them."""

import contextlib
import sqlite3
import threading
from collections.abc import Callable

from weatherviz.files import cache_folder

MAX_ROWS = 100_000
"""About 0.8 GB. The oldest rows go when a run has finished, so a longer run can still resume."""


class Cache:
    """It only saves time: a damaged one is rebuilt, and one that cannot be written is done without."""

    def __init__(self) -> None:
        self._path = cache_folder() / "predictions.sqlite"
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None

    def get(self, key: str, compute: Callable[[], bytes]) -> bytes:
        if row := self._execute("SELECT value FROM answers WHERE key = ?", key):
            return row[0]
        value = compute()
        self._execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", key, value)
        return value

    def trim(self) -> None:
        self._execute("DELETE FROM answers WHERE rowid <= (SELECT max(rowid) FROM answers) - ?", MAX_ROWS)

    def _execute(self, statement: str, *values: str | bytes | int) -> tuple[bytes] | None:
        with self._lock, contextlib.suppress(OSError, sqlite3.OperationalError):
            try:
                self._database = self._database or self._connect()
                return self._database.execute(statement, values).fetchone()
            except sqlite3.OperationalError:
                raise
            except sqlite3.DatabaseError:
                self._database = None
                for path in self._path.parent.glob(f"{self._path.name}*"):
                    path.unlink()
        return None

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, value BLOB)"
        )
        return database
