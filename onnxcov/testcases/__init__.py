"""Single-operator test cases, cut from real models."""
