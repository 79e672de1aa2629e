"""The node cases of onnx that the executor does not pass, under their reasons."""

EXCLUSIONS = {
    "expects the very draws of one random generator, which the specification does not name": """
        test_bernoulli test_bernoulli_double test_bernoulli_seed""",
}
EXCLUDED = {name for names in EXCLUSIONS.values() for name in names.split()}
