"""Whatever a user names as a table: database tables, files and data frames."""
