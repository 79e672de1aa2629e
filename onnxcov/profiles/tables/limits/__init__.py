"""Restrictions in a table's words, read as limits that can be checked."""
