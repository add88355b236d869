"""HTML for people: the offline report, and the parts that the dashboard shares with it."""

from crashlab_reports.html.report import report_html

__all__ = ["report_html"]
