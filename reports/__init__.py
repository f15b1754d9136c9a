"""Results as terminal text, HTML, Markdown and JSON."""

from nashcheck.reports.registry import to_json
from nashcheck.reports.writing import report, to_html, to_markdown

__all__ = ["report", "to_html", "to_json", "to_markdown"]
