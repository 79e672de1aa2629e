"""A small ONNX interpreter in NumPy. Start at `interpreter.Executor`; kernels are in `kernels/`."""
