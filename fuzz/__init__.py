"""Fuzzers for the readers of untrusted files. `driver` says how to run one."""
