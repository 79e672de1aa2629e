"""Exporting the `modern` corpus. See docs/corpora.md."""
