"""The public functions. They import what they need when called, to start fast."""
