"""HTML for people: the offline report and the dashboard's pages, drawn from the same parts."""

from crashlab_gateway.views.report import report_html

__all__ = ["report_html"]
