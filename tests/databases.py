"""The databases in which queries are run. A server lives in a temporary folder, with a socket there and no network."""

import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pg8000.dbapi
import pymysql
import pytest

# As root, the servers refuse to run.
ACCOUNT = {"user": 65534, "group": 65534, "extra_groups": []} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}


@dataclass
class Database:
    dialect: str
    connection: Any
    single: str  # the type of a 32-bit float
    loose_text: str  # a type of text that takes "e" and "E" for the same
    mark: str = '"'
    parameter: str = "?"

    def run(self, query, *parameters):
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(query, *parameters)
            if cursor.description:
                return pd.DataFrame(list(map(tuple, cursor.fetchall())), columns=[c[0] for c in cursor.description])

    def quoted(self, name):
        return self.mark + name.replace(self.mark, 2 * self.mark) + self.mark

    def store(self, table, rows, **types):
        """Each column has the type that goes with its dtype, unless one is given."""
        by_kind = {"float32": self.single, "f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "O": self.loose_text}
        types = {name: by_kind.get(str(dtype), by_kind[dtype.kind]) for name, dtype in rows.dtypes.items()} | types
        if self.dialect == "sqlite":  # which has no 32-bit floats, and keeps what was typed
            rows = rows.apply(lambda x: x.astype(str).astype(float) if x.dtype == "float32" else x)
        columns = ", ".join(f"{self.quoted(name)} {kind}" for name, kind in types.items())
        self.run(f"DROP TABLE IF EXISTS {self.quoted(table)}")
        self.run(f"CREATE TABLE {self.quoted(table)} ({columns})")
        values = rows.astype(object).where(rows.notna(), None).to_numpy().ravel().tolist()
        row = f"({', '.join([self.parameter] * len(types))})"
        self.run(f"INSERT INTO {self.quoted(table)} VALUES {', '.join([row] * len(rows))}", values)


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are closed to other users
        if ACCOUNT:
            os.chown(folder, ACCOUNT["user"], ACCOUNT["group"])
        yield Path(folder)


@contextmanager
def _server(command: list, folder: Path, connect: Callable[[], Any], stop: int):
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, **ACCOUNT)
    try:
        for _ in range(1200):
            try:
                connection = connect()
                break
            except (pg8000.dbapi.Error, pymysql.Error):
                assert process.poll() is None, (folder / "log").read_text()
                time.sleep(0.05)
        else:
            pytest.fail((folder / "log").read_text())
        with closing(connection):
            yield connection
    finally:
        process.send_signal(stop)
        process.wait()


@contextmanager
def in_sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Database("sqlite", connection, "REAL", "TEXT COLLATE NOCASE")


@contextmanager
def in_duckdb():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield Database("duckdb", connection, "REAL", "TEXT COLLATE NOCASE")


@contextmanager
def in_postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=None)
    if programs is None:
        pytest.skip("needs PostgreSQL")
    with _folder() as folder:
        create = [programs.with_name("initdb"), "data", "--username=test", "--auth=trust", "--no-sync", "--no-locale"]
        subprocess.run([*create, "--encoding=UTF8"], cwd=folder, check=True, capture_output=True, **ACCOUNT)
        command = [programs, "-D", "data", "-k", folder, "-p", "5432", "-F", "--listen_addresses="]

        def connect():
            return pg8000.dbapi.connect("test", database="postgres", unix_sock=str(folder / ".s.PGSQL.5432"))

        with _server(command, folder, connect, signal.SIGINT) as connection:
            connection.autocommit = True
            yield Database("postgres", connection, "REAL", "TEXT", parameter="%s")


@contextmanager
def in_mariadb():
    program = shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")
    if program is None:
        pytest.skip("needs MariaDB")
    with _folder() as folder:
        socket = str(folder / "socket")
        command = [program, "--no-defaults", f"--datadir={folder}", f"--socket={socket}", "--skip-networking"]
        command += ["--skip-grant-tables", "--skip-innodb", "--default-storage-engine=MyISAM"]

        def connect():
            return pymysql.connect(unix_socket=socket, user="test", autocommit=True)

        with _server(command, folder, connect, signal.SIGTERM) as connection:
            database = Database("mariadb", connection, "FLOAT", "TEXT", "`", "%s")
            database.run("CREATE DATABASE test CHARACTER SET utf8mb4")
            database.run("USE test")
            yield database


DATABASES = {"sqlite": in_sqlite, "duckdb": in_duckdb, "postgres": in_postgres, "mariadb": in_mariadb}
