import duckdb
import pytest
from making import create_customers, customers_list


@pytest.fixture
def listed(con):
    """`making.customers_list`, stored as `m`, with its rows in table `customers`."""
    create_customers(con)
    model = customers_list(con)
    model.save(con, "m")
    return model


@pytest.fixture
def shop(db):
    """The path of a database that holds the same."""
    with duckdb.connect(db) as con:
        create_customers(con)
        customers_list(con).save(con, "m")
    return db
