"""The operator-support tables that backends publish, read as they are."""

from onnxcov.profiles.tables.entries import NoTableError, Overrides
from onnxcov.profiles.tables.reading import ImportedProfile, parse_table, read_table

__all__ = ["ImportedProfile", "NoTableError", "Overrides", "parse_table", "read_table"]
