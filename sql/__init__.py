"""The SQL that sqlrules ships, installed as the package `sqlrules.sql`."""
