"""ONNX files and graphs: the weight-skipping reader, the inliner and the one walker."""
