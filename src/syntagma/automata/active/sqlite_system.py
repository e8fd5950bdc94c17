"""The demo's system: a script that serves a SQLite connection over the line protocol."""

import sqlite3
import sys

STATEMENTS = {
    "begin": "BEGIN",
    "commit": "COMMIT",
    "rollback": "ROLLBACK",
    "create": "CREATE TABLE notes (text)",
    "insert": "INSERT INTO notes VALUES ('hello')",
}


def serve_lines() -> None:
    connection = sqlite3.connect(":memory:", isolation_level=None)
    for line in sys.stdin:
        if line == "RESET\n":
            connection.close()
            connection = sqlite3.connect(":memory:", isolation_level=None)
            print("OK", flush=True)
        else:
            print(_execute_statement(connection, STATEMENTS[line.strip()]), flush=True)
    connection.close()


def _execute_statement(connection: sqlite3.Connection, statement: str) -> str:
    try:
        connection.execute(statement)
    except sqlite3.OperationalError:
        return "error"
    return "ok"


if __name__ == "__main__":
    serve_lines()
