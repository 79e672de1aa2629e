"""What `onnxcov report` writes. `files.py` lists the files; each is made from one `contents.Report`."""
