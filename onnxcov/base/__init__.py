"""Plumbing that knows nothing of ONNX: errors, files, wording, worker processes."""
