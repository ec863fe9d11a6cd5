"""One way from a table to coded cases, and from a goal to its best blocks, for every learner."""
