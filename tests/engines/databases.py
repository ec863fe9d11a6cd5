"""An empty database on each real engine, with the few things that tests do to one directly."""

import os
import socket
import sqlite3
import sys
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit
from uuid import uuid4

import duckdb
import pytest
from sqlglot import exp

VARIABLES = {
    "postgres": "SQLRULES_TEST_POSTGRES",
    "pgbouncer": "SQLRULES_TEST_PGBOUNCER",
    "spark": "SQLRULES_TEST_SPARK",
    "clickhouse": "SQLRULES_TEST_CLICKHOUSE",
    "dbt": "SQLRULES_TEST_DBT",
}
ENGINES = ("duckdb", "sqlite", "postgres", "spark")


def setting(name):
    """Where its variable is set, a missing server or driver fails the test."""
    return os.environ.get(VARIABLES[name]) or pytest.skip(f"{VARIABLES[name]} is not set")


def on(*names):
    return pytest.mark.parametrize("database", names, indirect=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Database:
    def __init__(self, name, connection, address):
        self.name, self.connection, self.address = name, connection, str(address)

    def run(self, sql):
        cursor = self.connection.execute(sql)
        return self.records(cursor) if cursor.description else []

    def script(self, statements):
        for statement in statements.split(";\n"):
            self.run(statement)

    def count(self, rows):
        return self.column(f"SELECT count(*) FROM {rows}")[0]

    def records(self, result):
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def column(self, sql):
        return [next(iter(row.values())) for row in self.run(sql)]

    def quote(self, name):
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def spelled(self, type_name):
        if self.name == "sqlite":
            return type_name
        return exp.DataType.build(type_name, dialect="duckdb").sql(self.name)

    def create(self, table, types, rows):
        """`types` are in DuckDB's spelling. Values go in as parameters."""
        columns = ", ".join(f"{self.quote(name)} {self.spelled(t)}" for name, t in types.items())
        self.run(f"CREATE TABLE {table} ({columns})")
        self.insert(table, rows)

    def insert(self, table, rows):
        marks = ", ".join(["%s" if self.name == "postgres" else "?"] * len(rows[0]))
        if self.name == "sqlite":
            rows = [[str(v) if isinstance(v, date | Decimal) else v for v in row] for row in rows]
        self.run("BEGIN")
        cursor = self.connection.cursor() if self.name == "postgres" else self.connection
        cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
        self.run("COMMIT")

    def tables(self):
        query = {
            "duckdb": "SELECT table_name FROM information_schema.tables",
            "sqlite": "SELECT name FROM sqlite_master UNION SELECT name FROM sqlite_temp_master",
            "postgres": "SELECT table_name FROM information_schema.tables"
            " WHERE table_schema !~ '^(pg_catalog|information_schema)'",
        }
        return sorted(self.column(query[self.name]))

    @contextmanager
    def released(self):
        """DuckDB lets only one configuration at a time open a file."""
        if self.name == "duckdb":
            self.connection.close()
        yield self.address
        if self.name == "duckdb":
            self.connection = duckdb.connect(self.address)


class SparkDatabase(Database):
    def run(self, sql):
        return self.records(self.connection.sql(sql))

    def records(self, result):
        return [row.asDict() for row in result.collect()]

    def insert(self, table, rows):
        import pyarrow.parquet
        from pyspark.sql.pandas.types import to_arrow_schema

        schema = to_arrow_schema(self.connection.table(table).schema, timezone="UTC")
        columns = [pyarrow.array(c, f.type) for f, *c in zip(schema, *rows, strict=True)]
        frame = pyarrow.table(columns, names=[f"c{i}" for i in range(len(columns))])
        # createDataFrame would take a naive timestamp for local time.
        with NamedTemporaryFile(suffix=".parquet") as file:
            pyarrow.parquet.write_table(frame, file.name)
            self.connection.read.parquet(file.name).repartition(2).write.insertInto(table)

    def tables(self):
        return sorted(row["tableName"] for row in self.run("SHOW TABLES"))


@contextmanager
def postgres_database():
    server = setting("postgres")
    import psycopg

    name = f"test_{uuid4().hex}"
    url = urlsplit(server)._replace(path=f"/{name}").geturl()
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            with psycopg.connect(url, autocommit=True) as connection:
                yield Database("postgres", connection, url)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def file_database(name, folder):
    path = folder / f"test.{name}"
    connection = duckdb.connect(path) if name == "duckdb" else sqlite3.connect(path)
    if name == "sqlite":
        connection.isolation_level = None
    database = Database(name, connection, path)
    try:
        yield database
    finally:
        database.connection.close()


def start_spark(folder, master="local[2]", **settings):
    """A classic session on loopback, with no web UI."""
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    from pyspark.sql import SparkSession

    settings |= {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.shuffle.partitions": "2",
    }
    session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    return session
