import duckdb
import pytest
from flagging import customers_flags
from making import create_customers


def _stored(con):
    create_customers(con)
    create_customers(con, 1_500, "more")
    con.execute("CREATE TABLE later AS FROM more WHERE id >= 600")
    model = customers_flags(con, budget=0.2)
    model.save(con, "m")
    return model


@pytest.fixture
def flags(con):
    """`flagging.customers_flags`, stored as `m`, with tables `customers` and `later`."""
    return _stored(con)


@pytest.fixture
def shop(db):
    """The path of a database that holds the same."""
    with duckdb.connect(db) as con:
        _stored(con)
    return db
