"""The seam between sqlrules and a database: one `Engine` class for each."""
