from urllib.parse import urlsplit
from uuid import uuid4

import pytest
from engines.databases import (
    ENGINES,
    SparkDatabase,
    file_database,
    free_port,
    postgres_database,
    setting,
    start_spark,
)
from engines.samples import PEOPLE, people_rows


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One session for all tests, which also serves Spark Connect, and that server's URL."""
    setting("spark")
    port = free_port()
    settings = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
        # No answer may depend on the time zone.
        "spark.sql.session.timeZone": "America/New_York",
        # The queries are too short for the optimising compiler to pay.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
    }
    session = start_spark(tmp_path_factory.mktemp("spark"), **settings)
    yield session, f"sc://127.0.0.1:{port}"
    session.stop()


@pytest.fixture(params=ENGINES)
def database(request, tmp_path):
    if request.param == "spark":
        session, url = request.getfixturevalue("spark")
        yield SparkDatabase("spark", session, url)
        session.sql("DROP SCHEMA IF EXISTS sqlrules CASCADE")
        for table in session.catalog.listTables():
            kind = "TABLE" if table.tableType in ("MANAGED", "EXTERNAL") else "VIEW"
            session.sql(f"DROP {kind} `{table.name}`")
    elif request.param == "postgres":
        with postgres_database() as opened:
            yield opened
    else:
        with file_database(request.param, tmp_path) as opened:
            yield opened


@pytest.fixture
def people(database):
    if database.name == "postgres":
        # The tests' role is called sqlrules, so its new tables would go to the store's schema.
        path = "SET search_path = public"
        database.run(f"{path}; ALTER DATABASE {database.connection.info.dbname} {path}")
    database.create("people", PEOPLE, people_rows(300))
    return database


@pytest.fixture
def role(people):
    """A PostgreSQL role that may only read `people`, and its URL."""
    name, url = f"role_{uuid4().hex}", urlsplit(people.address)
    people.run(f"CREATE ROLE {name} LOGIN PASSWORD 'secret'; GRANT SELECT ON people TO {name}")
    yield name, url._replace(netloc=f"{name}:secret@{url.hostname}:{url.port}").geturl()
    people.run(f"RESET ROLE; DROP OWNED BY {name} CASCADE; DROP ROLE {name}")
