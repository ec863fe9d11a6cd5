"""The ordered learner: covering that tolerates noise, in which the first matching rule decides."""
