"""Models as the tables `sqlrules.models`, `rules` and `conditions`."""
