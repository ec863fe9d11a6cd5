"""A model as HTML: a page for a reviewer, and a table for a notebook."""

from sqlrules.report.notebook import rules_table
from sqlrules.report.page import render_report

__all__ = ["render_report", "rules_table"]
