"""The inputs and expected outputs of a run, and comparing outputs."""
