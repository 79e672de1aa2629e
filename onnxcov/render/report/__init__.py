"""What `onnxcov report` writes. `files.py` lists the files; each formats one `Report`."""
