"""Results as text, Markdown, CSV, JSON, charts and HTML."""
