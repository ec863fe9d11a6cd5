"""One peer as a process of its own, written as a careful user would write it.

    python peer.py learn cart|seco TRAIN.parquet [TEST.parquet]    prints the accuracy on TEST
    python peer.py keep TRAIN.parquet MODEL                        fits CART and saves it
    python peer.py classify MODEL DB TABLE NEW_TABLE               reads, predicts and writes back

It imports nothing of sqlrules, because mlrl-seco may need another interpreter.
"""

import pickle
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq


def symbols_of(table):
    return {
        name: pc.unique(table[name])
        for name, type_ in zip(table.column_names, table.schema.types, strict=True)
        if not (pa.types.is_integer(type_) or pa.types.is_floating(type_))
    }


def coded(table, name, symbols):
    column = pc.index_in(table[name], symbols[name]) if name in symbols else table[name]
    return column.to_numpy()


def matrix(table, symbols):
    names = [name for name in table.column_names if name != "class"]
    cells = np.empty((table.num_rows, len(names)), np.float32, order="F")
    for index, name in enumerate(names):
        cells[:, index] = coded(table, name, symbols)
    return cells


def fit(peer, path):
    table = pq.read_table(path)
    symbols = symbols_of(table)
    cells, labels = matrix(table, symbols), coded(table, "class", symbols)
    if peer == "cart":
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(min_samples_leaf=50, random_state=0)
        return tree.fit(cells, labels), symbols
    from mlrl.seco import SeCoClassifier

    names = [name for name in table.column_names if name != "class"]
    nominal = [index for index, name in enumerate(names) if name in symbols]
    # Its default pruning cuts every rule to one condition.
    learner = SeCoClassifier(rule_pruning="none")
    return learner.fit(cells, labels, nominal_feature_indices=nominal), symbols


def learn(peer, train, test=None):
    model, symbols = fit(peer, train)
    if test:
        table = pq.read_table(test)
        predicted = np.ravel(model.predict(matrix(table, symbols)))
        print(np.mean(predicted == coded(table, "class", symbols)))


def keep(train, path):
    with open(path, "wb") as file:
        pickle.dump(fit("cart", train), file)


def classify(path, database, table, new_table):
    import duckdb

    with open(path, "rb") as file:
        model, symbols = pickle.load(file)
    with duckdb.connect(database) as con:
        rows = pa.table(con.table(table))
        predicted = symbols["class"].take(model.predict(matrix(rows, symbols)))
        con.from_arrow(rows.append_column("prediction", predicted)).create(new_table)


if __name__ == "__main__":
    {"learn": learn, "keep": keep, "classify": classify}[sys.argv[1]](*sys.argv[2:])
