"""The ordered learner for `--class`: every rule flags that class, so the model is their OR."""
