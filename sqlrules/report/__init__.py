"""A model as HTML: a page for a reviewer, and a table for a notebook."""
