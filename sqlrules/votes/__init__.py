"""The ways in which rules decide a row.

Each is a pair: a `model.votes.Vote`, with its default, its options and its words, and a
`compiler.classifier.Classifier`, with its SQL. They are apart so that printing rules does not load
sqlglot. `algorithms.py` names each algorithm's vote, and nothing else imports this package.
"""
