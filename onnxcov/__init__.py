"""Which ONNX operators to write, in which order, with proof that they are enough."""
