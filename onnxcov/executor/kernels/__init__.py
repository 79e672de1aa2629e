"""One file of kernels per operator family. Modules that start with `_` hold shared helpers."""
