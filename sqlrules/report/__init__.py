"""A model as HTML: a page for a reviewer, and a table for a notebook."""

from sqlrules.report.page import render_report
from sqlrules.report.rendering import rules_table

__all__ = ["render_report", "rules_table"]
