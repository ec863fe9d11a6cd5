"""From a table to a model: the profile that all learners share, then the covering loops."""
