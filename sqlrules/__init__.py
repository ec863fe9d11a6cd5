"""Learn readable if-then rules with SQL."""
