"""Real database engines behind one small interface. Servers listen on a private socket only."""

import os
import pwd
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import psycopg
import pymysql
import pytest

SECONDS_TO_START = 60
SPARK = pytest.param("spark", marks=pytest.mark.spark)


@dataclass
class Engine:
    """A connection, with the spelling that the tests need to set up their tables."""

    name: str
    dialect: str | None
    execute: Callable[[str], list[tuple]]
    insert: Callable[[list[tuple]], object]
    error: type[Exception]
    quote: str = '"'
    double: str = "DOUBLE PRECISION"
    single: str | None = "REAL"
    text: str = "TEXT"

    def load(self, columns, kind=None):
        """Make the table `t`. `kind` is the type of all its columns, or a list of their types."""
        kinds = kind if isinstance(kind, list) else [kind or self.double] * len(columns)
        names = map(self.quoted, columns)
        self.create(", ".join(["place INTEGER", *map("{} {}".format, names, kinds, strict=True)]))
        lists = [each.tolist() if hasattr(each, "tolist") else each for each in columns.values()]
        self.insert([(place, *row) for place, row in enumerate(zip(*lists, strict=True))])

    def quoted(self, name):
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def create(self, definition):
        self.execute("DROP TABLE IF EXISTS t")
        self.execute(f"CREATE TABLE t ({definition})")

    def select(self, items):
        return self.execute(f"SELECT {items} FROM t ORDER BY place")


def _connected(dialect, connection, mark, error, **spelling):
    cursor = connection.cursor()

    def execute(query):
        cursor.execute(query)
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def insert(rows):
        cursor.executemany(f"INSERT INTO t VALUES ({', '.join([mark] * len(rows[0]))})", rows)

    return Engine(dialect, dialect, execute, insert, error, **spelling)


@contextmanager
def start_sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield _connected("sqlite", connection, "?", sqlite3.Error, single=None)


@contextmanager
def start_duckdb():
    with duckdb.connect(config={"threads": 1}) as connection:
        engine = _connected("duckdb", connection, "?", duckdb.Error)

        def insert(rows):
            # As text, since DuckDB binds a NaN as NULL and inserts single rows slowly.
            columns = [
                [None if cell is None else str(cell) for cell in each]
                for each in zip(*rows, strict=True)
            ]
            connection.execute(
                f"INSERT INTO t SELECT {', '.join(['unnest(?)'] * len(columns))}", columns
            )

        engine.insert = insert
        yield engine


@contextmanager
def start_postgres():
    initdb = _program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
    with _private_folder() as (folder, owner):
        data = folder / "data"
        setup = [
            initdb,
            "--no-sync",
            "--auth=trust",
            "--username=test",
            "--encoding=UTF8",
            "--locale=C",
            data,
        ]
        subprocess.run(setup, check=True, capture_output=True, cwd=folder, **owner)
        command = [
            initdb.with_name("postgres"),
            "-D",
            data,
            "-k",
            folder,
            "-h",
            "",
            "-p",
            "5432",
            "-F",
        ]

        def connect():
            return psycopg.connect(
                host=str(folder),
                port=5432,
                user="test",
                dbname="postgres",
                autocommit=True,
                prepare_threshold=None,
            )

        with _served(
            command, folder, owner, connect, psycopg.OperationalError, signal.SIGINT
        ) as connection:
            yield _connected("postgres", connection, "%s", psycopg.Error)


@contextmanager
def start_mariadb():
    server = _program("mariadbd", "/usr/sbin")
    with _private_folder() as (folder, owner):
        socket = folder / "socket"
        command = [
            server,
            "--no-defaults",
            f"--datadir={folder}",
            f"--socket={socket}",
            "--skip-networking",
            "--skip-grant-tables",
            "--skip-innodb",
            "--default-storage-engine=MyISAM",
        ]

        def connect():
            return pymysql.connect(unix_socket=str(socket), user="test", autocommit=True)

        with _served(
            command, folder, owner, connect, pymysql.OperationalError, signal.SIGTERM
        ) as connection:
            yield mysql_engine(connection)


def mysql_engine(connection):
    engine = _connected("mysql", connection, "%s", pymysql.Error, quote="`", single="FLOAT")
    engine.execute("CREATE DATABASE calibrant CHARACTER SET utf8mb4")
    engine.execute("USE calibrant")
    return engine


@contextmanager
def start_spark():
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[1]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "1",
    }
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings["spark.sql.warehouse.dir"] = folder
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            schema = []

            def insert(rows):
                text = [[None if cell is None else str(cell) for cell in row] for row in rows]
                frame = session.createDataFrame(
                    text, ", ".join(f"c{at} STRING" for at in range(len(rows[0])))
                )
                fields = session.createDataFrame([], schema[-1]).schema
                typed = [
                    frame[at].cast(each.dataType).alias(each.name) for at, each in enumerate(fields)
                ]
                frame.select(typed).localCheckpoint().createOrReplaceTempView("t")

            engine = Engine(
                "spark",
                "spark",
                lambda query: [tuple(row) for row in session.sql(query).collect()],
                insert,
                PySparkException,
                quote="`",
                double="DOUBLE",
                text="STRING",
            )
            engine.create = schema.append
            yield engine


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), *os.get_exec_path()]))
    if not found:
        pytest.skip(f"the program {name} is not installed")
    return Path(found).resolve()


@contextmanager
def _private_folder():
    """A folder with a path short enough for a socket, and who runs there: servers refuse root."""
    with tempfile.TemporaryDirectory(prefix="calibrant-") as folder:
        owner = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        yield Path(folder), owner


@contextmanager
def _served(command, folder, owner, connect, not_ready, stop):
    log = folder / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, cwd=folder, **owner) as server,
    ):
        try:
            deadline = time.monotonic() + SECONDS_TO_START
            while True:
                try:
                    connection = connect()
                    break
                except not_ready:
                    if server.poll() is not None or time.monotonic() > deadline:
                        pytest.fail(f"{command[0]} did not start:\n{log.read_text()}")
                    time.sleep(0.05)
            with connection:
                yield connection
        finally:
            server.send_signal(stop)
