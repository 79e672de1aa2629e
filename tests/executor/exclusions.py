"""The node cases of onnx that the executor does not pass, under their reasons."""

EXCLUSIONS = {}
EXCLUDED = {name for names in EXCLUSIONS.values() for name in names.split()}
