"""Runs test cases on runtimes, and sums up what passed."""
