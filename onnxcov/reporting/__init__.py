"""The figures of a report, and its history."""
