"""The public functions. They import what they need lazily, to start fast."""
