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
            kind = "TABLE" if table.tableType == "MANAGED" else "VIEW"
            session.sql(f"DROP {kind} `{table.name}`")
    elif request.param == "postgres":
        with postgres_database() as opened:
            yield opened
    else:
        with file_database(request.param, tmp_path) as opened:
            yield opened
